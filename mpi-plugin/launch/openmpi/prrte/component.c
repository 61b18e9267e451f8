/* The resource allocation component "lambda" for PRRTE. It runs inside mpirun, by whatever name or
 * path that was started, and only in a cluster. It refuses jobs that would miss the emulated
 * network, and notes in the launch log what became of each. It allocates no node itself. */
#include "prte_config.h"

#include <sys/param.h>

#include "src/mca/base/pmix_mca_base_vari.h"
#include "src/mca/errmgr/errmgr.h"
#include "src/mca/iof/base/base.h"
#include "src/mca/plm/plm.h"
#include "src/mca/ras/base/base.h"
#include "src/mca/rmaps/rmaps_types.h"
#include "src/mca/state/state.h"

#include "common/memory.h"
#include "mpi-plugin/launch/openmpi/file_names.h"
#include "mpi-plugin/launch/openmpi/prrte/allocation.h"
#include "mpi-plugin/launch/openmpi/prrte/pmix_setup.h"
#include "mpi-plugin/launch/openmpi/ras/control_traffic.h"
#include "mpi-plugin/launch/openmpi/ras/foreign_ranks.h"
#include "mpi-plugin/launch/openmpi/ras/wireup.h"

static lb_ras_settings settings;
static lb_topology *topology;
static pid_t mpirun; /* Its children inherit the exit handler. */
static prte_plm_base_module_terminate_orteds_fn_t terminate_daemons;
static prte_iof_base_push_stdin_fn_t push_input;

static void read_settings(void)
{
    pmix_list_t values;
    PMIX_CONSTRUCT(&values, pmix_list_t);
    pmix_mca_base_parse_paramfile(
        LB_PMIX_COMPONENTS "/" LB_PMIX_CLUSTER_LINK "/" LB_OPENMPI_PARAMETER_FILE, &values);
    pmix_mca_base_var_file_value_t *each = NULL;
    PMIX_LIST_FOREACH(each, &values, pmix_mca_base_var_file_value_t)
    {
        if (strcmp(each->mbvfv_var, "ras_lambda_log") == 0)
            settings.log = lb_strdup(each->mbvfv_value);
        else if (strcmp(each->mbvfv_var, "ras_lambda_topology") == 0)
            settings.topology = lb_strdup(each->mbvfv_value);
        else if (strcmp(each->mbvfv_var, "ras_lambda_host_file") == 0)
            settings.host_file = lb_strdup(each->mbvfv_value);
        else if (strcmp(each->mbvfv_var, "ras_lambda_in_sequence") == 0)
            settings.in_sequence = true;
    }
    PMIX_LIST_DESTRUCT(&values);
}

static void refuse(const lb_error *why)
{
    lb_ras_refuse(why);
    PRTE_UPDATE_EXIT_STATUS(LB_EXIT_REFUSED);
}

/* As Ctrl-C does it. */
static void refuse_and_end_daemons(const lb_error *why)
{
    refuse(why);
    prte_execute_quiet = true;
    prte_dvm_abort_ordered = true;
    prte_abnormal_term_ordered = true;
    prte_plm.terminate_orteds();
}

static void on_foreign_rank(int fd, short what, void *context)
{
    (void)fd, (void)what, (void)context;
    refuse_and_end_daemons(&lb_foreign_refusal);
}

static bool watch_for_foreign_ranks(prte_job_t *job, lb_error *error)
{
    static prte_event_t connected;
    char *place = NULL;
    int listener = lb_foreign_listen(prte_process_info.nodename, &place, error);
    if (listener < 0)
        return false;
    for (int i = 0; i < job->apps->size; i++) {
        prte_app_context_t *app = pmix_pointer_array_get_item(job->apps, i);
        if (app && (job->num_apps > 1 || app->num_procs != 1)) /* One rank is right by itself. */
            PMIx_Setenv(LB_FOREIGN_VARIABLE, place, true, &app->env);
    }
    free(place);
    prte_event_set(prte_event_base, &connected, listener, PRTE_EV_READ, on_foreign_rank, NULL);
    prte_event_add(&connected, NULL);
    return true;
}

