#include "controller/planner/metrics.h"

#include <stdlib.h>
#include <sys/param.h>

#include "common/memory.h"
#include "controller/planner/job_layout.h"
#include "controller/planner/path_loads.h"

typedef struct {
    const lb_topology *topology;
    const lb_plan *plan;
    lb_layout layout;
    lb_paths *paths; /* NULL if messages follow shares */
    lb_crossings crossings;
    double fastest; /* rate, whose links have the length 1 */
} survey;

/* A negative weight takes back what was counted, as long as there are few different values. */
typedef struct {
    double sum, weight;
    struct {
        double value, weight;
    } first[LB_MAX_TREE_LEVELS + 4];
    size_t count;
    double most; /* of the values after those */
} average;

static void count_in(average *all, double value, double weight)
{
    all->sum += value * weight;
    all->weight += weight;
    size_t place = 0;
    while (place < all->count && all->first[place].value != value)
        place++;
    if (place == LB_COUNT(all->first)) {
        all->most = weight > 0 ? MAX(all->most, value) : all->most;
        return;
    }
    all->count = MAX(all->count, place + 1);
    all->first[place].value = value;
    all->first[place].weight += weight;
}

static json_t *average_json(average all)
{
    for (size_t i = 0; i < all.count; i++)
        all.most = all.first[i].weight > 1e-9 ? MAX(all.most, all.first[i].value) : all.most;
    return json_pack("{sf sf}", "mean", all.weight > 0 ? all.sum / all.weight : 0, "max", all.most);
}

static double length_of(const survey *of, const lb_link_parameters *wire)
{
    return wire->rate == LB_RATE_UNLIMITED ? 0 : of->fastest / (double)wire->rate;
}

/* As in the paper, the way into the highest switch and out again counts as one link. */
static double tree_distance(const survey *of, uint32_t from, uint32_t to)
{
    const lb_node *nodes = of->topology->nodes;
    double distance = 0;
    for (; from != to; from = nodes[from].parent, to = nodes[to].parent)
        distance += length_of(of, &of->topology->links[from].wire) *
                    (nodes[from].parent == nodes[to].parent ? 1 : 2);
    return distance;
}

static double distance_of(const survey *of, lb_path_size size)
{
    return size.tree_hops * length_of(of, &of->topology->links[0].wire) +
           size.circuits * length_of(of, &of->topology->optical.wire);
}

/* Of large messages from host to host, each way with its share of the weight. */
static void count_distance(const survey *of, uint32_t from, uint32_t to, double weight,
                           average *all)
{
    lb_path_size size;
    if (of->paths && lb_paths_size(of->paths, from, to, &size)) {
        count_in(all, distance_of(of, size), weight);
        return;
    }
    const lb_share *shares = NULL;
    size_t count = of->paths ? 0 : lb_splits_shares(&of->plan->steering, from, to, &shares);
    double rest = 1;
    for (size_t i = 0; i < count; i++) {
        const lb_crossing *crossing = lb_crossing_from(&of->crossings, shares[i].relay, to);
        size = (lb_path_size){(crossing->entry != from) + (crossing->exit != to), 1};
        count_in(all, distance_of(of, size), weight * shares[i].share);
        rest -= shares[i].share;
    }
    count_in(all, tree_distance(of, from, to), weight * rest);
}

/* Hosts that are all as far from any other: one with a circuit, or the rest of a leaf. */
typedef struct {
    uint32_t host;
    double ranks, squares; /* the sum of each host's ranks, and of their squares */
} kind;

static size_t list_kinds(const survey *of, const double *ranks, kind *kinds)
{
    const lb_topology *topology = of->topology;
    bool *special = lb_calloc(topology->host_count, sizeof *special);
    for (size_t i = 0; i < of->crossings.count && of->paths; i++)
        special[of->crossings.all[i].entry] = true;
    size_t count = 0;
    kind *rest = NULL;
    for (uint32_t host = 0; host < topology->host_count; host++) {
        if (ranks[host] == 0)
            continue;
        bool joins = !special[host] && rest &&
                     lb_topology_leaf(topology, rest->host) == lb_topology_leaf(topology, host);
        kind *own = joins ? rest : &kinds[count++];
        *own = (kind){joins ? own->host : host, own->ranks + ranks[host],
                      own->squares + ranks[host] * ranks[host]};
        rest = special[host] ? rest : own;
    }
    free(special);
    return count;
}

/* A steered plan differs from the tree only in the pairs that have shares. */
static average steered_distance(const survey *of, const double *ranks, average on_tree)
{
    const lb_splits *steering = &of->plan->steering;
    for (size_t i = 0; i < steering->share_count; i++) {
        const lb_share *each = &steering->shares[i];
        if (i > 0 && each[-1].from == each->from && each[-1].to == each->to)
            continue;
        double weight = ranks[each->from] * ranks[each->to];
        count_in(&on_tree, tree_distance(of, each->from, each->to), -weight);
        count_distance(of, each->from, each->to, weight, &on_tree);
    }
    return on_tree;
}

