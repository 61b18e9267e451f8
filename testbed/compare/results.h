/* A comparison's results, as the JSON of docs/experiments.md. No I/O. */
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "common/error.h"

#define LB_COMPARISON_FORMAT 1

/* With no runs yet. */
json_t *lb_results_new(const json_t *experiment, double dilation);

/* Whether this is what that makes, with runs that are whole. */
bool lb_results_are_sound(const json_t *results);

/* The variant of the run with this number. Every other round goes backwards, so that a machine that
 * drifts favours none. */
size_t lb_results_turn(const json_t *results, size_t run);

/* Adds the next run, from its report and its standard output, and brings the summary up to date. */
bool lb_results_add(json_t *results, const json_t *report, const char *output, lb_error *error);

/* What the experiment measures, for a column's head. */
const char *lb_results_unit(const json_t *results);

void lb_results_print(const json_t *results, FILE *out);
void lb_results_csv(const json_t *results, FILE *out);
