#include "controller/planner/plan.h"

#include <stdlib.h>
#include <strings.h>

#include "common/memory.h"
#include "common/suggest.h"
#include "controller/planner/methods/balanced.h"
#include "controller/planner/estimate.h"
#include "controller/planner/job_layout.h"
#include "controller/planner/place_ranks.h"

static const char *const names[] = {
    [LB_PLAN_NONE] = "none",         [LB_PLAN_STATIC] = "static",
    [LB_PLAN_SWITCH] = "switch",     [LB_PLAN_COMMUNICATION] = "communication",
    [LB_PLAN_BALANCED] = "balanced", [LB_PLAN_ON_DEMAND] = "on-demand",
    [LB_PLAN_ONLINE] = "online",
};

const char *lb_method_name(lb_plan_method method)
{
    return names[method];
}

bool lb_method_parse(const char *text, lb_plan_method *method, lb_error *error)
{
    for (*method = 0; *method < LB_COUNT(names); ++*method)
        if (strcasecmp(text, names[*method]) == 0)
            return true;
    const char *near = lb_suggest(text, names, LB_COUNT(names));
    if (near)
        return lb_bad_input(error, "there is no method '%s'; did you mean '%s'?", LB_SHOWN(text),
                            near);
    return lb_bad_input(
        error,
        "there is no method '%s'; use none, static, switch, communication, balanced, "
        "on-demand or online",
        LB_SHOWN(text));
}

lb_splits lb_plan_splits(const lb_topology *topology, const lb_demand *demand, lb_plan_request request)
{
    lb_splits splits = {0};
    lb_plan_resources resources = {.topology = topology, .budget = request.budget};
    if (request.method == LB_PLAN_BALANCED)
        splits = lb_choose_balanced(&resources, demand);
    else if (request.method == LB_PLAN_SWITCH || request.method == LB_PLAN_COMMUNICATION)
        splits = lb_choose_round_robin(&resources, demand);
    for (size_t i = 0; request.method == LB_PLAN_STATIC && i < topology->optical.connect_count; i++)
        lb_splits_add_circuit(&splits, topology->optical.connect[i]);
    splits.shortest_paths |= !lb_method_steers(request.method);
    return splits;
}

/* Takes over the hosts. Returns the busiest link's time if there is another placement to try. */
static double plan_on(const lb_topology *topology, const lb_traffic *traffic, lb_plan_request request,
                      uint32_t *hosts, lb_plan *plan)
{
    *plan = (lb_plan){.method = request.method, .ranks = traffic->ranks};
    plan->hosts = hosts;
    lb_layout layout = lb_layout_of(topology, hosts, traffic->ranks);
    lb_demand demand = lb_demand_of(topology, traffic, hosts, layout.has);
    plan->splits = lb_plan_splits(topology, &demand, request);
    double seconds = request.may_move_ranks ? lb_estimate_seconds(topology, &demand, &plan->splits) : 0;
    lb_demand_clear(&demand);
    lb_layout_clear(&layout);
    return seconds;
}

static bool check_request(const lb_topology *topology, const lb_traffic *traffic, lb_plan_request request,
                        lb_error *error)
{
    uint32_t slots = topology->host_count * topology->slots;
    if (lb_method_is_live(request.method))
        return lb_bad_input(
            error,
            "%s plans while a job runs, from no traffic file; use `lambdabed run FILE --plan %s`",
            names[request.method], names[request.method]);
    if (request.may_move_ranks && request.method != LB_PLAN_BALANCED)
        return lb_bad_input(error, "--place goes with balanced; %s",
                            request.method == LB_PLAN_COMMUNICATION
                                ? "communication always places ranks"
                                : "leave it out");
    if (traffic->ranks == 0)
        return lb_bad_input(error, "the traffic has no messages; record some with --profile");
    return traffic->ranks <= slots || lb_bad_input(error,
                                                   "the traffic names rank %u, and %s has room for "
                                                   "ranks 0 to %u; use more hosts or more `slots`",
                                                   traffic->ranks - 1, topology->name, slots - 1);
}

bool lb_plan_check_shape(const lb_topology *topology, lb_error *error)
{
    return topology->is_tree ||
           lb_bad_input(
               error,
               "plans are for a tree and its circuits, and %s has no 'tree'; leave the plan out",
               topology->name);
}

bool lb_plan_make(const lb_topology *topology, const lb_traffic *traffic, lb_plan_request request,
                  lb_plan *plan, lb_error *error)
{
    if (!lb_plan_check_shape(topology, error) || !check_request(topology, traffic, request, error))
        return false;
    double seconds =
        plan_on(topology, traffic, request,
                request.method == LB_PLAN_COMMUNICATION ? lb_place_by_traffic(topology, traffic)
                                                      : lb_place_in_order(topology, traffic->ranks),
                plan);
    if (request.may_move_ranks) {
        lb_plan other;
        bool better = plan_on(topology, traffic, request, lb_place_by_traffic(topology, traffic),
                              &other) < seconds;
        lb_plan_clear(better ? plan : &other);
        *plan = better ? other : *plan;
    }
    return true;
}

uint32_t *lb_plan_slots(const lb_topology *topology, const lb_plan *plan)
{
    uint32_t *hosts = lb_calloc((size_t)topology->host_count * topology->slots, sizeof *hosts);
    uint32_t *taken = lb_calloc(topology->host_count, sizeof *taken);
    uint32_t rank = 0;
    for (; rank < plan->ranks; rank++)
        taken[hosts[rank] = plan->hosts[rank]]++;
    for (uint32_t host = 0; host < topology->host_count; host++)
        while (taken[host]++ < topology->slots)
            hosts[rank++] = host;
    free(taken);
    return hosts;
}

void lb_plan_clear(lb_plan *plan)
{
    free(plan->hosts);
    lb_splits_clear(&plan->splits);
    lb_traffic_clear(&plan->traffic);
    *plan = (lb_plan){0};
}
