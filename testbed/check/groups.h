/* The groups of `lambdabed check`, each in a file of its own. docs/check.md says what they assert.
 */
#pragma once

#include "testbed/check/measurements.h"

/* Returns whether all hosts are reached, without which nothing is worth measuring. */
bool lb_check_reachability(const lb_probes *probes, lb_suite *suite);
void lb_check_delays(lb_probes *probes, lb_suite *suite);
void lb_check_rates(lb_probes *probes, lb_suite *suite);
void lb_check_optical(lb_probes *probes, lb_suite *suite);
void lb_check_rings(const lb_probes *probes, lb_suite *suite);

/* Entries of the topology's `expect`. `run` is the words that begin `lambdabed run` for it. */
void lb_check_pair(const lb_probes *probes, const json_t *expectation, lb_suite *suite);
void lb_check_job(const lb_strv *run, const json_t *expectation, lb_suite *suite);

/* Each adds a trial, or notes why it is skipped. The rate is that of the course's first link. */
typedef void lb_measurement_planner(const lb_topology *topology, const char *name,
                              const lb_probe_route *route, lb_measurements *measurements, lb_suite *suite);
lb_measurement_planner lb_plan_delay_measurement, lb_plan_rate_measurement;