/* Takes the place of PRRTE's own step for each job after that of the daemons. */
static void allocate_job(int fd, short what, void *context)
{
    static bool is_spawned;
    prte_state_caddy_t *step = context;
    prte_job_t *job = step->jdata;
    if (!job->map)
        job->map = PMIX_NEW(prte_job_map_t);
    lb_error error;
    bool ok = is_spawned || prte_persistent ||
              (lb_allocation_grant_slots(job, topology, &settings, &error) &&
               watch_for_foreign_ranks(job, &error));
    is_spawned = true;
    if (!ok) {
        refuse_and_end_daemons(&error);
        PMIX_RELEASE(step);
        return;
    }
    lb_allocation_set_policies(job);
    prte_ras_base_allocate(fd, what, step);
}

static int count_packets_and_terminate(void)
{
    prte_plm.terminate_orteds = terminate_daemons;
    lb_control_packets_keep();
    return terminate_daemons();
}

/* PMIx 5.0.7 reads standard input in larger pieces than a daemon takes, and the daemon drops them.
 * No bytes at all mean the end of the input. */
static int push_input_in_pieces(const pmix_proc_t *rank, uint8_t *bytes, size_t size)
{
    int status = PRTE_SUCCESS;
    size_t sent = 0;
    do {
        size_t piece = MIN(size - sent, PRTE_IOF_BASE_MSG_MAX);
        status = push_input(rank, sent ? bytes + sent : bytes, piece);
        sent += piece;
    } while (sent < size);
    return status;
}

/* PRRTE never finalizes this framework. */
static void end_launch(int status, void *context)
{
    (void)context;
    if (getpid() != mpirun)
        return;
    /* PRRTE may exit with 0 although a daemon has died, and its ranks with it. */
    bool has_failed = status == 0 && prte_abnormal_term_ordered && !prte_persistent;
    lb_ras_end(has_failed ? EXIT_FAILURE : status);
    if (has_failed)
        _exit(EXIT_FAILURE);
}

/* PMIx would pass the user's and the system's parameter files to the ranks as variables, which
 * override the cluster's file. The ranks read all three themselves. They and the daemons get the
 * environment that mpirun began with. */
static void hide_parameter_files(void)
{
    setenv("HOME", prte_process_info.top_session_dir, true);
    unsetenv("OMPIHOME");
}

/* PRRTE keeps PMIx's variables from the daemons, and names them on their command line, where this
 * one comes too late. With Debian's own file, PMIx 5.0.7 crashes in a job of several programs. */
static void tell_daemons_of_pmix_files(void)
{
    const char *files = getenv(LB_PMIX_FILES_VARIABLE);
    if (files)
        PMIx_Setenv(LB_PMIX_FILES_VARIABLE, files, true, &prte_launch_environ);
}

/* With no nodes from here, PRRTE goes on to the hosts that it was told of. An error would be
 * announced as an internal one, so a refused job is left pending while mpirun ends. */
static int allocate_daemons(prte_job_t *daemons, pmix_list_t *nodes)
{
    (void)nodes;
    mpirun = getpid();
    on_exit(end_launch, NULL);
    lb_error error;
    topology = lb_ras_begin(&settings, &error);
    if (!topology || !lb_allocation_name_hosts(daemons, topology, &settings, &error)) {
        refuse(&error);
        PRTE_ACTIVATE_JOB_STATE(NULL, PRTE_JOB_STATE_DAEMONS_TERMINATED);
        return PRTE_ERR_ALLOCATION_PENDING;
    }
    hide_parameter_files();
    tell_daemons_of_pmix_files();
    terminate_daemons = prte_plm.terminate_orteds;
    prte_plm.terminate_orteds = count_packets_and_terminate;
    lb_wireup_omit();
    push_input = prte_iof.push_stdin;
    prte_iof.push_stdin = push_input_in_pieces;
    prte_state.set_job_state_callback(PRTE_JOB_STATE_ALLOCATE, allocate_job);
    return PRTE_SUCCESS;
}

static int query(pmix_mca_base_module_t **module, int *priority)
{
    static prte_ras_base_module_t ours = {.allocate = allocate_daemons};
    read_settings();
    *module = settings.log ? (pmix_mca_base_module_t *)&ours : NULL;
    *priority = 100;
    return settings.log ? PRTE_SUCCESS : PRTE_ERROR;
}

/* PMIx looks for this name, since it takes all in its folder for its own. */
PRTE_EXPORT prte_ras_base_component_t pmix_mca_ras_lambda_component = {
    PRTE_RAS_BASE_VERSION_2_0_0,
    .pmix_mca_component_name = "lambda",
    .pmix_mca_query_component = query,
};
