#include "controller/paths.h"

#include "common/memory.h"

#define UNREACHED UINT64_MAX

/* The ways to one destination. Tables by leaf are indexed by the leaf's first host. */
typedef struct {
    uint64_t distance[LB_MAX_HOSTS];
    uint16_t exits[LB_MAX_HOSTS]; /* the hosts of each leaf that are nearest, in order */
    uint16_t exit_count[LB_MAX_HOSTS];
} ways;

struct lb_paths {
    const lb_topology *topology;
    lb_host_set hosts;
    uint64_t tree_length;
    uint64_t circuit_length;
    lb_hop circuits[LB_MAX_HOSTS][LB_MAX_OPTICAL_PORTS]; /* by port; LB_NO_NODE if there is none */
    ways *to;
};

typedef struct {
    uint32_t host;
    uint64_t distance;
} visit;

typedef struct {
    visit visits[LB_MAX_HOSTS]; /* hops of one length never improve a host's distance twice */
    size_t head, tail;
} visit_queue;

/* Dijkstra's algorithm. With a queue for each of the two lengths, both stay sorted unaided. */
typedef struct {
    const lb_paths *paths;
    ways *found;
    uint32_t destination;
    bool leaf_seen[LB_MAX_HOSTS];
    visit_queue by_tree, by_circuit;
} search;

static const lb_node *leaf_of(const lb_paths *paths, uint32_t host)
{
    return &paths->topology->nodes[paths->topology->nodes[host].parent];
}

/* Multiplying both inverses by both rates keeps them whole, and so keeps ties exact. An unlimited
 * hop still counts, but any path's worth of them counts less than one limited hop. */
static void set_lengths(lb_paths *paths)
{
    uint64_t tree_rate = paths->topology->links[0].wire.rate;
    uint64_t optical_rate = paths->topology->optical.wire.rate;
    bool limited = tree_rate != LB_RATE_UNLIMITED && optical_rate != LB_RATE_UNLIMITED;
    paths->tree_length = limited ? optical_rate : tree_rate == LB_RATE_UNLIMITED ? 1 : LB_MAX_HOSTS;
    paths->circuit_length = limited                             ? tree_rate
                            : optical_rate == LB_RATE_UNLIMITED ? 1
                                                                : LB_MAX_HOSTS;
}

static void set_circuits(lb_paths *paths, const lb_circuit *circuits, size_t count)
{
    for (size_t host = 0; host < LB_MAX_HOSTS; host++)
        for (size_t port = 0; port < LB_MAX_OPTICAL_PORTS; port++)
            paths->circuits[host][port].host = LB_NO_NODE;
    for (size_t i = 0; i < count; i++) {
        const uint32_t *hosts = circuits[i].hosts;
        const uint32_t *ports = circuits[i].ports;
        if (circuits[i].state != LB_CIRCUIT_UP || !paths->hosts.has[hosts[0]] ||
            !paths->hosts.has[hosts[1]])
            continue;
        for (size_t end = 0; end < 2; end++)
            paths->circuits[hosts[end]][ports[end]] =
                (lb_hop){hosts[!end], ports[end], ports[!end]};
    }
}

static void offer(search *state, visit_queue *queue, uint32_t host, uint64_t distance)
{
    if (state->paths->hosts.has[host] && distance < state->found->distance[host]) {
        state->found->distance[host] = distance;
        queue->visits[queue->tail++] = (visit){host, distance};
    }
}

static const visit *take_nearest(search *state)
{
    visit_queue *tree = &state->by_tree;
    visit_queue *circuit = &state->by_circuit;
    if (circuit->head < circuit->tail &&
        (tree->head == tree->tail ||
         circuit->visits[circuit->head].distance < tree->visits[tree->head].distance))
        return &circuit->visits[circuit->head++];
    return tree->head < tree->tail ? &tree->visits[tree->head++] : NULL;
}

