#include "controller/planner/planners.h"

#include <assert.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <strings.h>

#include "common/memory.h"
#include "common/printable.h"
#include "common/suggest.h"
#include "topologies/model/attachment.h"

#define ADDRESS(method, planner) &(planner),
static const lb_planner *const planners[] = {
    LB_PLANNERS(ADDRESS)[LB_PLAN_PYTHON] = &lb_planner_python,
    [LB_PLAN_PYTHON_LIVE] = &lb_planner_python_live,
};

const lb_planner *lb_planner_of(lb_plan_method method)
{
    assert(method < LB_COUNT(planners) && planners[method]);
    return planners[method];
}

const char *lb_method_name(lb_plan_method method)
{
    return lb_planner_of(method)->name;
}

bool lb_method_is_live(lb_plan_method method)
{
    return lb_planner_of(method)->step != NULL;
}

char *lb_method_names(bool (*filter)(lb_plan_method method))
{
    char *names = lb_strdup("");
    size_t listed = 0;
    for (lb_plan_method method = LB_PLAN_METHOD_COUNT; method-- > 0;) {
        if (filter && !filter(method))
            continue;
        const char *separator = listed == 0 ? "" : listed == 1 ? " or " : ", ";
        char *longer = lb_format("%s%s%s", lb_method_name(method), separator, names);
        free(names);
        names = longer;
        listed++;
    }
    return names;
}

lb_circuit_rule lb_method_rule(const lb_topology *topology, lb_plan_method method)
{
    lb_circuit_rule rule = lb_circuit_rule_of(topology, lb_planner_of(method)->whenever_sooner);
    rule.inside_leaves |= lb_planner_of(method)->makes_schedule;
    return rule;
}

lb_collective_policy lb_method_collectives(const lb_topology *topology, lb_plan_method method)
{
    lb_collective_policy policy = lb_planner_of(method)->collectives;
    bool holds = policy == LB_COLLECTIVES_LEASED ? !lb_circuits_are_switched(topology)
                                                 : lb_attachment_of(topology)->at_hosts;
    return holds ? policy : LB_COLLECTIVES_ROUTED;
}

bool lb_method_parse(const char *text, lb_plan_method *method, lb_error *error)
{
    if (fnmatch("*.py", text, FNM_CASEFOLD) == 0) {
        *method = LB_PLAN_PYTHON;
        return true;
    }
    lb_suggestion suggestion = {.typed = text};
    for (lb_plan_method each = 0; each < LB_PLAN_METHOD_COUNT; each++) {
        if (strcasecmp(text, lb_method_name(each)) == 0) {
            *method = each;
            return true;
        }
        lb_suggestion_offer(&suggestion, lb_method_name(each));
    }
    if (suggestion.best)
        return lb_bad_input(error, "there is no method '%s'; did you mean '%s'?", LB_SHOWN(text),
                            suggestion.best);
    char *names = lb_method_names(NULL);
    lb_bad_input(error, "there is no method '%s'; use %s; or name a planner's FILE.py",
                 LB_SHOWN(text), names);
    free(names);
    return false;
}
