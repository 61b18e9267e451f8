#include "mpi-plugin/launch/openmpi/prrte/allocation.h"

#include <sys/param.h>

#include "src/mca/ras/base/base.h"
#include "src/mca/rmaps/base/base.h"
#include "src/util/dash_host.h"

#include "common/memory.h"
#include "common/printable.h"
#include "mpi-plugin/launch/openmpi/ras/host_files.h"

static char *users_default_file; /* as the user named it, or NULL for the cluster's own */

static char *attribute(pmix_list_t *attributes, prte_attribute_key_t key)
{
    char *value = NULL;
    return prte_get_attribute(attributes, key, (void **)&value, PMIX_STRING) ? value : NULL;
}

static prte_app_context_t *app_at(prte_job_t *job, int index)
{
    return pmix_pointer_array_get_item(job->apps, index);
}

/* Rewrites the files that an attribute lists, with commas between them. */
static bool rewrite_files(lb_host_rules *rules, pmix_list_t *attributes, prte_attribute_key_t key,
                          lb_error *error)
{
    char *list = attribute(attributes, key);
    char **files = list ? PMIx_Argv_split(list, ',') : NULL;
    bool ok = true;
    for (char **file = files; file && *file && ok; file++)
        ok = lb_host_file_replace(rules, file, prte_process_info.top_session_dir, error);
    char *copies = files && ok ? PMIx_Argv_join(files, ',') : NULL;
    if (copies)
        prte_set_attribute(attributes, key, PRTE_ATTR_GLOBAL, copies, PMIX_STRING);
    free(copies);
    PMIx_Argv_free(files);
    free(list);
    return ok;
}

static bool rewrite_app(lb_host_rules *rules, prte_app_context_t *app, lb_error *error)
{
    char *list = attribute(&app->attributes, PRTE_APP_DASH_HOST);
    char *hosts = list ? lb_host_list_rewrite(rules, list, (uint32_t)app->num_procs, error) : NULL;
    bool ok =
        (hosts || !list || lb_bad_input(error, "--host %s: %s", LB_SHOWN(list), error->text)) &&
        rewrite_files(rules, &app->attributes, PRTE_APP_HOSTFILE, error);
    if (hosts)
        prte_set_attribute(&app->attributes, PRTE_APP_DASH_HOST, PRTE_ATTR_GLOBAL, hosts,
                           PMIX_STRING);
    free(hosts);
    free(list);
    return ok;
}

static bool names_hosts(prte_app_context_t *app)
{
    return prte_get_attribute(&app->attributes, PRTE_APP_DASH_HOST, NULL, PMIX_STRING) ||
           prte_get_attribute(&app->attributes, PRTE_APP_HOSTFILE, NULL, PMIX_STRING);
}

static bool rewrite_default_file(lb_host_rules *rules, lb_error *error)
{
    if (!users_default_file)
        return true;
    free(prte_default_hostfile);
    prte_default_hostfile = lb_strdup(users_default_file);
    return lb_host_file_replace(rules, &prte_default_hostfile, prte_process_info.top_session_dir,
                                error);
}

bool lb_allocation_name_hosts(prte_job_t *daemons, const lb_topology *topology,
                              const lb_ras_settings *settings, lb_error *error)
{
    /* Daemons that outlive their jobs have no second pass. */
    lb_host_rules rules = {.topology = topology,
                           .local = prte_process_info.nodename,
                           .oversubscribes = !prte_persistent};
    prte_set_slots = lb_format("%u", topology->slots); /* PRRTE may own the old text. */
    prte_app_context_t *app = app_at(daemons, 0);
    if (names_hosts(app))
        return rewrite_app(&rules, app, error);
    if (!prte_default_hostfile)
        return lb_ras_fail_without_hosts("prte_default_hostfile", error);
    if (strcmp(prte_default_hostfile, settings->host_file) != 0)
        users_default_file = lb_strdup(prte_default_hostfile);
    return rewrite_default_file(&rules, error);
}

/* Options set the job's policy, and parameters that of the framework. */
static prte_mapping_policy_t policy_of(const prte_job_t *job)
{
    prte_mapping_policy_t own = PRTE_GET_MAPPING_POLICY(job->map->mapping);
    return own ? own : PRTE_GET_MAPPING_POLICY(prte_rmaps_base.mapping);
}

static bool oversubscribes(const prte_job_t *job)
{
    prte_mapping_policy_t mapping = job->map->mapping & PRTE_MAPPING_SUBSCRIBE_GIVEN
                                        ? job->map->mapping
                                        : prte_rmaps_base.mapping;
    return mapping & PRTE_MAPPING_SUBSCRIBE_GIVEN && !(mapping & PRTE_MAPPING_NO_OVERSUBSCRIBE);
}

static void set_policy(prte_job_t *job, prte_mapping_policy_t policy)
{
    PRTE_SET_MAPPING_POLICY(job->map->mapping, policy);
    PRTE_SET_MAPPING_DIRECTIVE(job->map->mapping, PRTE_MAPPING_GIVEN);
}

/* The first pass had all programs' hosts in one list, and could not know of --oversubscribe. */
static void settle_slots(prte_job_t *job, const lb_host_rules *rules)
{
    for (int i = 0; i < prte_node_pool->size; i++) {
        prte_node_t *node = pmix_pointer_array_get_item(prte_node_pool, i);
        int named = 0;
        for (int k = 0; node && k < job->apps->size; k++) {
            char *list =
                app_at(job, k) ? attribute(&app_at(job, k)->attributes, PRTE_APP_DASH_HOST) : NULL;
            named += list ? prte_util_dash_host_compute_slots(node, list) : 0;
            free(list);
        }
        if (named > 0)
            node->slots = named;
        if (node && !rules->oversubscribes)
            node->slots = MIN(node->slots, (int)rules->topology->slots);
    }
}

bool lb_allocation_grant_slots(prte_job_t *job, const lb_topology *topology,
                               const lb_ras_settings *settings, lb_error *error)
{
    lb_host_rules rules = {.topology = topology,
                           .local = prte_process_info.nodename,
                           .in_sequence = policy_of(job) == PRTE_MAPPING_SEQ,
                           .oversubscribes = oversubscribes(job)};
    bool has_file = prte_get_attribute(&job->attributes, PRTE_JOB_FILE, NULL, PMIX_STRING);
    bool uses_default = !has_file;
    for (int i = 0; i < job->apps->size; i++) {
        prte_app_context_t *app = app_at(job, i);
        if (!app)
            continue;
        rules.entries = 0;
        uses_default &= !names_hosts(app);
        if (!(names_hosts(app) ? rewrite_app(&rules, app, error)
                               : has_file || rewrite_default_file(&rules, error)) ||
            (i == 0 && !rewrite_files(&rules, &job->attributes, PRTE_JOB_FILE, error)))
            return false;
        /* Without -np, PRRTE would want as many entries as there are slots. */
        if (app->num_procs == 0 && (rules.in_sequence || has_file))
            app->num_procs = (int32_t)rules.entries;
    }
    if (uses_default && !users_default_file && settings->in_sequence && !policy_of(job))
        set_policy(job, PRTE_MAPPING_SEQ);
    settle_slots(job, &rules);
    lb_ras_report_slots(&rules);
    return true;
}

void lb_allocation_set_policies(prte_job_t *job)
{
    if (!policy_of(job))
        set_policy(job, PRTE_MAPPING_BYSLOT);
    if (!PRTE_BINDING_POLICY_IS_SET(job->map->binding))
        job->map->binding = prte_hwloc_default_binding_policy;
}
