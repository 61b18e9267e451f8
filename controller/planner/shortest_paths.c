#include "controller/planner/shortest_paths.h"

#include <stdlib.h>

#include "common/memory.h"

#define UNREACHED UINT64_MAX
#define LIMITED_HOP 65536 /* its length against an unlimited hop's; more than any path has hops */

/* A host that has a circuit. Only these are nodes of the search, since the other hosts of a leaf
 * all have the same distances. */
typedef struct {
    uint32_t host, leaf;
    lb_path_hop circuits[LB_MAX_OPTICAL_PORTS]; /* by port; LB_NO_NODE if there is none */
} endpoint;

typedef struct {
    uint64_t length;
    lb_path_size size;
} distance;

struct lb_paths {
    const lb_topology *topology;
    uint64_t tree_length, circuit_length;
    endpoint *endpoints; /* leaf by leaf, in the order of their hosts */
    uint32_t endpoint_count, leaf_count;
    uint32_t *endpoint_of;    /* by host, or LB_NO_NODE */
    uint32_t *first_endpoint; /* by leaf, and one more */
    /* Indexed by destination: the endpoints, and then the leaves for their other hosts. An entry is
     * NULL until it is needed. It holds the distance from each endpoint, and then from the nearest
     * endpoint of each leaf. */
    distance **to;
};

typedef struct {
    uint32_t endpoint;
    uint64_t length;
} visit;

typedef struct {
    visit *visits; /* hops of one length never improve an endpoint's distance twice */
    size_t head, tail;
} visit_queue;

/* Dijkstra's algorithm, backwards from the destination. Hops have only two lengths, and each has
 * its own FIFO queue. Nodes are expanded in order of distance, so each queue stays sorted, and the
 * nearest node is at the head of one of them. */
typedef struct {
    const lb_paths *paths;
    distance *found;
    uint32_t last_leaf;
    visit_queue by_tree, by_circuit;
} search;

/* Hops inside leaves all count alike, and so as slow as the slowest. */
static uint64_t leaf_rate(const lb_topology *topology)
{
    uint64_t slowest = LB_RATE_UNLIMITED;
    for (uint32_t i = 0; i < 2 * (topology->is_tree ? 1 : topology->host_count); i++) {
        uint64_t rate =
            lb_directed_link_parameters(topology, topology->host_links[i / 2] ^ i % 2)->rate;
        if (slowest == LB_RATE_UNLIMITED || (rate != LB_RATE_UNLIMITED && rate < slowest))
            slowest = rate;
    }
    return slowest;
}

/* Multiplying both inverses by both rates keeps them whole, and so keeps ties exact. An unlimited
 * hop still counts, but any path's worth of them counts less than one limited hop. */
static void set_lengths(lb_paths *paths)
{
    uint64_t tree_rate = leaf_rate(paths->topology);
    uint64_t optical_rate = paths->topology->optical.parameters.rate;
    bool limited = tree_rate != LB_RATE_UNLIMITED && optical_rate != LB_RATE_UNLIMITED;
    paths->tree_length = limited ? optical_rate : tree_rate == LB_RATE_UNLIMITED ? 1 : LIMITED_HOP;
    paths->circuit_length = limited                             ? tree_rate
                            : optical_rate == LB_RATE_UNLIMITED ? 1
                                                                : LIMITED_HOP;
}

static void number_endpoints(lb_paths *paths, uint32_t leaf)
{
    const lb_leaf *of = &paths->topology->leaves[leaf];
    for (const uint32_t *host = of->hosts; host < of->hosts + of->host_count; host++) {
        paths->endpoint_of[*host] =
            paths->endpoint_of[*host] ? paths->endpoint_count++ : LB_NO_NODE;
        if (paths->endpoint_of[*host] == LB_NO_NODE)
            continue;
        endpoint *fresh = &paths->endpoints[paths->endpoint_of[*host]];
        *fresh = (endpoint){.host = *host, .leaf = leaf};
        for (size_t port = 0; port < LB_MAX_OPTICAL_PORTS; port++)
            fresh->circuits[port].host = LB_NO_NODE;
    }
    paths->first_endpoint[leaf + 1] = paths->endpoint_count;
}

