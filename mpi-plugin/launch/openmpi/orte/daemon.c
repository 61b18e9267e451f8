/* The component "lambda" inside mpirun and ORTE's daemons, which keeps the daemons small in large
 * jobs. The framework `rtc` serves merely to have it loaded.
 *
 * A daemon tells its PMIx server where each rank of the job is. That takes some 10 KiB a rank on
 * each host, and all hosts share one machine. So in a job of many hosts, the server is told nothing
 * of ranks that run elsewhere. MPI needs no more, since ranks publish their hosts' names
 * themselves. mpirun also gives such a job a table for its addresses. */
#include "orte_config.h"

#include <malloc.h>
#include <string.h>
#include <unistd.h>

#include "opal/mca/pmix/pmix.h"
#include "opal/util/opal_environ.h"
#include "orte/mca/odls/odls.h"
#include "orte/mca/rmaps/rmaps_types.h"
#include "orte/mca/rtc/rtc.h"
#include "orte/runtime/orte_globals.h"

#include "common/abi/address_table.h"
#include "common/abi/state_folder.h"
#include "common/files.h"
#include "common/log.h"

ORTE_MODULE_DECLSPEC extern const orte_rtc_base_component_t mca_rtc_lambda_component;

static int max_hosts = 256;
static opal_pmix_base_module_server_register_nspace_fn_t register_job;
static opal_pmix_base_module_server_setup_fork_fn_t prepare_rank;
static orte_odls_base_module_get_add_procs_data_fn_t write_launch_message;

/* NULL for any other. */
static const orte_job_t *large_job(orte_jobid_t id)
{
    const orte_job_t *job = orte_get_job_data_object(id);
    return job && job->map && job->map->num_nodes > max_hosts ? job : NULL;
}

static bool is(const opal_value_t *item, const char *key)
{
    return strcmp(item->key, key) == 0;
}

/* A rank's data begins with its number. PMIx fails if that of the last rank is missing. */
static bool can_omit(opal_list_t *data, const orte_job_t *job)
{
    const opal_value_t *number = (opal_value_t *)opal_list_get_first(data);
    const orte_proc_t *rank = opal_pointer_array_get_item(job->procs, (int)number->data.name.vpid);
    return rank && rank->parent != ORTE_PROC_MY_NAME->vpid && rank->name.vpid + 1 < job->num_procs;
}

static void release_data(opal_list_t *data)
{
    OPAL_LIST_RELEASE(data);
}

static int register_less(opal_jobid_t id, int own_ranks, opal_list_t *items,
                         opal_pmix_op_cbfunc_t on_done, void *context)
{
    const orte_job_t *job = large_job(id);
    if (!items || !job)
        return register_job(id, own_ranks, items, on_done, context);
    opal_value_t *item = NULL;
    opal_value_t *next = NULL;
    OPAL_LIST_FOREACH_SAFE(item, next, items, opal_value_t)
    {
        if (is(item, OPAL_PMIX_PROC_DATA) && can_omit(item->data.ptr, job))
            release_data(item->data.ptr);
        else if (!is(item, OPAL_PMIX_NODE_MAP) && !is(item, OPAL_PMIX_PROC_MAP))
            continue;
        opal_list_remove_item(items, &item->super);
        OBJ_RELEASE(item);
    }
    return register_job(id, own_ranks, items, on_done, context);
}

/* The registration has ended, and has left its copies as holes in the heap. Of PMIx's stores, only
 * `hash` takes a job that lacks some of its ranks. */
static int trim_and_prepare_rank(const opal_process_name_t *rank, char ***environment)
{
    malloc_trim(0);
    int status = prepare_rank(rank, environment);
    if (large_job(rank->jobid))
        opal_setenv("PMIX_GDS_MODULE", "hash", true, environment);
    return status;
}

static bool hosts_share_files(void)
{
    const char *cluster = getenv(LB_CLUSTER_VARIABLE);
    return cluster && access(lb_state_path(cluster, LB_STATE_MACHINES).text, F_OK) < 0;
}

/* mpirun's session folder is its user's alone, and is removed with all that it holds. */
static int write_with_address_table(opal_buffer_t *message, orte_jobid_t id)
{
    const orte_job_t *job = large_job(id);
    if (!job)
        return write_launch_message(message, id);
    lb_path table = {""};
    if (hosts_share_files())
        table = lb_path_of("%s/addresses.%u", orte_process_info.jobfam_session_dir, id);
    lb_error error;
    if (*table.text && !lb_file_write(table.text, "", 0, &error)) {
        lb_log("%s; give orte_tmpdir_base a folder that has room", error.text);
        return ORTE_ERR_SILENT;
    }
    for (int i = 0; i < job->apps->size; i++) {
        orte_app_context_t *app = opal_pointer_array_get_item(job->apps, i);
        if (app)
            opal_setenv(LB_ADDRESS_TABLE_VARIABLE, table.text, true, &app->env);
    }
    return write_launch_message(message, id);
}

static int register_parameters(void)
{
    mca_base_component_var_register(
        &mca_rtc_lambda_component.base_version, "max_hosts",
        "The most hosts of a job for which each daemon keeps the places of all ranks",
        MCA_BASE_VAR_TYPE_INT, NULL, 0, 0, OPAL_INFO_LVL_9, MCA_BASE_VAR_SCOPE_READONLY,
        &max_hosts);
    return ORTE_SUCCESS;
}

static int query(mca_base_module_t **module, int *priority)
{
    static orte_rtc_base_module_t idle;
    if (ORTE_PROC_IS_DAEMON && !register_job) {
        register_job = opal_pmix.server_register_nspace;
        opal_pmix.server_register_nspace = register_less;
        prepare_rank = opal_pmix.server_setup_fork;
        opal_pmix.server_setup_fork = trim_and_prepare_rank;
    }
    if (ORTE_PROC_IS_HNP && !write_launch_message) {
        write_launch_message = orte_odls.get_add_procs_data;
        orte_odls.get_add_procs_data = write_with_address_table;
    }
    *module = (mca_base_module_t *)&idle;
    *priority = 0;
    return ORTE_SUCCESS;
}

const orte_rtc_base_component_t mca_rtc_lambda_component = {
    .base_version = {ORTE_RTC_BASE_VERSION_1_0_0, .mca_component_name = "lambda",
                     MCA_BASE_MAKE_VERSION(component, ORTE_MAJOR_VERSION, ORTE_MINOR_VERSION,
                                           ORTE_RELEASE_VERSION),
                     .mca_query_component = query,
                     .mca_register_component_params = register_parameters},
};
