/* Carries an experiment out, run by run, and saves its results after each run. */
#pragma once

#include "testbed/compare/results.h"

/* The results go to `stem` with .json and .csv. If the first has runs of the same experiment, it
 * repeats those that failed and goes on from there, unless the set-up has changed. It succeeds also
 * if runs have failed. Clear the results either way. */
bool lb_comparison_run(json_t *experiment, uint32_t repeats, const char *stem, lb_results *results,
                       lb_error *error);
