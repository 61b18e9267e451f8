/* The part of the controller that takes in what ranks and the timekeeper say of the traffic, adds
 * it up, and lets the live planner act on it. Its other functions are in controller.h. */
#pragma once

#include "controller/controller.h"

/* Call it once the controller has its live planner. */
void lb_demand_reports_begin(lb_controller *controller, struct event_base *base);

/* Follows the timekeeper's counters at `path`, if circuits join leaves under a live planner. */
bool lb_demand_reports_watch_traffic(lb_controller *controller, struct event_base *base,
                                     const char *path, lb_error *error);