static void expand(search *state, const visit *at)
{
    const lb_paths *paths = state->paths;
    const lb_node *leaf = leaf_of(paths, at->host);
    if (!state->leaf_seen[leaf->first_host]) {
        state->leaf_seen[leaf->first_host] = true;
        for (uint32_t i = 0; i < leaf->host_count; i++)
            offer(state, &state->by_tree, leaf->first_host + i, at->distance + paths->tree_length);
    }
    for (uint32_t port = 0; port < paths->topology->optical.ports; port++) {
        uint32_t far = paths->circuits[at->host][port].host;
        if (far != LB_NO_NODE && leaf_of(paths, far) != leaf_of(paths, state->destination))
            offer(state, &state->by_circuit, far, at->distance + paths->circuit_length);
    }
}

static void list_exits(const lb_paths *paths, ways *found)
{
    for (uint32_t host = 0; host < paths->topology->host_count; host++) {
        uint32_t leaf = leaf_of(paths, host)->first_host;
        uint16_t *exits = &found->exits[leaf];
        uint16_t *count = &found->exit_count[leaf];
        if (*count > 0 && found->distance[host] < found->distance[exits[0]])
            *count = 0;
        if (*count == 0 || found->distance[host] == found->distance[exits[0]])
            exits[(*count)++] = (uint16_t)host;
    }
}

static void find_ways(const lb_paths *paths, uint32_t destination, ways *found)
{
    search state = {.paths = paths, .found = found, .destination = destination};
    for (size_t host = 0; host < LB_MAX_HOSTS; host++)
        found->distance[host] = UNREACHED;
    offer(&state, &state.by_tree, destination, 0);
    for (const visit *at; (at = take_nearest(&state));)
        if (at->distance == found->distance[at->host])
            expand(&state, at);
    list_exits(paths, found);
}

lb_paths *lb_paths_new(const lb_topology *topology, const lb_host_set *hosts,
                       const lb_circuit *circuits, size_t count)
{
    lb_paths *paths = lb_calloc(1, sizeof *paths);
    paths->topology = topology;
    paths->hosts = *hosts;
    paths->to = lb_calloc(topology->host_count, sizeof *paths->to);
    set_lengths(paths);
    set_circuits(paths, circuits, count);
    for (uint32_t host = 0; host < topology->host_count; host++)
        find_ways(paths, host, &paths->to[host]);
    return paths;
}

void lb_paths_free(lb_paths *paths)
{
    if (paths)
        free(paths->to);
    free(paths);
}

static bool leads(const ways *found, uint32_t from, uint32_t next, uint64_t length)
{
    return next != LB_NO_NODE && found->distance[next] < found->distance[from] &&
           found->distance[next] + length == found->distance[from];
}

/* A plain sum would give one hop to all pairs (i, i + k), the pattern of every halo exchange. */
static uint32_t spread(uint32_t fast, uint32_t slow, uint32_t choices)
{
    return (fast + slow / choices) % choices;
}

/* A host's own circuits win a tie with a relay, whose tree port they spare. They are spread by
 * receiver, since all that a relay passes on has the relay as its sender. */
bool lb_paths_next(const lb_paths *paths, uint32_t from, uint32_t to, uint32_t sender,
                   uint32_t receiver, lb_hop *hop)
{
    const ways *found = &paths->to[to];
    if (leaf_of(paths, from) == leaf_of(paths, to) || found->distance[from] == UNREACHED)
        return false;
    const lb_hop *own[LB_MAX_OPTICAL_PORTS];
    uint32_t count = 0;
    for (uint32_t port = 0; port < paths->topology->optical.ports; port++)
        if (leads(found, from, paths->circuits[from][port].host, paths->circuit_length))
            own[count++] = &paths->circuits[from][port];
    if (count > 0) {
        *hop = *own[spread(receiver, sender, count)];
        return true;
    }
    uint32_t leaf = leaf_of(paths, from)->first_host;
    uint32_t relay = found->exits[leaf + spread(sender, receiver, found->exit_count[leaf])];
    *hop = (lb_hop){relay, LB_TREE_HOP, LB_TREE_HOP};
    return true;
}
