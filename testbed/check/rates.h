/* Measures rates. Hosts offer one directed link more than it can carry, and offer no other link
 * more than that can. So only this link queues frames, they leave it back to back, and their times
 * of arrival tell its rate. */
#pragma once

#include "testbed/check/measurements.h"

/* It measures the route's slowest link, and of equal ones the first. */
lb_measurement_planner lb_plan_rate_measurement;

/* The group "rates": both directions of each packet link that has a limit. */
void lb_check_rates(lb_probes *probes, lb_suite *suite);
