#include "controller/planner/attach/planning.h"

#include "common/memory.h"
#include "controller/planner/estimate.h"

const lb_attachment_planning *lb_planning_of(const lb_topology *topology)
{
    static const lb_attachment_planning *const table[LB_ATTACH_KINDS] = {
        [LB_ATTACH_HOSTS] = &lb_host_planning,
        [LB_ATTACH_LEAVES] = &lb_leaf_planning,
        [LB_ATTACH_HFAST] = &lb_hfast_planning,
    };
    return table[topology->optical.attach];
}

void lb_keep_quicker(lb_best_plan *best, lb_splits candidate)
{
    double seconds = lb_estimate_seconds_within(best->resources->topology, best->demand, &candidate,
                                                best->seconds);
    bool wins = lb_is_quicker(seconds, best->seconds);
    lb_splits_clear(wins ? &best->splits : &candidate);
    if (wins) {
        best->splits = candidate;
        best->seconds = seconds;
    }
}

lb_splits lb_choose_by_turns(const lb_plan_resources *resources, const lb_demand *demand)
{
    return lb_planning_of(resources->topology)->round_robin(resources, demand);
}

lb_packet_route lb_switched_route(const lb_fabric *fabric, lb_host_pair hosts,
                                  lb_eligibility eligibility)
{
    lb_packet_route route;
    if (eligibility == LB_ANY_ROUTE && lb_fabric_route(fabric, hosts.a, hosts.b, &route))
        return route;
    return lb_topology_route(fabric->topology, hosts.a, hosts.b);
}

lb_loads lb_switched_loads(const lb_fabric *fabric, const lb_demand *demand)
{
    const lb_topology *topology = fabric->topology;
    size_t count = 2 * topology->link_count;
    lb_loads loads = {.link_count = count,
                      .phases = demand->phases,
                      .seconds_per_byte = lb_calloc(count, sizeof(double)),
                      .seconds = lb_calloc(count * demand->phases, sizeof(double))};
    for (uint32_t link = 0; link < count; link++)
        loads.seconds_per_byte[link] =
            lb_link_byte_time(lb_directed_link_parameters(topology, link)) / LB_SECOND;
    for (const lb_transfer *each = demand->transfers; each < demand->transfers + demand->count;
         each++) {
        lb_packet_route route =
            lb_switched_route(fabric, (lb_host_pair){each->from, each->to}, each->eligibility);
        for (const uint32_t *link = route.directed_links; link < route.directed_links + route.count;
             link++)
            loads.seconds[each->phase * count + *link] +=
                each->bytes * loads.seconds_per_byte[*link];
    }
    return loads;
}