static void list_endpoints(lb_paths *paths, const lb_circuit_ends *circuits, size_t count)
{
    for (size_t i = 0; i < 2 * count; i++)
        paths->endpoint_of[circuits[i / 2].hosts[i % 2]] = 1;
    for (uint32_t leaf = 0; leaf < paths->leaf_count; leaf++)
        number_endpoints(paths, leaf);
    for (size_t i = 0; i < 2 * count; i++) {
        const lb_circuit_ends *circuit = &circuits[i / 2];
        size_t end = i % 2;
        paths->endpoints[paths->endpoint_of[circuit->hosts[end]]].circuits[circuit->ports[end]] =
            (lb_path_hop){circuit->hosts[!end], circuit->ports[end], circuit->ports[!end]};
    }
}

lb_paths *lb_paths_new(const lb_topology *topology, const lb_circuit_ends *circuits, size_t count)
{
    uint32_t leaves = lb_topology_leaf_count(topology);
    lb_paths *paths = lb_malloc(sizeof *paths);
    *paths = (lb_paths){.topology = topology,
                        .leaf_count = leaves,
                        .endpoints = lb_calloc(2 * count, sizeof(endpoint)),
                        .endpoint_of = lb_calloc(topology->host_count, sizeof(uint32_t)),
                        .first_endpoint = lb_calloc(leaves + 1, sizeof(uint32_t)),
                        .to = lb_calloc(2 * count + leaves, sizeof(distance *))};
    set_lengths(paths);
    list_endpoints(paths, circuits, count);
    return paths;
}

void lb_paths_free(lb_paths *paths)
{
    if (!paths)
        return;
    for (size_t i = 0; i < paths->endpoint_count + paths->leaf_count; i++)
        free(paths->to[i]);
    free(paths->to);
    free(paths->endpoints);
    free(paths->endpoint_of);
    free(paths->first_endpoint);
    free(paths);
}

static void relax(search *state, visit_queue *queue, uint32_t to, distance so_far)
{
    if (so_far.length < state->found[to].length) {
        state->found[to] = so_far;
        queue->visits[queue->tail++] = (visit){to, so_far.length};
    }
}

static const visit *take_nearest(search *state)
{
    visit_queue *tree = &state->by_tree;
    visit_queue *circuit = &state->by_circuit;
    if (circuit->head < circuit->tail &&
        (tree->head == tree->tail ||
         circuit->visits[circuit->head].length < tree->visits[tree->head].length))
        return &circuit->visits[circuit->head++];
    return tree->head < tree->tail ? &tree->visits[tree->head++] : NULL;
}

static distance and_tree_hop(const lb_paths *paths, distance so_far)
{
    return (distance){so_far.length + paths->tree_length,
                      {so_far.size.tree_hops + 1, so_far.size.circuits}};
}

static void reach_leaf(search *state, uint32_t leaf, distance so_far)
{
    const lb_paths *paths = state->paths;
    if (state->found[paths->endpoint_count + leaf].length != UNREACHED)
        return;
    state->found[paths->endpoint_count + leaf] = so_far;
    for (uint32_t i = paths->first_endpoint[leaf]; i < paths->first_endpoint[leaf + 1]; i++)
        relax(state, &state->by_tree, i, and_tree_hop(paths, so_far));
}

static void expand(search *state, uint32_t at)
{
    const lb_paths *paths = state->paths;
    distance so_far = state->found[at];
    reach_leaf(state, paths->endpoints[at].leaf, so_far);
    so_far.length += paths->circuit_length;
    so_far.size.circuits++;
    for (uint32_t port = 0; port < paths->topology->optical.ports; port++) {
        uint32_t far = paths->endpoints[at].circuits[port].host;
        if (far != LB_NO_NODE && paths->endpoints[paths->endpoint_of[far]].leaf != state->last_leaf)
            relax(state, &state->by_circuit, paths->endpoint_of[far], so_far);
    }
}

