#include "controller/planner/metrics.h"

#include <stdlib.h>
#include <sys/param.h>

#include "common/memory.h"
#include "controller/planner/attach/planning.h"
#include "controller/planner/job_layout.h"
#include "controller/planner/path_loads.h"
#include "controller/planner/prediction.h"

static const lb_record_type summary_type = LB_RECORD_TYPE(
    lb_distance_summary, LB_FIELD(lb_distance_summary, mean), LB_FIELD(lb_distance_summary, max));

static const lb_record_type distances_type =
    LB_RECORD_TYPE(lb_plan_distances, LB_FIELD(lb_plan_distances, partners, .type = &summary_type),
                   LB_FIELD(lb_plan_distances, all, .type = &summary_type));

const lb_record_type lb_plan_metrics_type = LB_RECORD_TYPE(
    lb_plan_metrics, LB_FIELD(lb_plan_metrics, partners_per_rank),
    LB_FIELD(lb_plan_metrics, switch_pairs),
    LB_FIELD(lb_plan_metrics, distance, .type = &distances_type),
    LB_FIELD(lb_plan_metrics, bottleneck_seconds), LB_FIELD(lb_plan_metrics, phased_seconds),
    LB_FIELD(lb_plan_metrics, estimated_seconds));

typedef struct {
    const lb_topology *topology;
    const lb_plan *plan;
    lb_layout layout;
    lb_paths *paths; /* NULL if messages follow shares */
    lb_crossings crossings;
    const lb_fabric *fabric; /* in place of those two, where circuits end at switches */
    double fastest;          /* the rate of the links whose length is 1 */
} measurement;

/* A weighted mean and a maximum. A negative weight takes back a sample. For the maximum that works
 * only among the first few distinct values, which are therefore kept with their weights. */
typedef struct {
    double sum, weight;
    struct {
        double value, weight;
    } first[LB_MAX_TREE_LEVELS + 4];
    size_t count;
    double max; /* of the values that did not fit */
} average;

static void add_sample(average *all, double value, double weight)
{
    all->sum += value * weight;
    all->weight += weight;
    size_t place = 0;
    while (place < all->count && all->first[place].value != value)
        place++;
    if (place == LB_COUNT(all->first)) {
        all->max = weight > 0 ? MAX(all->max, value) : all->max;
        return;
    }
    all->count = MAX(all->count, place + 1);
    all->first[place].value = value;
    all->first[place].weight += weight;
}

static lb_distance_summary summary_of(average all)
{
    for (size_t i = 0; i < all.count; i++)
        all.max = all.first[i].weight > 1e-9 ? MAX(all.max, all.first[i].value) : all.max;
    return (lb_distance_summary){all.weight > 0 ? all.sum / all.weight : 0, all.max};
}

static double length_of(const measurement *of, const lb_link_parameters *parameters)
{
    return parameters->rate == LB_RATE_UNLIMITED ? 0 : of->fastest / (double)parameters->rate;
}

/* Of links from one host to the next. Each switch is a hop, as long as its link towards the nearer
 * host. One in the middle is as long as the longer of its two links. */
static double stretch_distance(const measurement *of, const uint32_t *links, size_t count)
{
    double in = length_of(of, lb_directed_link_parameters(of->topology, links[0]));
    double distance = count == 1 ? in : 0;
    for (size_t i = 1; i < count; i++) {
        double out = length_of(of, lb_directed_link_parameters(of->topology, links[i]));
        distance += 2 * i + 1 < count ? in : 2 * i > count + 1 ? out : MAX(in, out);
        in = out;
    }
    return distance;
}

static double route_distance(const measurement *of, uint32_t from, uint32_t to)
{
    lb_packet_route route = lb_topology_route(of->topology, from, to);
    double distance = 0;
    for (size_t first = 0, end = 1; end <= route.count; end++) {
        uint32_t node =
            lb_directed_link_source(of->topology, route.directed_links[end - 1] ^ 1)->node;
        if (node < of->topology->host_count) {
            distance += stretch_distance(of, route.directed_links + first, end - first);
            first = end;
        }
    }
    return distance;
}

/* As Takizawa, Endo and Matsuoka count, into the highest switch and out again is one link. */
static double tree_distance(const measurement *of, uint32_t from, uint32_t to)
{
    if (!of->topology->is_tree)
        return route_distance(of, from, to);
    const lb_node *nodes = of->topology->nodes;
    double distance = 0;
    for (; from != to; from = nodes[from].parent, to = nodes[to].parent)
        distance += length_of(of, &of->topology->links[from].parameters) *
                    (nodes[from].parent == nodes[to].parent ? 1 : 2);
    return distance;
}

