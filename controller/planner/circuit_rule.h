/* Which messages may take circuits.
 *
 * Under the papers' planners, those are the large messages between leaves. Under ours, a message
 * takes a circuit that leads straight to its destination whenever that is sooner, so also inside a
 * leaf, and also if it is small, unless the topology sets a threshold. Relays stay for large
 * messages, as each relay adds the time of a whole frame.
 *
 * Between leaves all traffic takes circuits, and in HFAST all large messages, whatever the planner.
 */
#pragma once

#include "topologies/model/topology.h"

typedef struct {
    uint64_t threshold;        /* from which a message is large */
    uint64_t direct_threshold; /* from which it takes a circuit to its destination */
    bool inside_leaves;
} lb_circuit_rule;

lb_circuit_rule lb_circuit_rule_of(const lb_topology *topology, bool whenever_sooner);

typedef enum {
    LB_TREE_ONLY,
    LB_DIRECT_CIRCUIT, /* small messages, which take a circuit if one joins their two hosts */
    LB_ANY_ROUTE,      /* large ones, which follow shares or shortest paths */
} lb_eligibility;

lb_eligibility lb_eligibility_of(const lb_topology *topology, lb_circuit_rule rule,
                                 lb_host_pair hosts, uint64_t size);
