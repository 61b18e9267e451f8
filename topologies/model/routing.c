#include "topologies/model/routing.h"

#include <stdlib.h>
#include <string.h>

#include "common/memory.h"

#define UNREACHED UINT32_MAX

typedef struct lb_router {
    uint32_t *first, *after; /* linked lists of the directed links that leave each node */
    uint32_t *order;         /* the nodes, by rising distance from the latest destination */
    uint32_t *hops;          /* by destination and then by node: that distance */
    uint32_t *intact;        /* the routes while no link is down */
    bool *down;              /* by link */
} router;

static uint32_t far_end(const lb_topology *topology, uint32_t directed_link)
{
    return lb_directed_link_source(topology, directed_link ^ 1)->node;
}

static uint32_t *hops_to(const lb_topology *topology, uint32_t host)
{
    return topology->routing.router->hops + host * topology->routing.node_count;
}

/* A breadth-first search, of at most `limit` hops. Returns the number of nodes that it reaches. */
static size_t search_from(const lb_topology *topology, uint32_t destination, uint32_t limit)
{
    const router *self = topology->routing.router;
    uint32_t *hops = hops_to(topology, destination);
    for (size_t node = 0; node < topology->routing.node_count; node++)
        hops[node] = UNREACHED;
    size_t count = 0;
    hops[self->order[count++] = destination] = 0;
    for (size_t i = 0; i < count && hops[self->order[i]] < limit; i++) {
        for (uint32_t directed_link = self->first[self->order[i]];
             directed_link != LB_NO_DIRECTED_LINK; directed_link = self->after[directed_link]) {
            uint32_t node = far_end(topology, directed_link);
            if (hops[node] == UNREACHED && !self->down[directed_link / 2])
                hops[self->order[count++] = node] = hops[self->order[i]] + 1;
        }
    }
    return count;
}

uint32_t lb_routing_equal_hop(const lb_topology *topology, uint32_t node, uint32_t host,
                              uint32_t previous)
{
    const router *self = topology->routing.router;
    if (node >= topology->routing.node_count || hops_to(topology, host)[node] == UNREACHED)
        return LB_NO_DIRECTED_LINK;
    const uint32_t *hops = hops_to(topology, host);
    uint32_t next = previous == LB_NO_DIRECTED_LINK ? self->first[node] : self->after[previous];
    while (next != LB_NO_DIRECTED_LINK &&
           (self->down[next / 2] || hops[far_end(topology, next)] >= hops[node]))
        next = self->after[next];
    return next;
}

/* Chooses each node's next hop. It begins with the farthest node, so that all hosts that send
 * through a node have been counted by the time that it chooses. `pairs` has, by directed link, the
 * pairs of hosts that are routed over it. */
