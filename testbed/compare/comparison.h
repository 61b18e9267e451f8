/* Carries an experiment out, and saves its results after each run. */
#pragma once

#include "testbed/compare/results.h"

typedef struct {
    json_t *experiment;
    uint32_t repeats;
    uint32_t width;   /* how many runs may go on at a time */
    const char *stem; /* of the paths of the results */
    bool on_slurm;
    char *const *sbatch_options; /* may be NULL */
} lb_comparison_request;

/* If the results' files have runs of the same experiment, it repeats those that failed and goes on
 * from there, unless the set-up has changed. It succeeds also if runs have failed. Clear the
 * results either way. */
bool lb_comparison_run(const lb_comparison_request *request, lb_results *results, lb_error *error);
