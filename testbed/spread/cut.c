#include "testbed/spread/cut.h"

#include <metis.h>
#include <stdlib.h>

#include "common/memory.h"
#include "topologies/model/routing.h"

typedef struct {
    const lb_topology *topology;
    uint32_t *quotas;  /* by machine: of the hosts that may move */
    uint32_t *machine; /* by node: the first of those that may still get it */
} cutting;

typedef struct {
    idx_t count;
    idx_t *vertex_of; /* by node, or -1 */
    idx_t *weights, *first, *neighbours;
} graph;

static bool may_move(const lb_topology *topology, size_t node)
{
    return node < topology->host_count && !lb_routing_has_choice(topology, (uint32_t)node);
}

static uint32_t count_movable(const lb_topology *topology)
{
    uint32_t count = 0;
    for (uint32_t host = 0; host < topology->host_count; host++)
        count += may_move(topology, host);
    return count;
}

bool lb_cut_check(const lb_topology *topology, size_t machines, lb_error *error)
{
    if (machines < 2)
        return true;
    if (topology->awg.node != LB_NO_NODE)
        return lb_bad_input(error,
                            "the AWG ring of %s cannot be spread over machines; ask for one node",
                            topology->name);
    if (topology->host_count < machines)
        return lb_bad_input(error, "%s has %u hosts for %zu machines; ask for fewer nodes",
                            topology->name, topology->host_count, machines);
    uint32_t movable = count_movable(topology);
    return movable >= machines - 1 ||
           lb_bad_input(error,
                        "hosts that forward packets cannot be spread over machines, and %s has "
                        "only %u others; ask for at most %u node%s",
                        topology->name, movable, movable + 1, movable ? "s" : "");
}

/* Host after host goes to the machine that then has the least load for its power. */
static uint32_t *share_out(const lb_topology *topology, const lb_machines *machines)
{
    uint32_t *counts = lb_calloc(machines->count, sizeof *counts);
    uint32_t pinned = topology->host_count - count_movable(topology);
    uint32_t left = topology->host_count;
    for (size_t each = 0; each < machines->count; each++)
        left -= counts[each] = each == LB_LEAD && pinned ? pinned : 1;
    for (; left > 0; left--) {
        size_t best = 0;
        double least = 0;
        for (size_t each = 0; each < machines->count; each++) {
            const lb_machine *machine = &machines->items[each];
            double load = (counts[each] + 1) / (machine->cores * machine->speed);
            if (each == 0 || load <= least) { /* The lead has other work too. */
                best = each;
                least = load;
            }
        }
        counts[best]++;
    }
    counts[LB_LEAD] -= pinned;
    return counts;
}

/* Whether a directed link is an edge of the graph. Of parallel links, each counts. */
static bool ends_of(const lb_topology *topology, const graph *nodes, uint32_t directed_link,
                    idx_t *from, idx_t *to)
{
    *from = nodes->vertex_of[lb_directed_link_source(topology, directed_link)->node];
    *to = nodes->vertex_of[lb_directed_link_source(topology, directed_link ^ 1)->node];
    return *from >= 0 && *to >= 0 &&
           lb_link_kind_properties(topology->links[directed_link / 2].kind)->is_packet;
}

static graph graph_of(const cutting *self, uint32_t machine)
{
    const lb_topology *topology = self->topology;
    graph nodes = {.vertex_of = lb_calloc(topology->node_count, sizeof(idx_t)),
                   .weights = lb_calloc(topology->node_count, sizeof(idx_t)),
                   .first = lb_calloc(topology->node_count + 1, sizeof(idx_t)),
                   .neighbours = lb_calloc(2 * topology->link_count + 1, sizeof(idx_t))};
    for (size_t node = 0; node < topology->node_count; node++) {
        nodes.vertex_of[node] = self->machine[node] == machine ? nodes.count++ : -1;
        if (self->machine[node] == machine)
            nodes.weights[nodes.count - 1] = may_move(topology, node);
    }
    idx_t from = 0;
    idx_t to = 0;
    for (uint32_t directed = 0; directed < 2 * topology->link_count; directed++)
        if (ends_of(topology, &nodes, directed, &from, &to))
            nodes.first[from]++;
    for (idx_t vertex = 0; vertex < nodes.count; vertex++)
        nodes.first[vertex + 1] += nodes.first[vertex];
    for (uint32_t directed = 0; directed < 2 * topology->link_count; directed++)
        if (ends_of(topology, &nodes, directed, &from, &to))
            nodes.neighbours[--nodes.first[from]] = to;
    return nodes;
}

/* METIS only comes close to the shares. A host with a neighbour on the other side moves first. */
static void even_out(const graph *nodes, idx_t *side, long wanted)
{
    long excess = -wanted; /* on side 0 */
    for (idx_t vertex = 0; vertex < nodes->count; vertex++)
        excess += side[vertex] == 0 && nodes->weights[vertex];
    for (int pass = 0; pass < 2; pass++) {
        for (idx_t vertex = nodes->count - 1; vertex >= 0 && excess; vertex--) {
            idx_t full = excess < 0;
            bool moves = pass > 0;
            for (idx_t edge = nodes->first[vertex]; edge < nodes->first[vertex + 1]; edge++)
                moves |= side[nodes->neighbours[edge]] != full;
            if (moves && nodes->weights[vertex] && side[vertex] == full) {
                side[vertex] = !full;
                excess += full ? 1 : -1;
            }
        }
    }
}

/* Divides the nodes of the machines from `first` up to `end`. */
static void bisect(const cutting *self, uint32_t first, uint32_t end)
{
    if (end - first < 2)
        return;
    uint32_t middle = (first + end) / 2;
    uint32_t shares[2] = {0};
    for (uint32_t machine = first; machine < end; machine++)
        shares[machine >= middle] += self->quotas[machine];
    graph nodes = graph_of(self, first);
    idx_t *side = lb_calloc((size_t)nodes.count, sizeof *side);
    idx_t options[METIS_NOPTIONS];
    METIS_SetDefaultOptions(options);
    options[METIS_OPTION_SEED] = 1;
    options[METIS_OPTION_NCUTS] = 8;
    real_t part = (real_t)shares[0] / (real_t)(shares[0] + shares[1]);
    if (shares[0] > 0)
        METIS_PartGraphRecursive(&nodes.count, &(idx_t){1}, nodes.first, nodes.neighbours,
                                 nodes.weights, NULL, NULL, &(idx_t){2}, (real_t[]){part, 1 - part},
                                 NULL, options, &(idx_t){0}, side);
    even_out(&nodes, side, shares[0]);
    for (size_t node = 0; node < self->topology->node_count; node++)
        if (nodes.vertex_of[node] >= 0 && side[nodes.vertex_of[node]])
            self->machine[node] = middle;
    free(side);
    free(nodes.vertex_of);
    free(nodes.weights);
    free(nodes.first);
    free(nodes.neighbours);
    bisect(self, first, middle);
    bisect(self, middle, end);
}

bool lb_cut(const lb_topology *topology, lb_machines *machines, lb_error *error)
{
    if (!lb_cut_check(topology, machines->count, error))
        return false;
    cutting self = {topology, share_out(topology, machines),
                    lb_calloc(topology->node_count, sizeof *self.machine)};
    bisect(&self, 0, (uint32_t)machines->count);
    for (uint32_t host = 0; host < topology->host_count; host++)
        lb_strv_add(&machines->items[may_move(topology, host) ? self.machine[host] : LB_LEAD].hosts,
                    "%s", topology->nodes[host].name);
    free(self.quotas);
    free(self.machine);
    return lb_machines_index(machines, topology, error);
}
