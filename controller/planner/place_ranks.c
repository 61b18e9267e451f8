#include "controller/planner/place_ranks.h"

#include <metis.h>
#include <stdlib.h>
#include <sys/param.h>

#include "common/memory.h"
#include "controller/planner/demand.h"

#define TOTAL_WEIGHT 5e8 /* METIS adds them up in 32 bits */

typedef struct {
    idx_t ranks;
    idx_t *first; /* by rank, and one more: where its edges begin */
    idx_t *partners, *weights;
} graph;

uint32_t *lb_place_in_order(const lb_topology *topology, uint32_t ranks)
{
    uint32_t *hosts = lb_calloc(ranks, sizeof *hosts);
    for (uint32_t rank = 0; rank < ranks; rank++)
        hosts[rank] = rank / topology->slots;
    return hosts;
}

static graph graph_of(const lb_traffic *traffic, uint64_t threshold)
{
    lb_demand edges = {0};
    double total = 1;
    for (const lb_traffic_row *row = traffic->rows; row < traffic->rows + traffic->count; row++) {
        double bytes = (double)row->size * (double)row->count;
        if (row->size < threshold || row->src == row->dst || row->count == 0)
            continue;
        lb_demand_add(&edges, (lb_transfer){.from = row->src, .to = row->dst, .bytes = bytes});
        lb_demand_add(&edges, (lb_transfer){.from = row->dst, .to = row->src, .bytes = bytes});
        total += 2 * bytes;
    }
    lb_demand_merge(&edges);
    graph made = {(idx_t)traffic->ranks, lb_calloc(traffic->ranks + 1, sizeof(idx_t)),
                  lb_calloc(edges.count + 1, sizeof(idx_t)),
                  lb_calloc(edges.count + 1, sizeof(idx_t))};
    for (size_t i = 0; i < edges.count; i++) {
        made.first[edges.transfers[i].from + 1]++;
        made.partners[i] = (idx_t)edges.transfers[i].to;
        made.weights[i] = 1 + (idx_t)(edges.transfers[i].bytes / total * TOTAL_WEIGHT);
    }
    for (idx_t rank = 0; rank < made.ranks; rank++)
        made.first[rank + 1] += made.first[rank];
    lb_demand_clear(&edges);
    return made;
}

static long long weight_to_leaf(const graph *ranks, const idx_t *leaf_of, idx_t rank, idx_t leaf)
{
    long long weight = 0;
    for (idx_t edge = ranks->first[rank]; edge < ranks->first[rank + 1]; edge++)
        weight += leaf_of[ranks->partners[edge]] == leaf ? ranks->weights[edge] : 0;
    return weight;
}

static long long uncut_weight(const graph *ranks, const idx_t *leaf_of)
{
    long long weight = 0;
    for (idx_t rank = 0; rank < ranks->ranks; rank++)
        weight += weight_to_leaf(ranks, leaf_of, rank, leaf_of[rank]);
    return weight;
}

/* METIS balances only roughly. Makes the cheapest move from a full leaf to one with room. */
static void move_one_rank(const graph *ranks, idx_t *leaf_of, idx_t *room, idx_t leaves, idx_t full)
{
    idx_t roomy = 0;
    while (roomy + 1 < leaves && room[roomy] <= 0)
        roomy++;
    idx_t mover = 0;
    idx_t target = roomy;
    long long best = LLONG_MIN;
    for (idx_t rank = 0; rank < ranks->ranks; rank++) {
        for (idx_t edge = ranks->first[rank] - 1;
             leaf_of[rank] == full && edge < ranks->first[rank + 1]; edge++) {
            idx_t leaf = edge < ranks->first[rank] ? roomy : leaf_of[ranks->partners[edge]];
            long long gain = room[leaf] > 0 ? weight_to_leaf(ranks, leaf_of, rank, leaf) -
                                                  weight_to_leaf(ranks, leaf_of, rank, full)
                                            : LLONG_MIN;
            mover = gain > best ? rank : mover;
            target = gain > best ? leaf : target;
            best = MAX(best, gain);
        }
    }
    leaf_of[mover] = target;
    room[full]++;
    room[target]--;
}

static uint32_t capacity_of(const lb_topology *topology, idx_t leaf)
{
    return topology->leaves[leaf].host_count * topology->slots;
}

/* Each leaf's share of the ranks, or NULL if all are equal. */
static real_t *shares_of(const lb_topology *topology, idx_t leaves)
{
    uint32_t total = 0;
    bool are_equal = true;
    for (idx_t leaf = 0; leaf < leaves; leaf++) {
        total += capacity_of(topology, leaf);
        are_equal &= capacity_of(topology, leaf) == capacity_of(topology, 0);
    }
    real_t *shares = are_equal ? NULL : lb_calloc((size_t)leaves, sizeof *shares);
    for (idx_t leaf = 0; leaf < leaves && shares; leaf++)
        shares[leaf] = (real_t)capacity_of(topology, leaf) / (real_t)total;
    return shares;
}

/* Leaves `leaf_of` a partition that fits, whatever METIS has made of it. */
static void partition(const lb_topology *topology, graph *ranks, idx_t leaves, idx_t *leaf_of)
{
    real_t *shares = shares_of(topology, leaves);
    idx_t options[METIS_NOPTIONS];
    METIS_SetDefaultOptions(options);
    options[METIS_OPTION_SEED] = 1;
    options[METIS_OPTION_NCUTS] = 4;
    METIS_PartGraphRecursive(&ranks->ranks, &(idx_t){1}, ranks->first, ranks->partners, NULL, NULL,
                             ranks->weights, &leaves, shares, NULL, options, &(idx_t){0}, leaf_of);
    free(shares);
    idx_t *room = lb_calloc((size_t)leaves, sizeof *room);
    for (idx_t leaf = 0; leaf < leaves; leaf++)
        room[leaf] = (idx_t)capacity_of(topology, leaf);
    for (idx_t rank = 0; rank < ranks->ranks; rank++)
        room[leaf_of[rank]]--;
    for (idx_t leaf = 0; leaf < leaves; leaf++)
        while (room[leaf] < 0)
            move_one_rank(ranks, leaf_of, room, leaves, leaf);
    free(room);
}

uint32_t *lb_place_by_traffic(const lb_topology *topology, const lb_traffic *traffic)
{
    uint32_t *hosts = lb_place_in_order(topology, traffic->ranks);
    idx_t leaves = 0; /* the first so many are used */
    uint32_t capacity = 0;
    while (capacity < traffic->ranks)
        capacity += capacity_of(topology, leaves++);
    if (leaves < 2 || capacity == (uint32_t)leaves)
        return hosts;
    graph ranks = graph_of(traffic, topology->optical.threshold);
    idx_t *leaf_of = lb_calloc(traffic->ranks, sizeof *leaf_of);
    uint32_t *filled = lb_calloc((size_t)leaves, sizeof *filled);
    for (uint32_t rank = 0; rank < traffic->ranks; rank++)
        leaf_of[rank] = (idx_t)lb_topology_leaf(topology, hosts[rank]);
    long long in_order = uncut_weight(&ranks, leaf_of);
    partition(topology, &ranks, leaves, leaf_of);
    bool better = uncut_weight(&ranks, leaf_of) > in_order;
    for (uint32_t rank = 0; rank < traffic->ranks && better; rank++)
        hosts[rank] =
            topology->leaves[leaf_of[rank]].hosts[filled[leaf_of[rank]]++ / topology->slots];
    free(filled);
    free(leaf_of);
    free(ranks.first);
    free(ranks.partners);
    free(ranks.weights);
    return hosts;
}