static average distance_to_all(const survey *of)
{
    double *ranks = lb_calloc(of->topology->host_count, sizeof *ranks);
    kind *kinds = lb_calloc(of->topology->host_count, sizeof *kinds);
    for (uint32_t rank = 0; rank < of->plan->ranks; rank++)
        ranks[of->plan->hosts[rank]]++;
    size_t count = list_kinds(of, ranks, kinds);
    average all = {0};
    for (const kind *to = kinds; to < kinds + count; to++) {
        count_in(&all, 0, to->squares - to->ranks);
        count_in(&all, distance_of(of, (lb_path_size){1, 0}), to->ranks * to->ranks - to->squares);
        for (const kind *from = kinds; from < kinds + count; from++) {
            if (from != to && of->paths)
                count_distance(of, from->host, to->host, from->ranks * to->ranks, &all);
            else if (from != to)
                count_in(&all, tree_distance(of, from->host, to->host), from->ranks * to->ranks);
        }
    }
    all = steered_distance(of, ranks, all);
    free(kinds);
    free(ranks);
    return all;
}

/* Between ranks, with the number of messages for bytes. */
static lb_demand partners_of(const lb_traffic *traffic, uint64_t threshold)
{
    lb_demand partners = {0};
    for (const lb_messages *row = traffic->rows; row < traffic->rows + traffic->count; row++)
        if (row->size >= threshold && row->src != row->dst && row->count > 0)
            lb_demand_add(
                &partners,
                (lb_transfer){.from = row->src, .to = row->dst, .bytes = (double)row->count});
    lb_demand_tidy(&partners);
    return partners;
}

static json_t *switch_pairs(const survey *of, const lb_demand *partners)
{
    size_t leaves = lb_topology_leaf(of->topology, of->topology->host_count - 1) + 1;
    json_t *zero = json_integer(0);
    json_t *table = json_array();
    for (size_t i = 0; i < leaves * leaves; i++) {
        if (i % leaves == 0)
            json_array_append_new(table, json_array());
        json_array_append(json_array_get(table, i / leaves), zero);
    }
    for (size_t i = 0; i < partners->count; i++) {
        uint32_t from =
            lb_topology_leaf(of->topology, of->plan->hosts[partners->transfers[i].from]);
        uint32_t to = lb_topology_leaf(of->topology, of->plan->hosts[partners->transfers[i].to]);
        json_t *row = json_array_get(table, from);
        if (from != to)
            json_array_set_new(row, to,
                               json_integer(json_integer_value(json_array_get(row, to)) + 1));
    }
    json_decref(zero);
    return table;
}

json_t *lb_plan_metrics(const lb_topology *topology, const lb_traffic *traffic, const lb_plan *plan)
{
    survey of = {.topology = topology,
                 .plan = plan,
                 .layout = lb_layout_of(topology, plan->hosts, plan->ranks),
                 .crossings = lb_crossings_of(topology, plan->steering.circuits,
                                              plan->steering.circuit_count)};
    if (plan->steering.shortest_paths)
        of.paths = lb_paths_of_splits(topology, &plan->steering, of.layout.has);
    lb_demand demand = lb_demand_of(topology, traffic, plan->hosts, of.layout.has);
    lb_loads loads = of.paths ? lb_path_loads_over(topology, &demand, of.paths)
                              : lb_loads_of(topology, &demand, &plan->steering);
    lb_demand_clear(&demand);
    for (size_t i = 0; i < topology->routing.first_link; i++)
        of.fastest = MAX(of.fastest, (double)topology->links[i].wire.rate);
    lb_demand partners = partners_of(traffic, topology->optical.threshold);
    average near = {0};
    for (size_t i = 0; i < partners.count; i++) {
        const lb_transfer *each = &partners.transfers[i];
        count_distance(&of, plan->hosts[each->from], plan->hosts[each->to], each->bytes, &near);
    }
    json_t *figures = json_pack(
        "{sf so s{so so} sf sf}", "partners_per_rank", (double)partners.count / plan->ranks,
        "switch_pairs", switch_pairs(&of, &partners), "distance", "partners", average_json(near),
        "all", average_json(distance_to_all(&of)), "bottleneck_seconds", lb_loads_overall(&loads),
        "phased_seconds", lb_loads_phased(&loads));
    lb_loads_clear(&loads);
    lb_demand_clear(&partners);
    lb_paths_free(of.paths);
    lb_layout_clear(&of.layout);
    free(of.crossings.all);
    return figures;
}
