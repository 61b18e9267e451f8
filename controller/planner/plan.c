#include "controller/planner/plan.h"

#include <assert.h>
#include <stdlib.h>

#include "common/memory.h"
#include "controller/planner/estimate.h"
#include "controller/planner/job_layout.h"
#include "controller/planner/place_ranks.h"

lb_splits lb_plan_splits(const lb_topology *topology, const lb_demand *demand,
                         lb_plan_request request)
{
    const lb_planner *planner = lb_planner_of(request.method);
    assert(planner->choose);
    lb_plan_resources resources = {.topology = topology, .budget = request.budget};
    lb_splits splits = planner->choose(&resources, demand);
    splits.shortest_paths |= !planner->splits_traffic;
    return splits;
}

/* Takes over the hosts. Returns the busiest link's time if there is another placement to try. */
static double plan_on(const lb_topology *topology, const lb_traffic *traffic,
                      lb_plan_request request, uint32_t *hosts, lb_plan *plan)
{
    *plan = (lb_plan){.method = request.method, .ranks = traffic->ranks};
    plan->hosts = hosts;
    lb_layout layout = lb_layout_of(topology, hosts, traffic->ranks);
    lb_demand demand = lb_demand_of(topology, lb_method_rule(topology, request.method), traffic,
                                    hosts, layout.has);
    plan->splits = lb_plan_splits(topology, &demand, request);
    double seconds =
        request.may_move_ranks ? lb_estimate_seconds(topology, &demand, &plan->splits) : 0;
    lb_demand_clear(&demand);
    lb_layout_clear(&layout);
    return seconds;
}

static bool moves_ranks_if_asked(lb_plan_method method)
{
    return lb_planner_of(method)->ranks == LB_RANKS_MOVE_IF_ASKED;
}

static bool refuse_to_move_ranks(const lb_planner *planner, lb_error *error)
{
    char *names = lb_method_names(moves_ranks_if_asked);
    if (planner->ranks == LB_RANKS_BY_TRAFFIC)
        lb_bad_input(error, "--place goes with %s; %s always places ranks", names, planner->name);
    else
        lb_bad_input(error, "--place goes with %s; leave it out", names);
    free(names);
    return false;
}

bool lb_plan_check_request(const lb_topology *topology, const lb_traffic *traffic,
                           lb_plan_request request, lb_error *error)
{
    const lb_planner *planner = lb_planner_of(request.method);
    uint32_t slots = topology->host_count * topology->slots;
    if (lb_method_is_live(request.method))
        return lb_bad_input(
            error,
            "%s plans while a job runs, from no traffic file; use `lambdabed run FILE --plan %s`",
            planner->name, planner->name);
    if (request.may_move_ranks && !moves_ranks_if_asked(request.method))
        return refuse_to_move_ranks(planner, error);
    if (planner->makes_schedule && !lb_schedule_check_slice(topology, LB_MAX_SLICE, error))
        return false;
    if (traffic->ranks == 0)
        return lb_bad_input(error, "the traffic has no messages; record some with --profile");
    return traffic->ranks <= slots || lb_bad_input(error,
                                                   "the traffic names rank %u, and %s has room for "
                                                   "ranks 0 to %u; use more hosts or more `slots`",
                                                   traffic->ranks - 1, topology->name, slots - 1);
}

bool lb_plan_make(const lb_topology *topology, const lb_traffic *traffic, lb_plan_request request,
                  lb_plan *plan, lb_error *error)
{
    if (!lb_plan_check_request(topology, traffic, request, error))
        return false;
    uint32_t *hosts = lb_planner_of(request.method)->ranks == LB_RANKS_BY_TRAFFIC
                          ? lb_place_by_traffic(topology, traffic)
                          : lb_place_in_order(topology, traffic->ranks);
    double seconds = plan_on(topology, traffic, request, hosts, plan);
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
    free(plan->file);
    lb_host_routes_clear(&plan->routes);
    lb_splits_clear(&plan->splits);
    lb_traffic_clear(&plan->traffic);
    *plan = (lb_plan){0};
}
