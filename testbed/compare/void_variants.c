#include "testbed/compare/void_variants.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "common/files.h"
#include "common/json.h"
#include "common/suggest.h"
#include "testbed/compare/results.h"
#include "testbed/compare/runner.h"

/* Their parameters act in the ranks. Those of other frameworks may act in mpirun alone. */
#define RANK_FRAMEWORKS "@(btl|pml|mtl|osc|coll|io|fcoll|fs|fbtl|sharedfp|topo)?(_*)"

static bool matches(const char *pattern, const char *text)
{
    return fnmatch(pattern, text, FNM_EXTMATCH | FNM_CASEFOLD) == 0;
}

static void add_once(json_t *reasons, const char *reason)
{
    for (size_t i = 0; i < json_array_size(reasons); i++)
        if (strcmp(json_string_value(json_array_get(reasons, i)), reason) == 0)
            return;
    json_array_append_new(reasons, json_string(reason));
}

static bool uses_component(const json_t *setup, const char *name)
{
    const json_t *parameter = json_object_get(json_object_get(setup, "parameters"), name);
    if (!matches("btl_*", name) || matches("btl_base_*", name))
        return json_is_true(json_object_get(parameter, "loaded"));
    const char *btl = name + strlen("btl_");
    return json_object_getn(json_object_get(setup, "btls"), btl, strcspn(btl, "_"));
}

static void check_parameter(const json_t *jobs, const char *name, const char *wanted,
                            json_t *reasons)
{
    bool used = !matches(RANK_FRAMEWORKS, name);
    size_t index = 0;
    size_t inner = 0;
    const json_t *job = NULL;
    const json_t *rank = NULL;
    json_array_foreach (jobs, index, job)
        json_array_foreach (json_object_get(job, "ranks"), inner, rank) {
            const json_t *setup = json_object_get(rank, "setup");
            const json_t *parameter = json_object_get(json_object_get(setup, "parameters"), name);
            const char *value = json_string_value(json_object_get(parameter, "value"));
            used |= !parameter || uses_component(setup, name);
            if (json_object_get(parameter, "needs"))
                add_once(reasons, lb_path_of("%s had no effect, as %s was off", LB_SHOWN(name),
                                             LB_SHOWN(lb_json_text(parameter, "needs")))
                                      .text);
            if (!parameter)
                add_once(reasons, "the command dropped the variant's environment before a job");
            else if (!value)
                add_once(reasons, lb_path_of("%s was unset or overridden before the ranks read it",
                                             LB_SHOWN(name))
                                      .text);
            else if (strcmp(value, wanted) != 0)
                add_once(reasons, lb_path_of("%s was overridden: ranks ran with '%s', not '%s'",
                                             LB_SHOWN(name), LB_SHOWN(value), LB_SHOWN(wanted))
                                      .text);
        }
    if (!used)
        add_once(reasons,
                 lb_path_of("%s had no effect, as %s", LB_SHOWN(name),
                            json_array_size(jobs) ? "no rank used the component that it belongs to"
                                                  : "no MPI job ran")
                     .text);
}

json_t *lb_effect_check_run(const json_t *variant, const json_t *report)
{
    json_t *reasons = json_array();
    const json_t *jobs = json_object_get(report, "jobs");
    const char *key = NULL;
    const json_t *value = NULL;
    json_object_foreach (json_object_get(variant, "set"), key, value) {
        if (lb_setup_parameter(key))
            check_parameter(jobs, lb_setup_parameter(key), json_string_value(value), reasons);
        else if (matches("@(policy|quantum)", key) &&
                 !json_is_object(json_object_get(report, "schedule")))
            add_once(reasons, lb_path_of("%s had no effect, as no job was submitted", key).text);
    }
    return reasons;
}

/* Whether there are runs that did their work, and none of them sent a byte over such links. */
static bool left_idle(const json_t *runs, const char *network)
{
    bool any = false;
    size_t index = 0;
    const json_t *run = NULL;
    json_array_foreach (runs, index, run) {
        if (lb_json_integer(json_object_get(run, "bytes"), network) > 0)
            return false;
        any |= !lb_run_has_failed(run);
    }
    return any;
}

static bool turns_circuits_off(const char *key, const json_t *value)
{
    const char *text = json_string_value(value);
    if (!text)
        return json_is_null(value) && matches("optical", key);
    return matches("plan", key) ? matches("none", text)
                                : matches("?(optical.)circuits", key) && matches("+(0)", text);
}

/* A variant without circuits is the control of those with them, and a threshold or a set-up time
 * may rightly keep all traffic off them. Such rows are void only if the whole sweep is. */
static bool wants_circuits_in_vain(const json_t *variant, const json_t *own, const json_t *all)
{
    bool wants = false;
    bool may_spare = false;
    const char *key = NULL;
    const json_t *value = NULL;
    json_object_foreach (json_object_get(variant, "set"), key, value) {
        bool off = turns_circuits_off(key, value);
        wants |= !off && matches("@(plan|circuits|traffic|optical|optical.*)", key);
        may_spare |= off || matches("optical.@(threshold|setup)", key);
    }
    return wants && left_idle(own, "optical") && (!may_spare || left_idle(all, "optical"));
}

static bool sets_ring(const json_t *variant)
{
    const char *key = NULL;
    const json_t *value = NULL;
    json_object_foreach (json_object_get(variant, "set"), key, value)
        if (matches("@(awg|awg.*|?(mca.)btl_lambda_awg_*)", key) && !json_is_null(value))
            return true;
    return false;
}

json_t *lb_effect_check_variant(const json_t *variant, const json_t *own, const json_t *all)
{
    json_t *reasons = json_array();
    size_t index = 0;
    size_t inner = 0;
    const json_t *run = NULL;
    const json_t *reason = NULL;
    json_array_foreach (own, index, run)
        json_array_foreach (json_object_get(run, "void"), inner, reason)
            if (json_is_string(reason) && !lb_run_has_failed(run))
                add_once(reasons, json_string_value(reason));
    if (wants_circuits_in_vain(variant, own, all))
        add_once(reasons, "no circuit carried a byte");
    if (sets_ring(variant) && left_idle(own, "awg") && left_idle(all, "awg"))
        add_once(reasons, "the AWG ring carried no byte in any variant");
    return reasons;
}
