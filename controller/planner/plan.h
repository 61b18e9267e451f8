/* A plan: circuits, the ranks' hosts and the way of routing. docs/planning.md has the methods. */
#pragma once

#include "controller/planner/demand.h"
#include "controller/planner/traffic.h"
#include "controller/planner/traffic_splits.h"

typedef enum {
    LB_PLAN_NONE,
    LB_PLAN_STATIC,
    LB_PLAN_SWITCH,
    LB_PLAN_COMMUNICATION,
    LB_PLAN_BALANCED,
    LB_PLAN_ON_DEMAND,
    LB_PLAN_ONLINE,
} lb_plan_method;

const char *lb_method_name(lb_plan_method method);
bool lb_method_parse(const char *text, lb_plan_method *method, lb_error *error);

/* The plan says which way messages take: by shares, unless its steering says otherwise. */
static inline bool lb_method_steers(lb_plan_method method)
{
    return method >= LB_PLAN_BALANCED;
}

/* It plans while jobs run. */
static inline bool lb_method_is_live(lb_plan_method method)
{
    return method >= LB_PLAN_ON_DEMAND;
}

typedef struct {
    lb_plan_method method;
    uint32_t ranks;
    uint32_t *hosts; /* of each rank */
    union {
        lb_splits splits;
        lb_splits steering; /* the same, as testbed/init/server.c spells it */
    };
    lb_traffic traffic; /* that it was made from, if it is to follow the ranks; see replanner.h */
} lb_plan;

typedef struct {
    lb_plan_method method;
    uint32_t budget;
    bool may_move_ranks; /* `balanced` may move ranks */
} lb_plan_request;

bool lb_plan_make(const lb_topology *topology, const lb_traffic *traffic, lb_plan_request request,
                  lb_plan *plan, lb_error *error);
void lb_plan_clear(lb_plan *plan);

/* The part of planning that follows the placing of ranks. The demand is tidy. */
lb_splits lb_plan_splits(const lb_topology *topology, const lb_demand *demand, lb_plan_request request);

/* The host of every slot in the order of ranks: the plan's, and then the rest. Free the result. */
uint32_t *lb_plan_slots(const lb_topology *topology, const lb_plan *plan);

/* Refuses a topology that has no tree. */
bool lb_plan_check_shape(const lb_topology *topology, lb_error *error);
