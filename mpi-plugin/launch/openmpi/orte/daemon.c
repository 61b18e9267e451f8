/* The component "lambda" inside ORTE's daemons, which keeps them small in large jobs.
 *
 * A daemon tells its PMIx server where each rank of the job is. That takes some 10 KiB a rank on
 * each host, and all hosts share one machine. So in a job of many hosts, the server is told only
 * the number of the host of each rank that runs elsewhere. MPI needs no more, since ranks publish
 * their hosts' names themselves. The framework `rtc` serves merely to have this loaded. */
#include "orte_config.h"

#include <malloc.h>
#include <string.h>

#include "opal/mca/pmix/pmix.h"
#include "orte/mca/rmaps/rmaps_types.h"
#include "orte/mca/rtc/rtc.h"
#include "orte/runtime/orte_globals.h"

ORTE_MODULE_DECLSPEC extern const orte_rtc_base_component_t mca_rtc_lambda_component;

static int max_hosts = 256;
static opal_pmix_base_module_server_register_nspace_fn_t register_job;
static opal_pmix_base_module_server_setup_fork_fn_t prepare_rank;

static bool is(const opal_value_t *item, const char *key)
{
    return strcmp(item->key, key) == 0;
}

static void remove_item(opal_list_t *list, opal_value_t *item)
{
    opal_list_remove_item(list, &item->super);
    OBJ_RELEASE(item);
}

/* A rank's data begins with its number. PMIx fails unless something follows that. */
static void shorten_if_remote(opal_list_t *data, const orte_job_t *job)
{
    const opal_value_t *number = (opal_value_t *)opal_list_get_first(data);
    const orte_proc_t *rank = opal_pointer_array_get_item(job->procs, (int)number->data.name.vpid);
    if (!rank || rank->parent == ORTE_PROC_MY_NAME->vpid)
        return;
    opal_value_t *item = NULL;
    opal_value_t *next = NULL;
    OPAL_LIST_FOREACH_SAFE(item, next, data, opal_value_t)
    {
        if (item != number && !is(item, OPAL_PMIX_NODEID))
            remove_item(data, item);
    }
}

static int register_less(opal_jobid_t id, int own_ranks, opal_list_t *items,
                         opal_pmix_op_cbfunc_t on_done, void *context)
{
    const orte_job_t *job = orte_get_job_data_object(id);
    if (!items || !job || !job->map || job->map->num_nodes <= max_hosts)
        return register_job(id, own_ranks, items, on_done, context);
    opal_value_t *item = NULL;
    opal_value_t *next = NULL;
    OPAL_LIST_FOREACH_SAFE(item, next, items, opal_value_t)
    {
        if (is(item, OPAL_PMIX_PROC_DATA))
            shorten_if_remote(item->data.ptr, job);
        else if (is(item, OPAL_PMIX_NODE_MAP) || is(item, OPAL_PMIX_PROC_MAP))
            remove_item(items, item);
    }
    return register_job(id, own_ranks, items, on_done, context);
}

/* The registration has ended, and has left its copies as holes in the heap. */
static int trim_and_prepare_rank(const opal_process_name_t *rank, char ***environment)
{
    malloc_trim(0);
    return prepare_rank(rank, environment);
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
