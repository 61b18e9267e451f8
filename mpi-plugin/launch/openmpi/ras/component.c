/* The resource allocation component "lambda". It runs inside mpirun, by whatever name or path that
 * was started, and only in a cluster. It refuses jobs that would miss the emulated network, and
 * notes in the launch log what became of each. It allocates no node itself. */
#include "orte_config.h"

#include "orte/mca/plm/plm.h"
#include "orte/mca/ras/ras.h"
#include "orte/mca/state/state.h"

#include "common/abi/launch_log.h"
#include "common/log.h"
#include "common/memory.h"
#include "mpi-plugin/launch/openmpi/ras/allocation.h"
#include "mpi-plugin/launch/openmpi/ras/control_traffic.h"
#include "mpi-plugin/launch/openmpi/ras/foreign_ranks.h"

#define EXIT_REFUSED 125 /* as for lambdabed's own refusals */

static char *log_path, *topology_path, *host_file;
static bool in_sequence;
static char *log_in_use; /* from the job's start; Open MPI frees parameters before finalize() */

ORTE_MODULE_DECLSPEC extern const orte_ras_base_component_t mca_ras_lambda_component;

static void declare(const char *name, const char *help, mca_base_var_type_t type, void *storage)
{
    mca_base_component_var_register(&mca_ras_lambda_component.base_version, name, help, type, NULL,
                                    0, 0, OPAL_INFO_LVL_9, MCA_BASE_VAR_SCOPE_READONLY, storage);
}

static int register_parameters(void)
{
    log_path = topology_path = host_file = NULL;
    declare("log", "The cluster's launch log", MCA_BASE_VAR_TYPE_STRING, &log_path);
    declare("topology", "The cluster's topology file", MCA_BASE_VAR_TYPE_STRING, &topology_path);
    declare("host_file", "The cluster's host file", MCA_BASE_VAR_TYPE_STRING, &host_file);
    declare("in_sequence", "Whether the cluster's host file has a line for each rank",
            MCA_BASE_VAR_TYPE_BOOL, &in_sequence);
    return ORTE_SUCCESS;
}

static void refuse(const lb_error *why)
{
    lb_log("%s", why->text);
    lb_launch_log_append(log_path, LB_LAUNCH_REFUSED, why->text);
    ORTE_UPDATE_EXIT_STATUS(EXIT_REFUSED);
}

static void end_foreign_job(const lb_error *why)
{
    refuse(why);
    orte_execute_quiet = true;
    orte_job_term_ordered = true;
    orte_plm.terminate_orteds();
}

static bool prepare(orte_job_t *job, lb_error *error)
{
    /* Only the log is named where a process with no environment finds it. */
    if (!topology_path || !host_file || !getenv(LB_LAUNCH_LOG_VARIABLE))
        return lb_bad_input(error,
                            "the cluster's variables are missing, so the ranks would all run "
                            "beside mpirun and use no emulated link; start it with the "
                            "environment that lambdabed gives, and not through `env -i`");
    lb_topology *topology = lb_topology_load(topology_path, error);
    if (!topology)
        return false;
    bool ok = lb_allocation_prepare(
                  job, &(lb_allocation_defaults){topology, host_file, in_sequence}, error) &&
              lb_foreign_watch(job, end_foreign_job, error);
    lb_topology_free(topology);
    return ok;
}

/* With no nodes from here, Open MPI goes on to the hosts that it was told of. An error would be
 * announced as an internal one, so a refused job is left pending while mpirun ends. */
static int allocate(orte_job_t *job, opal_list_t *nodes)
{
    (void)nodes;
    log_in_use = lb_strdup(log_path);
    lb_launch_log_append(log_path, LB_LAUNCH_BEGAN, "");
    lb_control_packets_watch();
    lb_error error;
    if (prepare(job, &error))
        return ORTE_SUCCESS;
    refuse(&error);
    ORTE_ACTIVATE_JOB_STATE(NULL, ORTE_JOB_STATE_DAEMONS_TERMINATED);
    return ORTE_ERR_ALLOCATION_PENDING;
}

static int finalize(void)
{
    lb_foreign_stop();
    long long packets = lb_control_packets_finish();
    if (packets > 0)
        lb_launch_log_number(log_in_use, LB_LAUNCH_CONTROL_PACKETS, packets);
    if (log_in_use)
        lb_launch_log_number(log_in_use, LB_LAUNCH_ENDED, orte_exit_status & 0xff);
    free(log_in_use);
    log_in_use = NULL;
    return ORTE_SUCCESS;
}

static int query(mca_base_module_t **module, int *priority)
{
    static orte_ras_base_module_t ours = {.allocate = allocate, .finalize = finalize};
    *module = log_path ? (mca_base_module_t *)&ours : NULL;
    *priority = 100;
    return log_path ? ORTE_SUCCESS : ORTE_ERROR;
}

const orte_ras_base_component_t mca_ras_lambda_component = {
    .base_version = {ORTE_RAS_BASE_VERSION_2_0_0, .mca_component_name = "lambda",
                     MCA_BASE_MAKE_VERSION(component, ORTE_MAJOR_VERSION, ORTE_MINOR_VERSION,
                                           ORTE_RELEASE_VERSION),
                     .mca_query_component = query,
                     .mca_register_component_params = register_parameters},
};
