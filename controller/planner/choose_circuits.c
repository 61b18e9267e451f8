#include "controller/planner/choose_circuits.h"

#include <stdlib.h>
#include <sys/param.h>

#include "common/memory.h"
#include "controller/planner/matching.h"
#include "controller/planner/sorting.h"
#include "topologies/model/attachment.h"

#define STICKINESS 1.5 /* multiplies the bytes of a pair that has a circuit already */

typedef enum {
    ROUND_ROBIN,
    IN_PROPORTION,
    PARTNERS_FIRST,
    LEAVES_LAST,
    ANY_PARTNERS,
} allocation_rule;

/* Two hosts that communicate, the lower first. */
typedef struct {
    uint32_t leaves[2];
    lb_host_pair hosts;
    double bytes;
    uint64_t order;
    const bool *relays;
    bool connected;
} partners;

/* Two leaves that communicate. */
typedef struct {
    partners *first, *next, *end;
    double weight; /* 0 once it can take no more */
    uint32_t given;
} group;

typedef struct {
    const lb_plan_resources *resources;
    allocation_rule rule;
    bool by_bytes;
    uint32_t *used;       /* ports, by host */
    uint32_t *leaf_given; /* circuits, by leaf */
    double *traffic;      /* bytes, by host */
    lb_splits chosen;
} allocation;

bool lb_has_wavelength(const lb_plan_resources *resources, const lb_splits *chosen,
                       lb_host_pair circuit)
{
    const lb_topology *topology = resources->topology;
    const lb_splits *fixed = resources->fixed ? resources->fixed : &(const lb_splits){0};
    uint64_t left = lb_wavelengths_left(topology, chosen->circuits, chosen->circuit_count, circuit);
    return left + lb_wavelengths_left(topology, fixed->circuits, fixed->circuit_count, circuit) >
           topology->optical.wavelengths;
}

static int by_hosts(const void *one, const void *other)
{
    const partners *a = one;
    const partners *b = other;
    return lb_compare_keys((uint64_t[]){a->leaves[0], a->leaves[1], a->hosts.a, a->hosts.b},
                           (uint64_t[]){b->leaves[0], b->leaves[1], b->hosts.a, b->hosts.b}, 4);
}

static int by_merit(const void *one, const void *other)
{
    const partners *a = one;
    const partners *b = other;
    int leaves = lb_compare_keys((uint64_t[]){a->leaves[0], a->leaves[1]},
                                 (uint64_t[]){b->leaves[0], b->leaves[1]}, 2);
    if (leaves != 0 || a->bytes == b->bytes)
        return leaves ? leaves : lb_compare_keys(&a->order, &b->order, 1);
    return a->bytes > b->bytes ? -1 : 1;
}

static bool is_candidate(const allocation *state, const lb_transfer *transfer)
{
    const lb_topology *topology = state->resources->topology;
    return transfer->eligibility >= (state->by_bytes ? LB_DIRECT_CIRCUIT : LB_ANY_ROUTE) &&
           (state->rule >= LEAVES_LAST ||
            lb_topology_leaf(topology, transfer->from) != lb_topology_leaf(topology, transfer->to));
}

static size_t list_partners(allocation *state, const lb_demand *demand, partners *all)
{
    const lb_topology *topology = state->resources->topology;
    size_t count = 0;
    for (size_t i = 0; i < demand->count; i++) {
        const lb_transfer *each = &demand->transfers[i];
        lb_host_pair hosts = {MIN(each->from, each->to), MAX(each->from, each->to)};
        state->traffic[hosts.a] += each->bytes;
        state->traffic[hosts.b] += each->bytes;
        uint32_t near = lb_topology_leaf(topology, hosts.a);
        uint32_t far = lb_topology_leaf(topology, hosts.b);
        if (is_candidate(state, each))
            all[count++] = (partners){{MIN(near, far), MAX(near, far)},
                                      hosts,
                                      state->by_bytes ? each->bytes : 0,
                                      each->order,
                                      each->relays,
                                      false};
    }
    qsort(all, count, sizeof *all, by_hosts);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        if (kept == 0 || by_hosts(&all[kept - 1], &all[i]) != 0) {
            all[kept++] = all[i];
            continue;
        }
        all[kept - 1].bytes += all[i].bytes;
        all[kept - 1].order = MIN(all[kept - 1].order, all[i].order);
    }
    for (size_t i = 0; i < kept && state->resources->present; i++)
        all[i].bytes *= lb_splits_has(state->resources->present, all[i].hosts) ? STICKINESS : 1;
    qsort(all, kept, sizeof *all, by_merit);
    return kept;
}

