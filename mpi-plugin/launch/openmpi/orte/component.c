/* The resource allocation component "lambda" for ORTE. It runs inside mpirun, by whatever name or
 * path that was started, and only in a cluster. It refuses jobs that would miss the emulated
 * network, and notes in the launch log what became of each. It allocates no node itself. */
#include "orte_config.h"

#include "opal/util/opal_environ.h"
#include "orte/mca/plm/plm.h"
#include "orte/mca/ras/ras.h"
#include "orte/mca/state/state.h"
#include "orte/util/proc_info.h"

#include "common/descriptors.h"
#include "mpi-plugin/launch/openmpi/orte/allocation.h"
#include "mpi-plugin/launch/openmpi/ras/control_traffic.h"
#include "mpi-plugin/launch/openmpi/ras/foreign_ranks.h"
#include "mpi-plugin/launch/openmpi/ras/wireup.h"

static lb_ras_settings settings;
static orte_plm_base_module_terminate_orteds_fn_t terminate_daemons;
static int listener = -1; /* for ranks of another MPI */
static opal_event_t connected;

ORTE_MODULE_DECLSPEC extern const orte_ras_base_component_t mca_ras_lambda_component;

static void declare(const char *name, const char *help, mca_base_var_type_t type, void *storage)
{
    mca_base_component_var_register(&mca_ras_lambda_component.base_version, name, help, type, NULL,
                                    0, 0, OPAL_INFO_LVL_9, MCA_BASE_VAR_SCOPE_READONLY, storage);
}

static int register_parameters(void)
{
    settings = (lb_ras_settings){0};
    declare("log", "The cluster's launch log", MCA_BASE_VAR_TYPE_STRING, &settings.log);
    declare("topology", "The cluster's topology file", MCA_BASE_VAR_TYPE_STRING,
            &settings.topology);
    declare("host_file", "The cluster's host file", MCA_BASE_VAR_TYPE_STRING, &settings.host_file);
    declare("in_sequence", "Whether the cluster's host file has a line for each rank",
            MCA_BASE_VAR_TYPE_BOOL, &settings.in_sequence);
    return ORTE_SUCCESS;
}

static void refuse(const lb_error *why)
{
    lb_ras_refuse(why);
    ORTE_UPDATE_EXIT_STATUS(LB_EXIT_REFUSED);
}

static void on_foreign_rank(int fd, short what, void *context)
{
    (void)fd, (void)what, (void)context;
    refuse(&lb_foreign_refusal);
    orte_execute_quiet = true;
    orte_job_term_ordered = true;
    orte_plm.terminate_orteds();
}

static bool watch_for_foreign_ranks(orte_job_t *job, lb_error *error)
{
    char *place = NULL;
    if ((listener = lb_foreign_listen(orte_process_info.nodename, &place, error)) < 0)
        return false;
    for (int i = 0; i < job->apps->size; i++) {
        orte_app_context_t *app = opal_pointer_array_get_item(job->apps, i);
        if (app && (job->num_apps > 1 || app->num_procs != 1)) /* One rank is right by itself. */
            opal_setenv(LB_FOREIGN_VARIABLE, place, true, &app->env);
    }
    free(place);
    opal_event_set(orte_event_base, &connected, listener, OPAL_EV_READ, on_foreign_rank, NULL);
    opal_event_add(&connected, NULL);
    return true;
}

static int count_packets_and_terminate(void)
{
    orte_plm.terminate_orteds = terminate_daemons;
    lb_control_packets_keep();
    return terminate_daemons();
}

static bool prepare(orte_job_t *job, lb_error *error)
{
    lb_topology *topology = lb_ras_begin(&settings, error);
    if (!topology)
        return false;
    bool ok = lb_allocation_prepare(job, topology, &settings, error) &&
              watch_for_foreign_ranks(job, error);
    lb_topology_free(topology);
    return ok;
}

/* With no nodes from here, Open MPI goes on to the hosts that it was told of. An error would be
 * announced as an internal one, so a refused job is left pending while mpirun ends. */
static int allocate(orte_job_t *job, opal_list_t *nodes)
{
    (void)nodes;
    if (!terminate_daemons) {
        terminate_daemons = orte_plm.terminate_orteds;
        orte_plm.terminate_orteds = count_packets_and_terminate;
        lb_wireup_omit();
    }
    lb_error error;
    if (prepare(job, &error))
        return ORTE_SUCCESS;
    refuse(&error);
    ORTE_ACTIVATE_JOB_STATE(NULL, ORTE_JOB_STATE_DAEMONS_TERMINATED);
    return ORTE_ERR_ALLOCATION_PENDING;
}

static int finalize(void)
{
    if (listener >= 0)
        opal_event_del(&connected);
    lb_close(&listener);
    lb_ras_end(orte_exit_status);
    return ORTE_SUCCESS;
}

static int query(mca_base_module_t **module, int *priority)
{
    static orte_ras_base_module_t ours = {.allocate = allocate, .finalize = finalize};
    *module = settings.log ? (mca_base_module_t *)&ours : NULL;
    *priority = 100;
    return settings.log ? ORTE_SUCCESS : ORTE_ERROR;
}

const orte_ras_base_component_t mca_ras_lambda_component = {
    .base_version = {ORTE_RAS_BASE_VERSION_2_0_0, .mca_component_name = "lambda",
                     MCA_BASE_MAKE_VERSION(component, ORTE_MAJOR_VERSION, ORTE_MINOR_VERSION,
                                           ORTE_RELEASE_VERSION),
                     .mca_query_component = query,
                     .mca_register_component_params = register_parameters},
};
