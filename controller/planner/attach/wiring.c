#include "controller/planner/attach/wiring.h"

#include <stdlib.h>
#include <sys/param.h>

#include "common/memory.h"
#include "controller/planner/sorting.h"
#include "topologies/model/attachment.h"

#define STICKINESS 1.25 /* multiplies the bytes of a pair that has a circuit already */

lb_wiring lb_wiring_begin(const lb_plan_resources *resources)
{
    size_t nodes = resources->topology->node_count;
    lb_wiring wiring = {resources, lb_calloc(nodes, sizeof(uint32_t)), {.shortest_paths = true}};
    for (uint32_t node = 0; node < nodes; node++)
        wiring.free_ports[node] = lb_ports_of(resources, node);
    return wiring;
}

lb_splits lb_wiring_end(lb_wiring *wiring)
{
    free(wiring->free_ports);
    return wiring->chosen;
}

bool lb_wiring_add(lb_wiring *wiring, lb_host_pair circuit)
{
    const lb_plan_resources *resources = wiring->resources;
    if (wiring->chosen.circuit_count >= resources->budget || !wiring->free_ports[circuit.a] ||
        !wiring->free_ports[circuit.b] || !lb_has_wavelength(resources, &wiring->chosen, circuit) ||
        (!lb_circuit_may_repeat(resources->topology, circuit) &&
         lb_splits_has(&wiring->chosen, circuit)))
        return false;
    wiring->free_ports[circuit.a]--;
    wiring->free_ports[circuit.b]--;
    lb_splits_add_circuit(&wiring->chosen, circuit);
    return true;
}

static int by_nodes(const lb_matching_edge *a, const lb_matching_edge *b)
{
    return lb_compare_keys((uint64_t[]){a->hosts.a, a->hosts.b},
                           (uint64_t[]){b->hosts.a, b->hosts.b}, 2);
}

static int by_weight(const void *one, const void *other)
{
    const lb_matching_edge *a = one;
    const lb_matching_edge *b = other;
    return a->weight == b->weight ? by_nodes(a, b) : a->weight > b->weight ? -1 : 1;
}

lb_edges lb_edges_of(const lb_plan_resources *resources, const lb_demand *demand,
                     const uint32_t *nodes)
{
    lb_demand sums = {0};
    for (const lb_transfer *each = demand->transfers; each < demand->transfers + demand->count;
         each++) {
        uint32_t a = nodes ? nodes[each->from] : each->from;
        uint32_t b = nodes ? nodes[each->to] : each->to;
        if (each->eligibility == LB_ANY_ROUTE && each->bytes > 0 && a != b &&
            MAX(a, b) != LB_NO_NODE)
            lb_demand_add(&sums, (lb_transfer){MIN(a, b), MAX(a, b), .bytes = each->bytes});
    }
    lb_demand_merge(&sums);
    lb_edges edges = {lb_calloc(sums.count + 1, sizeof(lb_matching_edge)), sums.count};
    for (size_t i = 0; i < sums.count; i++) {
        lb_host_pair pair = {sums.transfers[i].from, sums.transfers[i].to};
        bool exists = resources->present && lb_splits_has(resources->present, pair);
        edges.all[i] =
            (lb_matching_edge){pair, sums.transfers[i].bytes * (exists ? STICKINESS : 1), false};
    }
    qsort(edges.all, edges.count, sizeof *edges.all, by_weight);
    lb_demand_clear(&sums);
    return edges;
}

void lb_wiring_match(lb_wiring *wiring, const lb_edges *edges)
{
    const lb_plan_resources *resources = wiring->resources;
    uint32_t nodes = (uint32_t)resources->topology->node_count;
    lb_matching_edge *open = lb_calloc(edges->count + 1, sizeof *open);
    uint32_t *ports = lb_calloc(nodes, sizeof *ports);
    size_t count = 0;
    for (uint32_t node = 0; node < nodes; node++)
        ports[node] = wiring->free_ports[node];
    for (const lb_matching_edge *each = edges->all; each < edges->all + edges->count; each++)
        if (ports[each->hosts.a] && ports[each->hosts.b] &&
            !lb_splits_has(&wiring->chosen, each->hosts))
            open[count++] = *each;
    lb_match(open, count, ports, nodes, resources->budget - wiring->chosen.circuit_count);
    for (size_t i = 0; i < count; i++)
        if (open[i].is_matched)
            lb_wiring_add(wiring, open[i].hosts);
    free(ports);
    free(open);
}

typedef struct {
    const lb_matching_edge *edge;
    double weight; /* 0 once it can take no more */
    uint32_t given;
} claim;

/* D'Hondt's rule. Among equals, the nodes with more free ports come first, so that few ports reach
 * all nodes. */
static bool comes_before(const lb_wiring *wiring, const claim *one, const claim *other)
{
    double claims[] = {one->weight * (other->given + 1), other->weight * (one->given + 1)};
    const uint32_t *ports = wiring->free_ports;
    uint32_t spare[] = {ports[one->edge->hosts.a] + ports[one->edge->hosts.b],
                        ports[other->edge->hosts.a] + ports[other->edge->hosts.b]};
    if (claims[0] != claims[1])
        return claims[0] > claims[1];
    return spare[0] != spare[1] ? spare[0] > spare[1] : by_nodes(one->edge, other->edge) < 0;
}

static bool give_one(lb_wiring *wiring, claim *claims, size_t count, uint32_t most)
{
    claim *best = NULL;
    for (claim *each = claims; each < claims + count; each++)
        if (each->weight > 0 && each->given < most && wiring->free_ports[each->edge->hosts.a] &&
            wiring->free_ports[each->edge->hosts.b] && (!best || comes_before(wiring, each, best)))
            best = each;
    if (best && lb_wiring_add(wiring, best->edge->hosts))
        best->given++;
    else if (best)
        best->weight = 0;
    return best;
}

void lb_wiring_share_out(lb_wiring *wiring, const lb_edges *edges, bool by_bytes, uint32_t most)
{
    claim *claims = lb_calloc(edges->count + 1, sizeof *claims);
    for (size_t i = 0; i < edges->count; i++)
        claims[i] = (claim){&edges->all[i], by_bytes ? edges->all[i].weight : 1,
                            (uint32_t)lb_splits_count(&wiring->chosen, edges->all[i].hosts)};
    while (wiring->chosen.circuit_count < wiring->resources->budget &&
           give_one(wiring, claims, edges->count, most))
        continue;
    free(claims);
}
