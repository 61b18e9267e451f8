/* Turns a demand matrix into a schedule, in the manner of Solstice by Liu and others: it takes out
 * one matching after another, and holds each for as long as best repays its set-up time.
 *
 * A circuit carries both directions at once, so a pair needs the time of its heavier direction.
 * Only messages that may take circuits count, and phases are added up. */
#pragma once

#include "controller/planner/choose_circuits.h"
#include "topologies/model/schedule.h"

/* It has no slices if nothing may take a circuit. Pairs that do not fit in LB_MAX_SLICES are left
 * to the packet network. */
lb_circuit_schedule lb_decompose(const lb_plan_resources *resources, const lb_demand *demand);

typedef struct {
    /* No schedule that carries each pair directly can take less: the busiest host's frames, and one
     * set-up for each of its partners, divided among its ports; or the same for the budget. */
    double lower_bound;
    double estimate; /* until the pairs that this one joins have had the slices that they need */
} lb_schedule_seconds;

lb_schedule_seconds lb_schedule_seconds_of(const lb_plan_resources *resources,
                                           const lb_demand *demand,
                                           const lb_circuit_schedule *schedule);
