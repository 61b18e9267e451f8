/* The method `online`: plans again when what that would have gained has paid for the set-up time.
 * No I/O. Times are emulated seconds. */
#pragma once

#include "controller/planner/choose_circuits.h"

/* Starts as {0}. */
typedef struct {
    lb_demand history; /* recent traffic, with the older fading */
    double regret;   /* time lost since the present plan was last good enough */
} lb_online;

/* Takes the traffic since the last call, which was at least `period` ago. Returns whether it has
 * replaced the steering. */
bool lb_online_step(lb_online *online, const lb_plan_resources *resources, const lb_demand *recent,
                    double setup, double period, lb_splits *splits);
