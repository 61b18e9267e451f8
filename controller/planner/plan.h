/* A plan: the circuits, the host of each rank, and the routes of large messages. This module
 * makes one from a traffic file: it checks the request, places the ranks, and has a planner of
 * planners.h choose the rest. */
#pragma once

#include "controller/planner/host_routes.h"
#include "controller/planner/planners.h"

typedef struct {
    lb_plan_method method;
    uint32_t ranks;
    uint32_t *hosts; /* of each rank */
    lb_splits splits;
    lb_traffic traffic;    /* kept if the plan is to follow the ranks; see job_plans.h */
    char *file;            /* of a user's planner, or NULL */
    lb_host_routes routes; /* which take the place of the splits for their pairs */
} lb_plan;

typedef struct {
    lb_plan_method method;
    uint32_t budget;
    bool may_move_ranks; /* --place */
} lb_plan_request;

bool lb_plan_make(const lb_topology *topology, const lb_traffic *traffic, lb_plan_request request,
                  lb_plan *plan, lb_error *error);
void lb_plan_clear(lb_plan *plan);

/* Whether the method can plan for this traffic. lb_plan_make begins with it. */
bool lb_plan_check_request(const lb_topology *topology, const lb_traffic *traffic,
                           lb_plan_request request, lb_error *error);

/* The method's name, or the path of a user's planner. */
static inline const char *lb_plan_name(const lb_plan *plan)
{
    return plan->file ? plan->file : lb_method_name(plan->method);
}

/* The part of planning that follows the placement. The method is static, and the demand merged. */
lb_splits lb_plan_splits(const lb_topology *topology, const lb_demand *demand,
                         lb_plan_request request);

/* The host of every slot in the order of ranks: the plan's, and then the rest. Free the result. */
uint32_t *lb_plan_slots(const lb_topology *topology, const lb_plan *plan);
