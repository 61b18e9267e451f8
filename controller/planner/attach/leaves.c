/* Planning circuits between leaf switches. Two leaves may have several, but no more than a leaf has
 * hosts, since traffic is spread by destination. */
#include <stdlib.h>
#include <sys/param.h>

#include "common/memory.h"
#include "controller/planner/attach/planning.h"
#include "controller/planner/attach/wiring.h"

typedef enum {
    ROUND_ROBIN,
    IN_PROPORTION,
    PAIRS_FIRST, /* one for each pair that communicates, and only the rest in proportion */
} leaf_rule;

static uint32_t switch_of(const lb_topology *topology, uint32_t host)
{
    return lb_topology_leaf_node(topology, lb_topology_leaf(topology, host));
}

static lb_splits wire(const lb_plan_resources *resources, const lb_demand *demand, leaf_rule rule)
{
    const lb_topology *topology = resources->topology;
    uint32_t *switches = lb_calloc(topology->host_count, sizeof *switches);
    uint32_t most = 0;
    for (uint32_t host = 0; host < topology->host_count; host++) {
        switches[host] = switch_of(topology, host);
        most = MAX(most, topology->leaves[lb_topology_leaf(topology, host)].host_count);
    }
    lb_edges edges = lb_edges_of(resources, demand, switches);
    lb_wiring wiring = lb_wiring_begin(resources);
    if (rule == PAIRS_FIRST)
        lb_wiring_match(&wiring, &edges);
    lb_wiring_share_out(&wiring, &edges, rule != ROUND_ROBIN, most);
    free(edges.all);
    free(switches);
    return lb_wiring_end(&wiring);
}

static lb_splits round_robin(const lb_plan_resources *resources, const lb_demand *demand)
{
    return wire(resources, demand, ROUND_ROBIN);
}

static void propose(lb_best_plan *best)
{
    lb_keep_quicker(best, wire(best->resources, best->demand, PAIRS_FIRST));
    lb_keep_quicker(best, wire(best->resources, best->demand, IN_PROPORTION));
}

static size_t wanted_by(const lb_plan_resources *resources, const lb_splits *splits,
                        lb_host_pair hosts, lb_host_pair wanted[LB_MAX_WANTED])
{
    (void)splits;
    *wanted = (lb_host_pair){switch_of(resources->topology, hosts.a),
                             switch_of(resources->topology, hosts.b)};
    return wanted->a != wanted->b;
}

const lb_attachment_planning lb_leaf_planning = {round_robin, propose, wanted_by, &lb_leaf_routes};