static distance *find_distances(const lb_paths *paths, uint32_t destination)
{
    size_t count = paths->endpoint_count + paths->leaf_count;
    search state = {.paths = paths,
                    .found = lb_calloc(count, sizeof(distance)),
                    .last_leaf = lb_topology_leaf(paths->topology, destination),
                    .by_tree.visits = lb_calloc(count, sizeof(visit)),
                    .by_circuit.visits = lb_calloc(count, sizeof(visit))};
    for (size_t i = 0; i < count; i++)
        state.found[i].length = UNREACHED;
    if (paths->endpoint_of[destination] != LB_NO_NODE)
        relax(&state, &state.by_tree, paths->endpoint_of[destination], (distance){0});
    reach_leaf(&state, state.last_leaf, (distance){0});
    for (const visit *at; (at = take_nearest(&state));)
        if (at->length == state.found[at->endpoint].length)
            expand(&state, at->endpoint);
    free(state.by_tree.visits);
    free(state.by_circuit.visits);
    return state.found;
}

/* NULL where no path leads. */
static const distance *distances_between(lb_paths *paths, uint32_t from, uint32_t to)
{
    uint32_t first = lb_topology_leaf(paths->topology, from);
    uint32_t last = lb_topology_leaf(paths->topology, to);
    if (first == last || paths->first_endpoint[last] == paths->first_endpoint[last + 1])
        return NULL;
    uint32_t last_endpoint = paths->endpoint_of[to];
    distance **distances =
        &paths->to[last_endpoint != LB_NO_NODE ? last_endpoint : paths->endpoint_count + last];
    if (!*distances)
        *distances = find_distances(paths, to);
    return (*distances)[paths->endpoint_count + first].length == UNREACHED ? NULL : *distances;
}

bool lb_paths_size(lb_paths *paths, uint32_t from, uint32_t to, lb_path_size *size)
{
    const distance *distances = distances_between(paths, from, to);
    if (!distances)
        return false;
    uint32_t own = paths->endpoint_of[from];
    distance nearest = distances[paths->endpoint_count + lb_topology_leaf(paths->topology, from)];
    *size = (own != LB_NO_NODE ? distances[own] : and_tree_hop(paths, nearest)).size;
    return true;
}

/* A plain sum would give one hop to all pairs (i, i + k), the pattern of every halo exchange. */
static uint32_t spread(uint32_t fast, uint32_t slow, uint32_t choices)
{
    return (fast + slow / choices) % choices;
}

/* Spread by receiver, since all that a relay passes on has the relay as its sender. */
static bool own_circuit(const lb_paths *paths, const distance *distances, uint32_t from,
                        uint32_t sender, uint32_t receiver, lb_path_hop *hop)
{
    const lb_path_hop *leading[LB_MAX_OPTICAL_PORTS];
    uint32_t count = 0;
    for (uint32_t port = 0; port < paths->topology->optical.ports; port++) {
        const lb_path_hop *circuit = &paths->endpoints[from].circuits[port];
        if (circuit->host != LB_NO_NODE &&
            distances[paths->endpoint_of[circuit->host]].length < distances[from].length &&
            distances[paths->endpoint_of[circuit->host]].length + paths->circuit_length ==
                distances[from].length)
            leading[count++] = circuit;
    }
    if (count > 0)
        *hop = *leading[spread(receiver, sender, count)];
    return count > 0;
}

/* A host's own circuits win a tie with a relay, whose tree port they spare. */
bool lb_paths_next(lb_paths *paths, uint32_t from, uint32_t to, uint32_t sender, uint32_t receiver,
                   lb_path_hop *hop)
{
    const distance *distances = distances_between(paths, from, to);
    if (!distances)
        return false;
    if (paths->endpoint_of[from] != LB_NO_NODE &&
        own_circuit(paths, distances, paths->endpoint_of[from], sender, receiver, hop))
        return true;
    uint32_t leaf = lb_topology_leaf(paths->topology, from);
    uint64_t min = distances[paths->endpoint_count + leaf].length;
    uint32_t nearest = 0;
    for (uint32_t i = paths->first_endpoint[leaf]; i < paths->first_endpoint[leaf + 1]; i++)
        nearest += distances[i].length == min;
    uint32_t skip = nearest ? spread(sender, receiver, nearest) : 0;
    uint32_t relay = paths->first_endpoint[leaf];
    while (distances[relay].length != min || skip-- > 0)
        relay++;
    *hop = (lb_path_hop){paths->endpoints[relay].host, LB_TREE_HOP, LB_TREE_HOP};
    return true;
}
