#include "topologies/model/routing.h"

#include <stdlib.h>

#include "common/memory.h"

typedef struct {
    const lb_topology *topology;
    uint32_t *first, *after; /* linked lists of the directed links that leave each node */
    uint32_t *order;         /* the nodes, by rising distance from one destination */
    uint32_t *hops;          /* by node: that distance */
    uint64_t *pairs;         /* by directed link: the pairs of hosts that are routed over it */
} router;

static uint32_t far_end(const lb_topology *topology, uint32_t directed_link)
{
    return lb_directed_link_source(topology, directed_link ^ 1)->node;
}

/* A breadth-first search. Returns the number of nodes that it reaches. */
static size_t search_from(const router *self, uint32_t destination)
{
    for (size_t node = 0; node < self->topology->node_count; node++)
        self->hops[node] = UINT32_MAX;
    size_t count = 0;
    self->hops[self->order[count++] = destination] = 0;
    for (size_t i = 0; i < count; i++) {
        for (uint32_t directed_link = self->first[self->order[i]];
             directed_link != LB_NO_DIRECTED_LINK; directed_link = self->after[directed_link]) {
            uint32_t node = far_end(self->topology, directed_link);
            if (self->hops[node] == UINT32_MAX)
                self->hops[self->order[count++] = node] = self->hops[self->order[i]] + 1;
        }
    }
    return count;
}

/* Chooses each node's next hop. It begins with the farthest node, so that all hosts that send
 * through a node have been counted by the time that it chooses. */
static void route_to(const router *self, size_t reached, uint32_t *next)
{
    const lb_topology *topology = self->topology;
    uint64_t *senders = lb_calloc(topology->node_count, sizeof *senders);
    while (--reached > 0) {
        uint32_t node = self->order[reached];
        uint32_t best = LB_NO_DIRECTED_LINK;
        for (uint32_t directed_link = self->first[node]; directed_link != LB_NO_DIRECTED_LINK;
             directed_link = self->after[directed_link])
            if (self->hops[far_end(topology, directed_link)] < self->hops[node] &&
                (best == LB_NO_DIRECTED_LINK || self->pairs[directed_link] <= self->pairs[best]))
                best = directed_link;
        senders[node] += node < topology->host_count;
        senders[far_end(topology, best)] += senders[node];
        self->pairs[best] += senders[node];
        next[node] = best;
    }
    free(senders);
}

static uint32_t *new_unset(size_t count)
{
    uint32_t *directed_links = lb_calloc(count, sizeof *directed_links);
    for (size_t i = 0; i < count; i++)
        directed_links[i] = LB_NO_DIRECTED_LINK;
    return directed_links;
}

bool lb_routing_make(lb_topology *topology, lb_error *error)
{
    lb_routing *routing = &topology->routing;
    size_t nodes = routing->node_count = topology->node_count;
    size_t directed_links = 2 * topology->link_count;
    router self = {topology,         new_unset(nodes), new_unset(directed_links),
                   new_unset(nodes), new_unset(nodes), lb_calloc(directed_links, sizeof(uint64_t))};
    for (uint32_t directed_link = 2 * (uint32_t)routing->first_link; directed_link < directed_links;
         directed_link++) {
        self.after[directed_link] =
            self.first[lb_directed_link_source(topology, directed_link)->node];
        self.first[lb_directed_link_source(topology, directed_link)->node] = directed_link;
    }
    routing->next = new_unset(topology->host_count * nodes);
    bool made = true;
    for (uint32_t host = 0; host < topology->host_count && made; host++) {
        size_t reached = search_from(&self, host);
        uint32_t farthest = self.order[reached - 1];
        route_to(&self, reached, routing->next + host * nodes);
        made =
            self.hops[farthest] <= LB_MAX_HOPS ||
            lb_bad_input(error, "%s is %u links from h%u, and the limit is %d; add a shorter path",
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

/* Link n is above node n, and all hosts are equally deep, so both ends climb in step. */
static void route_in_tree(const lb_node *nodes, uint32_t from, uint32_t to, lb_packet_route *route)
{
    for (uint32_t a = from, b = to; a != b; a = nodes[a].parent, b = nodes[b].parent)
        route->count += 2;
    for (size_t i = 0; i < route->count / 2; i++) {
        route->directed_links[i] = 2 * from;
        route->directed_links[route->count - 1 - i] = 2 * to + 1;
        from = nodes[from].parent;
        to = nodes[to].parent;
    }
}

lb_packet_route lb_topology_route(const lb_topology *topology, uint32_t from, uint32_t to)
{
    lb_packet_route route;
    route.count = 0;
    if (topology->is_tree)
        route_in_tree(topology->nodes, from, to, &route);
    else
        for (uint32_t at = from; at != to;
             at = far_end(topology, route.directed_links[route.count++]))
            route.directed_links[route.count] = lb_topology_next_hop(topology, at, to);
    return route;
}