static void route_to(const lb_topology *topology, uint32_t host, size_t reached, uint64_t *pairs)
{
    const lb_routing *routing = &topology->routing;
    uint64_t *senders = lb_calloc(topology->node_count, sizeof *senders);
    while (--reached > 0) {
        uint32_t node = routing->router->order[reached];
        uint32_t best = LB_NO_DIRECTED_LINK;
        for (uint32_t each = LB_NO_DIRECTED_LINK;
             (each = lb_routing_equal_hop(topology, node, host, each)) != LB_NO_DIRECTED_LINK;)
            if (best == LB_NO_DIRECTED_LINK || pairs[each] <= pairs[best])
                best = each;
        senders[node] += node < topology->host_count;
        senders[far_end(topology, best)] += senders[node];
        pairs[best] += senders[node];
        routing->next[host * routing->node_count + node] = best;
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

static router *new_router(const lb_topology *topology)
{
    size_t nodes = topology->node_count;
    size_t directed_links = 2 * topology->link_count;
    router *self = lb_malloc(sizeof *self);
    *self = (router){.first = new_unset(nodes),
                     .after = new_unset(directed_links),
                     .order = new_unset(nodes),
                     .hops = new_unset(topology->host_count * nodes),
                     .intact = new_unset(topology->host_count * nodes),
                     .down = lb_calloc(topology->link_count, sizeof(bool))};
    for (uint32_t directed_link = 2 * (uint32_t)topology->routing.first_link;
         directed_link < directed_links; directed_link++) {
        uint32_t *first = &self->first[lb_directed_link_source(topology, directed_link)->node];
        self->after[directed_link] = *first;
        *first = directed_link;
    }
    return self;
}

bool lb_routing_make(lb_topology *topology, lb_error *error)
{
    lb_routing *routing = &topology->routing;
    routing->node_count = topology->node_count;
    size_t entries = topology->host_count * routing->node_count;
    routing->router = new_router(topology);
    routing->next = new_unset(entries);
    uint64_t *pairs = lb_calloc(2 * topology->link_count, sizeof *pairs);
    bool made = true;
    for (uint32_t host = 0; host < topology->host_count && made; host++) {
        size_t reached = search_from(topology, host, UNREACHED);
        uint32_t farthest = routing->router->order[reached - 1];
        uint32_t hops = hops_to(topology, host)[farthest];
        route_to(topology, host, reached, pairs);
        made =
            hops <= LB_MAX_HOPS ||
            lb_bad_input(error, "%s is %u links from h%u, and the limit is %d; add a shorter path",
                         topology->nodes[farthest].name, hops, host, LB_MAX_HOPS);
    }
    memcpy(routing->router->intact, routing->next, entries * sizeof *routing->next);
    free(pairs);
    return made;
}

void lb_routing_clear(lb_routing *routing)
{
    router *self = routing->router;
    if (!self)
        return;
    free(self->first);
    free(self->after);
    free(self->order);
    free(self->hops);
    free(self->intact);
    free(self->down);
    free(self);
    free(routing->next);
}

bool lb_routing_allows_ecmp(const lb_topology *topology, lb_error *error)
{
    bool has_switch = false;
    for (uint32_t each = 0; each < 2 * topology->packet_link_count; each++) {
        const lb_link_end *end = lb_directed_link_source(topology, each);
        has_switch |= end->node >= topology->host_count;
        if (!topology->is_tree && end->port > LB_MAX_ECMP_PORTS)
            return lb_bad_input(error,
                                "under ecmp a switch can have %d links, and %s has more; use fewer",
                                LB_MAX_ECMP_PORTS, topology->nodes[end->node].name);
    }
    return has_switch ||
           lb_bad_input(error, "ecmp is the switches' work, and these links join only hosts; write "
                               "destination, or give each host a switch");
}

/* SplitMix64's finaliser. */
static uint64_t mix(uint64_t bits)
{
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111ebU;
    return bits ^ bits >> 31;
}

uint64_t lb_routing_hash(const lb_topology *topology, uint64_t what)
{
    return mix(mix(topology->seed + 0x9e3779b97f4a7c15U) + what);
}

/* Rendezvous hashing, in which the intact network's choice always wins. A link's score does not
 * depend on the others, so a further failure moves only the detours that crossed it. */
static uint32_t choose_hop(const lb_topology *topology, uint32_t node, uint32_t host)
{
    const lb_routing *routing = &topology->routing;
    uint32_t intact = routing->router->intact[host * routing->node_count + node];
    uint32_t best = intact;
    uint64_t best_score = 0;
    for (uint32_t each = LB_NO_DIRECTED_LINK;
         (each = lb_routing_equal_hop(topology, node, host, each)) != LB_NO_DIRECTED_LINK;) {
        uint64_t score =
            each == intact ? UINT64_MAX : lb_routing_hash(topology, (uint64_t)host << 32 | each);
        if (score >= best_score) {
            best = each;
            best_score = score;
        }
    }
    return best;
}

void lb_routing_avoid(lb_topology *topology, const bool *down)
{
    lb_routing *routing = &topology->routing;
    if (!routing->router)
        return;
    memcpy(routing->router->down + routing->first_link, down + routing->first_link,
           routing->link_count * sizeof *down);
    for (uint32_t host = 0; host < topology->host_count; host++) {
        search_from(topology, host, LB_MAX_HOPS);
        for (uint32_t node = 0; node < routing->node_count; node++)
            routing->next[host * routing->node_count + node] = choose_hop(topology, node, host);
    }
}

bool lb_routing_has_choice(const lb_topology *topology, uint32_t node)
{
    const router *self = topology->routing.router;
    return node < topology->routing.node_count && self->first[node] != LB_NO_DIRECTED_LINK &&
           self->after[self->first[node]] != LB_NO_DIRECTED_LINK;
}

bool lb_routing_avoids(const lb_topology *topology, size_t link)
{
    return lb_routing_covers(topology, link) && topology->routing.router->down[link];
}

/* `counts` remembers each node's result. A host has only its one route. */
static double count_paths(const lb_topology *topology, uint32_t node, uint32_t host, bool *used,
                          double *counts)
{
    if (node == host || counts[node] > 0)
        return node == host ? 1 : counts[node];
    uint32_t each = lb_routing_equal_hop(topology, node, host, LB_NO_DIRECTED_LINK);
    bool spreads = topology->is_ecmp && node >= topology->host_count && each != LB_NO_DIRECTED_LINK;
    each = spreads ? each : lb_topology_next_hop(topology, node, host);
    while (each != LB_NO_DIRECTED_LINK) {
        used[each / 2] = true;
        counts[node] += count_paths(topology, far_end(topology, each), host, used, counts);
        each = spreads ? lb_routing_equal_hop(topology, node, host, each) : LB_NO_DIRECTED_LINK;
    }
    return counts[node];
}

double lb_routing_count_paths(const lb_topology *topology, lb_host_pair hosts, bool *used)
{
    double *counts = lb_calloc(topology->node_count, sizeof *counts);
    double count = count_paths(topology, hosts.a, hosts.b, used, counts);
    free(counts);
    return count;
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
        for (uint32_t at = from; at != to && route.count < LB_MAX_HOPS;
             at = far_end(topology, route.directed_links[route.count++]))
            route.directed_links[route.count] = lb_topology_next_hop(topology, at, to);
    return route;
}
