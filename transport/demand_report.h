/* Adds up what a rank sends, for a live planner (common/abi/routes.h). No I/O.
 *
 * Whether relays help depends on what else the hosts' links carry at the same time. So large
 * messages are told apart by their step, which is the messages that the rank begins between two
 * waits. If a rank has steps that cross between leaves, the bytes of its other steps are reported
 * apart. The rest of a message counts where the latest step to its destination did. */
#pragma once

#include "common/abi/routes.h"

typedef struct {
    uint64_t in_step; /* bytes, until the step's kind is known */
    bool is_in_step, is_apart;
} lb_demand_peer;

/* Starts as {0}, and then reports nothing. */
typedef struct {
    uint32_t ranks;
    lb_time period, due_at;
    lb_demand_peer *peers;
    uint32_t *step; /* its destinations */
    size_t step_count;
    lb_time step_began;
    bool step_crosses, has_crossed;
    uint64_t *bytes; /* as lb_routes_demand takes them; NULL if there are none */
} lb_demand_report;

void lb_demand_report_set_period(lb_demand_report *report, uint32_t ranks, lb_time period);
void lb_demand_report_clear(lb_demand_report *report);

typedef struct {
    uint32_t to;
    size_t bytes;
    bool is_large, begins, crosses; /* its message is large, begins with it, leaves the leaf */
} lb_demand_part;

void lb_demand_report_add(lb_demand_report *report, lb_demand_part part, lb_time now);
void lb_demand_report_end_step(lb_demand_report *report);

/* Returns the bytes if they are due, for the caller to free; or else NULL. It is asked only when
 * the rank sends or waits, so no timer is needed. */
uint64_t *lb_demand_report_take(lb_demand_report *report, lb_time now);
