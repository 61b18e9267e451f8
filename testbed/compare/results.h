/* A comparison's results, as the JSON of docs/experiments.md. No I/O. */
#pragma once

#include <jansson.h>
#include <stdint.h>

#include "common/error.h"

#define LB_COMPARISON_FORMAT 1
#define LB_NETWORK_COUNT 5

/* The keys of a run's "bytes". */
extern const char *const lb_networks[LB_NETWORK_COUNT];

/* With no runs yet. */
json_t *lb_results_new(const json_t *experiment);

/* Whether this is what that makes, with runs that are whole. */
bool lb_results_are_sound(const json_t *results);

const json_t *lb_results_variants(const json_t *results);

/* The variant of the run with this number. Every other round goes backwards, so that a machine that
 * drifts favours none. */
size_t lb_results_turn(const json_t *results, size_t run);

/* How many runs a finished comparison has: the repeats asked for, and only whole rounds. */
size_t lb_results_planned(const json_t *results);

/* Enters the next run, or one that had failed, from its report, its standard output and its error
 * output. Any run that turns out to lack jobs is marked as failed. The summary is left as it is. */
bool lb_results_put(json_t *results, size_t number, const json_t *report, const char *output,
                    const char *errors, lb_error *error);

bool lb_run_is_ok(const json_t *run);
bool lb_run_has_failed(const json_t *run);

/* What the experiment measures, for a column's head. */
const char *lb_results_unit(const json_t *results);