/* Of a shortest path of that size. Only in a tree are all hops inside leaves equally long. */
static double path_distance(const measurement *of, uint32_t from, uint32_t to, lb_path_size size)
{
    double distance = size.circuits * length_of(of, &of->topology->optical.parameters);
    if (of->topology->is_tree)
        return distance +
               size.tree_hops * length_of(of, lb_topology_host_parameters(of->topology, from));
    for (uint32_t at = from; at != to;) {
        lb_path_hop hop = {to, LB_TREE_HOP, LB_TREE_HOP};
        lb_paths_next(of->paths, at, to, at, to, &hop);
        distance += hop.local_port == LB_TREE_HOP ? tree_distance(of, at, hop.host) : 0;
        at = hop.host;
    }
    return distance;
}

/* A circuit is one hop, and so is each other link of a route that has one. */
static double switched_distance(const measurement *of, uint32_t from, uint32_t to)
{
    lb_packet_route route;
    if (!lb_fabric_route(of->fabric, from, to, &route))
        return tree_distance(of, from, to);
    double distance = 0;
    for (size_t i = 0; i < route.count; i++) {
        uint32_t link = route.directed_links[i];
        distance += length_of(of, lb_directed_link_parameters(of->topology, link)) /
                    (of->topology->links[link / 2].kind == LB_LINK_OPTICAL ? 2 : 1);
    }
    return distance;
}

/* Adds the distance of each path of large messages, with its share of the weight. */
static void count_distance(const measurement *of, uint32_t from, uint32_t to, double weight,
                           average *all)
{
    if (of->fabric) {
        add_sample(all, switched_distance(of, from, to), weight);
        return;
    }
    lb_path_size size;
    if (of->paths && lb_paths_size(of->paths, from, to, &size)) {
        add_sample(all, path_distance(of, from, to, size), weight);
        return;
    }
    const lb_share *shares = NULL;
    size_t count = of->paths ? 0 : lb_splits_shares(&of->plan->splits, from, to, &shares);
    double rest = 1;
    for (size_t i = 0; i < count; i++) {
        const lb_crossing *crossing = lb_crossing_from(&of->crossings, shares[i].relay, to);
        double distance = tree_distance(of, from, crossing->entry) +
                          tree_distance(of, crossing->exit, to) +
                          length_of(of, &of->topology->optical.parameters);
        add_sample(all, distance, weight * shares[i].share);
        rest -= shares[i].share;
    }
    add_sample(all, tree_distance(of, from, to), weight * rest);
}

/* Hosts that are equally far from any other host: one that has a circuit, or the rest of a leaf. */
typedef struct {
    uint32_t host;
    double ranks, squares; /* the sum of each host's ranks, and of their squares */
} host_class;

static size_t list_classes(const measurement *of, const double *ranks, host_class *classes)
{
    const lb_topology *topology = of->topology;
    bool *special = lb_calloc(topology->host_count, sizeof *special);
    for (size_t i = 0; i < of->crossings.count && of->paths; i++)
        special[of->crossings.all[i].entry] = true;
    size_t count = 0;
    host_class *rest = NULL;
    for (uint32_t host = 0; host < topology->host_count; host++) {
        if (ranks[host] == 0)
            continue;
        bool joins = !special[host] && rest &&
                     lb_topology_leaf(topology, rest->host) == lb_topology_leaf(topology, host);
        host_class *own = joins ? rest : &classes[count++];
        *own = (host_class){joins ? own->host : host, own->ranks + ranks[host],
                            own->squares + ranks[host] * ranks[host]};
        rest = special[host] ? rest : own;
    }
    free(special);
    return count;
}

/* A plan with shares differs from the tree only in the pairs that have shares. */
static average distance_with_shares(const measurement *of, const double *ranks, average on_tree)
{
    const lb_splits *splits = &of->plan->splits;
    for (size_t i = 0; i < splits->share_count; i++) {
        const lb_share *each = &splits->shares[i];
        if (i > 0 && each[-1].from == each->from && each[-1].to == each->to)
            continue;
        double weight = ranks[each->from] * ranks[each->to];
        add_sample(&on_tree, tree_distance(of, each->from, each->to), -weight);
        count_distance(of, each->from, each->to, weight, &on_tree);
    }
    return on_tree;
}

