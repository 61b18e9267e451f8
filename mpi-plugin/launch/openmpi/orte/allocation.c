#include "mpi-plugin/launch/openmpi/orte/allocation.h"

#include "orte/mca/rmaps/base/base.h"
#include "orte/util/proc_info.h"

#include "common/memory.h"
#include "common/printable.h"
#include "mpi-plugin/launch/openmpi/ras/host_files.h"

static bool rewrite_file(lb_host_rules *rules, char **path, lb_error *error)
{
    return lb_host_file_replace(rules, path, orte_process_info.jobfam_session_dir, error);
}

static char *attribute(orte_app_context_t *app, orte_attribute_key_t key)
{
    char *value = NULL;
    return orte_get_attribute(&app->attributes, key, (void **)&value, OPAL_STRING) ? value : NULL;
}

/* Sets *uses_default if the program has no hosts of its own. */
static bool rewrite_app(lb_host_rules *rules, orte_app_context_t *app, bool *uses_default,
                        lb_error *error)
{
    char *file = attribute(app, ORTE_APP_HOSTFILE);
    char *list = attribute(app, ORTE_APP_DASH_HOST);
    *uses_default |= !file && !list;
    char *hosts = list ? lb_host_list_rewrite(rules, list, (uint32_t)app->num_procs, error) : NULL;
    bool ok =
        (hosts || !list || lb_bad_input(error, "--host %s: %s", LB_SHOWN(list), error->text)) &&
        (!file || rewrite_file(rules, &file, error));
    if (ok && hosts)
        orte_set_attribute(&app->attributes, ORTE_APP_DASH_HOST, ORTE_ATTR_GLOBAL, hosts,
                           OPAL_STRING);
    if (ok && file)
        orte_set_attribute(&app->attributes, ORTE_APP_HOSTFILE, ORTE_ATTR_GLOBAL, file,
                           OPAL_STRING);
    free(hosts);
    free(list);
    free(file);
    return ok;
}

/* Options set the job's policy, and parameters that of the framework. */
static orte_mapping_policy_t directives_of(const orte_job_t *job)
{
    return ORTE_GET_MAPPING_DIRECTIVE(orte_rmaps_base.mapping | (job->map ? job->map->mapping : 0));
}

static lb_host_rules rules_for(const orte_job_t *job, const lb_topology *topology)
{
    orte_mapping_policy_t own = job->map ? ORTE_GET_MAPPING_POLICY(job->map->mapping) : 0;
    orte_mapping_policy_t policy = own ? own : ORTE_GET_MAPPING_POLICY(orte_rmaps_base.mapping);
    orte_mapping_policy_t directives = directives_of(job);
    return (lb_host_rules){.topology = topology,
                           .local = orte_process_info.nodename,
                           .in_sequence = policy == ORTE_MAPPING_SEQ,
                           .oversubscribes = directives & ORTE_MAPPING_SUBSCRIBE_GIVEN &&
                                             !(directives & ORTE_MAPPING_NO_OVERSUBSCRIBE)};
}

static bool prepare_default(const orte_job_t *job, lb_host_rules *rules,
                            const lb_ras_settings *settings, lb_error *error)
{
    if (!orte_default_hostfile)
        return lb_ras_fail_without_hosts("orte_default_hostfile", error);
    if (strcmp(orte_default_hostfile, settings->host_file) != 0)
        return rewrite_file(rules, &orte_default_hostfile, error);
    if (settings->in_sequence && !(directives_of(job) & ORTE_MAPPING_GIVEN)) {
        ORTE_SET_MAPPING_POLICY(orte_rmaps_base.mapping, ORTE_MAPPING_SEQ);
        ORTE_SET_MAPPING_DIRECTIVE(orte_rmaps_base.mapping, ORTE_MAPPING_GIVEN);
    }
    return true;
}

bool lb_allocation_prepare(orte_job_t *job, const lb_topology *topology,
                           const lb_ras_settings *settings, lb_error *error)
{
    lb_host_rules rules = rules_for(job, topology);
    if (rules.in_sequence) { /* Without -np, Open MPI wants as many entries as there are slots. */
        free(orte_set_slots);
        orte_set_slots = lb_strdup("1");
    }
    bool uses_default = false;
    bool ok = true;
    for (int i = 0; i < job->apps->size && ok; i++) {
        orte_app_context_t *app = opal_pointer_array_get_item(job->apps, i);
        ok = !app || rewrite_app(&rules, app, &uses_default, error);
    }
    if (ok && orte_rankfile)
        ok = rewrite_file(&rules, &orte_rankfile, error);
    else if (ok && uses_default)
        ok = prepare_default(job, &rules, settings, error);
    if (ok)
        lb_ras_report_slots(&rules);
    return ok;
}