static size_t list_groups(partners *all, size_t count, bool by_bytes, group *groups)
{
    size_t made = 0;
    for (partners *each = all; each < all + count; each++) {
        if (made == 0 || each[-1].leaves[0] != each->leaves[0] ||
            each[-1].leaves[1] != each->leaves[1])
            groups[made++] = (group){.first = each, .next = each, .weight = !by_bytes};
        groups[made - 1].end = each + 1;
        groups[made - 1].weight += each->bytes;
    }
    return made;
}

static bool is_free(const allocation *state, uint32_t host)
{
    return state->used[host] < lb_ports_of(state->resources, host);
}

/* The greatest weight over one more than the circuits given so far wins, which is D'Hondt's rule.
 * Among equals, leaves that have few circuits come first, so that a small budget reaches all. */
static bool comes_before(const allocation *state, const group *one, const group *other)
{
    double claims[] = {one->weight * (other->given + 1), other->weight * (one->given + 1)};
    const uint32_t *given = state->leaf_given;
    if (claims[0] != claims[1] || !state->by_bytes)
        return claims[0] > claims[1];
    return given[one->first->leaves[0]] + given[one->first->leaves[1]] <
           given[other->first->leaves[0]] + given[other->first->leaves[1]];
}

/* The host with the least traffic of those on another's leaf that have no circuit yet. */
static uint32_t idlest(const allocation *state, uint32_t neighbour, const bool *relays)
{
    const lb_topology *topology = state->resources->topology;
    const lb_leaf *leaf = &topology->leaves[lb_topology_leaf(topology, neighbour)];
    uint32_t best = LB_NO_NODE;
    for (const uint32_t *host = leaf->hosts; host < leaf->hosts + leaf->host_count; host++)
        if (relays[*host] && state->used[*host] == 0 && is_free(state, *host) &&
            (best == LB_NO_NODE || state->traffic[*host] < state->traffic[best]))
            best = *host;
    return best;
}

static bool pick_hosts(const allocation *state, group *leaves, lb_host_pair *hosts)
{
    while (leaves->next < leaves->end) {
        const partners *pair = leaves->next++;
        *hosts = pair->hosts;
        if (!pair->connected && is_free(state, hosts->a) && is_free(state, hosts->b))
            return true;
    }
    const partners *heaviest = leaves->first;
    *hosts = (lb_host_pair){idlest(state, heaviest->hosts.a, heaviest->relays),
                            idlest(state, heaviest->hosts.b, heaviest->relays)};
    return state->by_bytes && hosts->a != LB_NO_NODE && hosts->b != LB_NO_NODE;
}

static void give(allocation *state, group *leaves, lb_host_pair hosts)
{
    lb_splits_add_circuit(&state->chosen, hosts);
    state->used[hosts.a]++;
    state->used[hosts.b]++;
    state->leaf_given[leaves->first->leaves[0]]++;
    state->leaf_given[leaves->first->leaves[1]]++;
    leaves->given++;
}

static bool crosses(const partners *pair)
{
    return pair->leaves[0] != pair->leaves[1];
}

static bool allocate_one(allocation *state, group *groups, size_t count)
{
    group *best = NULL;
    for (group *each = groups; each < groups + count; each++)
        if (each->weight > 0 && crosses(each->first) && (!best || comes_before(state, each, best)))
            best = each;
    lb_host_pair hosts;
    if (best && lb_has_wavelength(state->resources, &state->chosen, best->first->hosts) &&
        pick_hosts(state, best, &hosts))
        give(state, best, hosts);
    else if (best)
        best->weight = 0;
    return best;
}

typedef struct {
    partners *pair;
    group *leaves;
} claim;

static int by_weight(const void *one, const void *other)
{
    const partners *a = ((const claim *)one)->pair;
    const partners *b = ((const claim *)other)->pair;
    return a->bytes == b->bytes ? by_hosts(a, b) : a->bytes > b->bytes ? -1 : 1;
}

