/* The groups of `lambdabed check`, each in a file of its own. docs/check.md says what they assert.
 */
#pragma once

#include "testbed/check/probes.h"
#include "testbed/check/suite.h"

/* Returns whether all hosts are reached, without which rates are not worth waiting for. */
bool lb_check_reachability(const lb_probes *probes, lb_suite *suite);
void lb_check_rates(const lb_probes *probes, lb_suite *suite);
void lb_check_optical(const lb_probes *probes, lb_suite *suite);
void lb_check_rings(const lb_probes *probes, lb_suite *suite);

/* Entries of the topology's `expect`. `run` is the words that begin `lambdabed run` for it. */
void lb_check_pair(const lb_probes *probes, const json_t *expectation, lb_suite *suite);
void lb_check_job(const lb_words *run, const json_t *expectation, lb_suite *suite);

/* rates.c: flows that together should have one rate. */
typedef struct {
    char name[96];
    double rate;
    lb_flow_test *flows; /* their `bytes` are weights at first */
    size_t count;
} lb_rate_test;

/* Makes the tests, side by side where they share no link, and frees their flows. */
void lb_check_rate_tests(const lb_probes *probes, lb_rate_test *tests, size_t count,
                         lb_suite *suite);
