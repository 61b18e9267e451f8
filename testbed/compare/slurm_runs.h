/* Has a comparison's runs made by job arrays of Slurm's, and tells when one has ended. A task makes
 * a group of runs that must share a machine (testbed/compare/rounds.h).
 *
 * A group has at most one task at a time, and only that task's runs are taken. A group whose task
 * has gone without completing it gets a new one, up to LB_SLURM_TRIES in all. */
#pragma once

#include "testbed/compare/results.h"
#include "testbed/compare/task_spool.h"

#define LB_SLURM_TRIES 4

typedef struct lb_slurm_runs lb_slurm_runs;

/* For the runs that are due, up to `width` at a time. The caller puts each run in these results
 * before it awaits the next. From now on, signals that would end this process wait. NULL on
 * failure. */
lb_slurm_runs *lb_slurm_runs_new(const lb_results *results, const char *stem, size_t width,
                                 char *const *sbatch_options, lb_error *error);

/* Cancels the tasks that are left, and removes the spool. If a signal has interrupted the runs, it
 * then ends this process. */
void lb_slurm_runs_free(lb_slurm_runs *runs);

/* Waits until a run has ended, and makes what it left the draft of its folder. The outcome's node
 * is NULL if there are no more. Clear the outcome either way. */
bool lb_slurm_runs_await(lb_slurm_runs *runs, lb_run_outcome *outcome, lb_error *error);

/* Gives up all runs after this one. */
void lb_slurm_runs_break_off(lb_slurm_runs *runs, size_t number);
