/* Chooses circuits for a demand, by greedy rules that the planners share.
 *
 * Each rule gives out one circuit at a time to a pair of leaves that communicate, until the
 * budget is spent or no pair can take another. No host gets more circuits than it has ports, and
 * the result depends only on the input. */
#pragma once

#include "controller/planner/demand.h"
#include "controller/planner/traffic_splits.h"

/* What a planner may use. */
typedef struct {
    const lb_topology *topology;
    uint32_t budget;
    const uint32_t *ports;    /* by node; NULL for all that the topology has */
    const lb_splits *present; /* circuits to prefer; may be NULL */
    const lb_splits *fixed;   /* the user's, which take wavelengths; may be NULL */
} lb_plan_resources;

static inline uint32_t lb_ports_of(const lb_plan_resources *resources, uint32_t node)
{
    return resources->ports ? resources->ports[node]
                            : resources->topology->nodes[node].optical_ports;
}

/* Whether the user's circuits and the chosen ones leave a wavelength for one more. */
bool lb_has_wavelength(const lb_plan_resources *resources, const lb_splits *chosen,
                       lb_host_pair circuit);

/* As Takizawa, Endo and Matsuoka do: round-robin over the pairs of leaves, each circuit between the
 * lowest partners that have free ports. Messages take shortest paths. */
lb_splits lb_choose_round_robin(const lb_plan_resources *resources, const lb_demand *demand);

/* In proportion to the bytes, each between the heaviest partners that have free ports, or else
 * between idle hosts, which can relay. That suits traffic which many hosts of a leaf share. But a
 * heavy pair of leaves can take the ports and the budget that a lighter one needs more. */
lb_splits lb_choose_in_proportion(const lb_plan_resources *resources, const lb_demand *demand);

/* First one for each pair of partners, the heaviest first, and only the rest in proportion. */
lb_splits lb_choose_partners_first(const lb_plan_resources *resources, const lb_demand *demand);

/* The same, but partners inside a leaf get circuits too: after those on different leaves, or on
 * equal terms with them. */
lb_splits lb_choose_leaves_last(const lb_plan_resources *resources, const lb_demand *demand);
lb_splits lb_choose_any_partners(const lb_plan_resources *resources, const lb_demand *demand);
