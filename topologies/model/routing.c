/* Shortest paths over the file's links, by hops. Among equal ones, a node takes for each
 * destination the link that has the fewest pairs of hosts so far, which spreads them evenly over a
 * fat tree. */
#include <stdlib.h>

#include "common/memory.h"
#include "topologies/model/networks/graph.h"

typedef struct {
    const lb_topology *topology;
    uint32_t *first, *after; /* the ways out of each node, as lists */
    uint32_t *order, *hops;  /* of nodes, from one destination */
    uint64_t *pairs;         /* by way */
} survey;

static uint32_t far_end(const lb_topology *topology, uint32_t way)
{
    return lb_directed_link_source(topology, way ^ 1)->node;
}

/* Returns the number of nodes that are reached. */
static size_t search_from(const survey *self, uint32_t destination)
{
    for (size_t node = 0; node < self->topology->node_count; node++)
        self->hops[node] = UINT32_MAX;
    size_t count = 0;
    self->hops[self->order[count++] = destination] = 0;
    for (size_t i = 0; i < count; i++) {
        for (uint32_t way = self->first[self->order[i]]; way != LB_NO_DIRECTED_LINK;
             way = self->after[way]) {
            uint32_t node = far_end(self->topology, way);
            if (self->hops[node] == UINT32_MAX)
                self->hops[self->order[count++] = node] = self->hops[self->order[i]] + 1;
        }
    }
    return count;
}

/* From the farthest node in, so that each knows how many hosts send through it. */
static void route_to(const survey *self, size_t reached, uint32_t *next)
{
    const lb_topology *topology = self->topology;
    uint64_t *senders = lb_calloc(topology->node_count, sizeof *senders);
    while (--reached > 0) {
        uint32_t node = self->order[reached];
        uint32_t best = LB_NO_DIRECTED_LINK;
        for (uint32_t way = self->first[node]; way != LB_NO_DIRECTED_LINK; way = self->after[way])
            if (self->hops[far_end(topology, way)] < self->hops[node] &&
                (best == LB_NO_DIRECTED_LINK || self->pairs[way] <= self->pairs[best]))
                best = way;
        senders[node] += node < topology->host_count;
        senders[far_end(topology, best)] += senders[node];
        self->pairs[best] += senders[node];
        next[node] = best;
    }
    free(senders);
}

static uint32_t *no_ways(size_t count)
{
    uint32_t *ways = lb_calloc(count, sizeof *ways);
    for (size_t i = 0; i < count; i++)
        ways[i] = LB_NO_DIRECTED_LINK;
    return ways;
}

bool lb_routing_make(lb_topology *topology, lb_error *error)
{
    lb_routing *routing = &topology->routing;
    size_t nodes = routing->node_count = topology->node_count;
    size_t ways = 2 * topology->link_count;
    survey self = {topology,       no_ways(nodes), no_ways(ways),
                   no_ways(nodes), no_ways(nodes), lb_calloc(ways, sizeof(uint64_t))};
    for (uint32_t way = 2 * (uint32_t)routing->first_link; way < ways; way++) {
        self.after[way] = self.first[lb_directed_link_source(topology, way)->node];
        self.first[lb_directed_link_source(topology, way)->node] = way;
    }
    routing->next = no_ways(topology->host_count * nodes);
    bool made = true;
    for (uint32_t host = 0; host < topology->host_count && made; host++) {
        size_t reached = search_from(&self, host);
        uint32_t farthest = self.order[reached - 1];
        route_to(&self, reached, routing->next + host * nodes);
        made =
            self.hops[farthest] <= LB_MAX_HOPS ||
            lb_bad_input(error, "%s is %u links from h%u, and the limit is %d; add a shorter way",
                         topology->nodes[farthest].name, self.hops[farthest], host, LB_MAX_HOPS);
    }
    free(self.first);
    free(self.after);
    free(self.order);
    free(self.hops);
    free(self.pairs);
    return made;
}

uint32_t lb_topology_next_hop(const lb_topology *topology, uint32_t node, uint32_t host)
{
    const lb_routing *routing = &topology->routing;
    return node < routing->node_count ? routing->next[host * routing->node_count + node]
                                      : LB_NO_DIRECTED_LINK;
}

/* Link n of a tree is above node n, and all hosts are equally deep. */
lb_packet_route lb_topology_route(const lb_topology *topology, uint32_t from, uint32_t to)
{
    lb_packet_route journey;
    journey.count = 0;
    for (uint32_t at = from; at != to && !topology->is_tree;
         at = far_end(topology, journey.ways[journey.count++]))
        journey.ways[journey.count] = lb_topology_next_hop(topology, at, to);
    for (uint32_t a = from, b = to; a != b && topology->is_tree;
         a = topology->nodes[a].parent, b = topology->nodes[b].parent)
        journey.count += 2;
    for (size_t i = 0; i < journey.count / 2 && topology->is_tree; i++) {
        journey.ways[i] = 2 * from;
        journey.ways[journey.count - 1 - i] = 2 * to + 1;
        from = topology->nodes[from].parent;
        to = topology->nodes[to].parent;
    }
    return journey;
}