/* A tree may be too large to go through all pairs of hosts. */
static average distance_by_classes(const measurement *of, const double *ranks)
{
    host_class *classes = lb_calloc(of->topology->host_count, sizeof *classes);
    size_t count = list_classes(of, ranks, classes);
    average all = {0};
    for (const host_class *to = classes; to < classes + count; to++) {
        add_sample(&all, 0, to->squares - to->ranks);
        add_sample(&all, length_of(of, lb_topology_host_parameters(of->topology, to->host)),
                   to->ranks * to->ranks - to->squares);
        for (const host_class *from = classes; from < classes + count; from++) {
            if (from != to && of->paths)
                count_distance(of, from->host, to->host, from->ranks * to->ranks, &all);
            else if (from != to)
                add_sample(&all, tree_distance(of, from->host, to->host), from->ranks * to->ranks);
        }
    }
    all = distance_with_shares(of, ranks, all);
    free(classes);
    return all;
}

static average distance_by_pairs(const measurement *of, const double *ranks)
{
    average all = {0};
    for (uint32_t from = 0; from < of->topology->host_count; from++)
        for (uint32_t to = 0; to < of->topology->host_count && ranks[from] > 0; to++)
            if (ranks[to] > 0)
                count_distance(of, from, to, ranks[from] * (ranks[to] - (from == to)), &all);
    return all;
}

static average distance_to_all(const measurement *of)
{
    double *ranks = lb_calloc(of->topology->host_count, sizeof *ranks);
    for (uint32_t rank = 0; rank < of->plan->ranks; rank++)
        ranks[of->plan->hosts[rank]]++;
    average all =
        (of->topology->is_tree && !of->fabric ? distance_by_classes : distance_by_pairs)(of, ranks);
    free(ranks);
    return all;
}

/* A demand between ranks, whose `bytes` count messages. */
static lb_demand partners_of(const lb_traffic *traffic, uint64_t threshold)
{
    lb_demand partners = {0};
    for (const lb_traffic_row *row = traffic->rows; row < traffic->rows + traffic->count; row++)
        if (row->size >= threshold && row->src != row->dst && row->count > 0)
            lb_demand_add(
                &partners,
                (lb_transfer){.from = row->src, .to = row->dst, .bytes = (double)row->count});
    lb_demand_merge(&partners);
    return partners;
}

static json_t *switch_pairs(const measurement *of, const lb_demand *partners)
{
    size_t leaves = lb_topology_leaf_count(of->topology);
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

lb_plan_metrics lb_plan_measure(const lb_topology *topology, const lb_traffic *traffic,
                                const lb_plan *plan)
{
    measurement of = {.topology = topology,
                      .plan = plan,
                      .layout = lb_layout_of(topology, plan->hosts, plan->ranks)};
    lb_fabric fabric = {0};
    if (lb_circuits_are_switched(topology)) {
        fabric = lb_fabric_of_splits(topology, &plan->splits);
        of.fabric = &fabric;
    } else {
        of.crossings = lb_crossings_of(topology, plan->splits.circuits, plan->splits.circuit_count);
    }
    if (plan->splits.shortest_paths && !of.fabric)
        of.paths = lb_paths_of_splits(topology, &plan->splits, of.layout.has);
    lb_demand demand = lb_demand_of(topology, lb_method_rule(topology, plan->method), traffic,
                                    plan->hosts, of.layout.has);
    lb_loads loads = of.fabric  ? lb_switched_loads(of.fabric, &demand)
                     : of.paths ? lb_path_loads_over(topology, &demand, of.paths)
                                : lb_loads_of(topology, &demand, &plan->splits);
    lb_demand_clear(&demand);
    of.fastest = (double)topology->optical.parameters.rate;
    for (uint32_t i = 0; i < 2 * topology->packet_link_count; i++)
        of.fastest = MAX(of.fastest, (double)lb_directed_link_parameters(topology, i)->rate);
    lb_demand partners = partners_of(traffic, topology->optical.threshold);
    average near = {0};
    for (size_t i = 0; i < partners.count; i++) {
        const lb_transfer *each = &partners.transfers[i];
        count_distance(&of, plan->hosts[each->from], plan->hosts[each->to], each->bytes, &near);
    }
    lb_plan_metrics metrics = {.partners_per_rank = (double)partners.count / plan->ranks,
                               .switch_pairs = switch_pairs(&of, &partners),
                               .distance = {summary_of(near), summary_of(distance_to_all(&of))},
                               .bottleneck_seconds = lb_loads_overall(&loads),
                               .phased_seconds = lb_loads_phased(&loads),
                               .estimated_seconds = lb_predict_seconds(
                                   topology, traffic, plan, of.paths, of.fabric, &loads)};
    lb_loads_clear(&loads);
    lb_demand_clear(&partners);
    lb_paths_free(of.paths);
    lb_fabric_clear(&fabric);
    lb_layout_clear(&of.layout);
    free(of.crossings.all);
    return metrics;
}
