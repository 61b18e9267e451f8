/* What the planners do differently for each kind of attachment (topologies/model/attachment.h), as
 * a table of operations. A planner says when and by what measure it chooses, and the attachment
 * says what there is to choose from. */
#pragma once

#include "controller/planner/attach/fabric.h"
#include "controller/planner/choose_circuits.h"
#include "controller/planner/loads.h"

#define LB_MAX_WANTED 3

/* The quickest plan so far. */
typedef struct {
    const lb_plan_resources *resources;
    const lb_demand *demand;
    lb_splits splits;
    double seconds;
} lb_best_plan;

/* Takes over the candidate. Of equal plans, the earlier stays. */
void lb_keep_quicker(lb_best_plan *best, lb_splits candidate);

typedef struct {
    /* For `switch` and `communication`: round-robin, whatever the bytes. */
    lb_splits (*round_robin)(const lb_plan_resources *resources, const lb_demand *demand);
    /* For `balanced` and `online`: offers each of its plans to lb_keep_quicker. */
    void (*propose)(lb_best_plan *best);
    /* For `on-demand`: the circuits that two hosts need, whether the splits have them or not. */
    size_t (*wanted_by)(const lb_plan_resources *resources, const lb_splits *splits,
                        lb_host_pair hosts, lb_host_pair wanted[LB_MAX_WANTED]);
    const lb_fabric_ops *routes; /* NULL if circuits join only hosts, which relay */
} lb_attachment_planning;

extern const lb_attachment_planning lb_host_planning, lb_leaf_planning, lb_hfast_planning;

const lb_attachment_planning *lb_planning_of(const lb_topology *topology);

/* The attachment's `round_robin`. */
lb_splits lb_choose_by_turns(const lb_plan_resources *resources, const lb_demand *demand);

/* The route of a transfer where circuits end at switches. */
lb_packet_route lb_switched_route(const lb_fabric *fabric, lb_host_pair hosts,
                                  lb_eligibility eligibility);

/* The loads there, by the topology's own numbers of directed links. */
lb_loads lb_switched_loads(const lb_fabric *fabric, const lb_demand *demand);