/* Returns whether a match has found no wavelength, which leaves its ports to others. */
static bool match(allocation *state, claim *claims, size_t count)
{
    uint32_t hosts = state->resources->topology->host_count;
    uint32_t *free_ports = lb_calloc(hosts, sizeof *free_ports);
    for (uint32_t host = 0; host < hosts; host++)
        free_ports[host] = lb_ports_of(state->resources, host) - state->used[host];
    qsort(claims, count, sizeof *claims, by_weight);
    lb_matching_edge *edges = lb_calloc(count + 1, sizeof *edges);
    for (size_t i = 0; i < count; i++)
        edges[i] = (lb_matching_edge){claims[i].pair->hosts, claims[i].pair->bytes, false};
    lb_match(edges, count, free_ports, hosts,
             state->resources->budget - state->chosen.circuit_count);
    bool is_short = false;
    for (size_t i = 0; i < count; i++) {
        claims[i].pair->connected =
            edges[i].is_matched &&
            lb_has_wavelength(state->resources, &state->chosen, edges[i].hosts);
        is_short |= edges[i].is_matched && !claims[i].pair->connected;
        if (claims[i].pair->connected)
            give(state, claims[i].leaves, edges[i].hosts);
    }
    free(edges);
    free(free_ports);
    return is_short;
}

static void grant(allocation *state, claim *claims, size_t count)
{
    while (match(state, claims, count)) {
        size_t open = 0;
        for (size_t i = 0; i < count; i++)
            if (!claims[i].pair->connected &&
                lb_has_wavelength(state->resources, &state->chosen, claims[i].pair->hosts))
                claims[open++] = claims[i];
        count = open;
    }
}

/* The claims that must wait for the others are listed from the end. */
static void connect_partners(allocation *state, group *groups, size_t group_count,
                             size_t pair_count)
{
    claim *claims = lb_calloc(pair_count + 1, sizeof *claims);
    size_t first = 0;
    size_t last = pair_count;
    for (group *leaves = groups; leaves < groups + group_count; leaves++)
        for (partners *pair = leaves->first; pair < leaves->end; pair++)
            claims[state->rule == LEAVES_LAST && !crosses(pair) ? --last : first++] =
                (claim){pair, leaves};
    grant(state, claims, first);
    grant(state, claims + first, pair_count - first);
    free(claims);
}

static lb_splits allocate(const lb_plan_resources *resources, const lb_demand *demand,
                          allocation_rule rule)
{
    bool by_bytes = rule != ROUND_ROBIN;
    size_t hosts = resources->topology->host_count;
    allocation state = {.resources = resources,
                        .rule = rule,
                        .by_bytes = by_bytes,
                        .used = lb_calloc(hosts, sizeof(uint32_t)),
                        .leaf_given = lb_calloc(hosts, sizeof(uint32_t)),
                        .traffic = lb_calloc(hosts, sizeof(double))};
    partners *all = lb_calloc(demand->count + 1, sizeof *all);
    size_t pairs = list_partners(&state, demand, all);
    group *groups = lb_calloc(pairs + 1, sizeof *groups);
    size_t count = list_groups(all, pairs, by_bytes, groups);
    if (rule >= PARTNERS_FIRST)
        connect_partners(&state, groups, count, pairs);
    while (state.chosen.circuit_count < resources->budget && allocate_one(&state, groups, count))
        continue;
    free(groups);
    free(all);
    free(state.used);
    free(state.leaf_given);
    free(state.traffic);
    return state.chosen;
}

lb_splits lb_choose_round_robin(const lb_plan_resources *resources, const lb_demand *demand)
{
    lb_splits chosen = allocate(resources, demand, ROUND_ROBIN);
    chosen.shortest_paths = true;
    return chosen;
}

lb_splits lb_choose_in_proportion(const lb_plan_resources *resources, const lb_demand *demand)
{
    return allocate(resources, demand, IN_PROPORTION);
}

lb_splits lb_choose_partners_first(const lb_plan_resources *resources, const lb_demand *demand)
{
    return allocate(resources, demand, PARTNERS_FIRST);
}

lb_splits lb_choose_leaves_last(const lb_plan_resources *resources, const lb_demand *demand)
{
    return allocate(resources, demand, LEAVES_LAST);
}

lb_splits lb_choose_any_partners(const lb_plan_resources *resources, const lb_demand *demand)
{
    return allocate(resources, demand, ANY_PARTNERS);
}
