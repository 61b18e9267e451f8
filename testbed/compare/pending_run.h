/* A comparison's run from its start until it enters the results, wherever it is made. */
#pragma once

#include "testbed/compare/dependencies.h"
#include "testbed/compare/local_runs.h"
#include "testbed/compare/results_files.h"

typedef struct {
    lb_run_folder folder;
    lb_dependency_snapshot snapshot;
    /* These are there once it has ended. */
    lb_run_report report;
    lb_rank_setups ranks;
    lb_compared_run run;
    bool is_measured, is_kept;
    lb_error error; /* why it is not both */
} lb_pending_run;

/* Takes the measure of a run whose command has succeeded, and the error output of any. */
void lb_pending_run_measure(lb_pending_run *pending, const lb_results *results,
                            const lb_ended_run *ended, bool succeeded, const char *machine);

/* The results are not to be saved if this fails. */
bool lb_pending_run_put(lb_pending_run *pending, lb_results *results, const lb_results_files *files,
                        lb_error *error);

void lb_pending_run_free(lb_pending_run *pending);

/* Logs a run's error output. */
void lb_log_quoted(const char *lines);
