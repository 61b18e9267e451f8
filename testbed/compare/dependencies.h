/* What a comparison's results depend on besides the experiment, so that no median mixes two
 * set-ups. docs/experiments.md lists it. Files are read with this process's effective rights.
 *
 * The first run that names a file decides what it is. If that run leaves it alone it is an input,
 * and must never change. Otherwise it is an output, and may. A program that the runs themselves
 * build is an output too, but has to come out the same in each run of one variant. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

#include "common/error.h"

/* The "dependencies" of results that have no runs yet. */
json_t *lb_dependencies_new(void);

/* Fails, naming the first difference, unless all is as the results have recorded it. */
bool lb_dependencies_check(const json_t *results, lb_error *error);

/* How things stand before the run with this number. */
json_t *lb_dependencies_snapshot(const json_t *results, size_t run);

/* Adds what that run has depended on, once it is in the results. Fails if its set-up was not that
 * of the earlier runs; the results are then not to be kept. */
bool lb_dependencies_add(json_t *results, size_t run, const json_t *snapshot, const json_t *report,
                         lb_error *error);
