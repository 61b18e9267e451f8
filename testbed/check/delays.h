/* Measures delays. A frame that meets no other must take the time that the file's rates and delays
 * give for its route, to within their jitter. */
#pragma once

#include "testbed/check/measurements.h"

lb_measurement_planner lb_plan_delay_measurement;

/* The group "delays". Its pairs of hosts cover each directed link that a packet route uses. */
void lb_check_delays(lb_probes *probes, lb_suite *suite);
