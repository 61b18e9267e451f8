/* Which run of a comparison is to start next, and how long the rest will take. It knows nothing of
 * how runs are started. No I/O.
 *
 * Runs start in the order of their numbers, and enter the results in that order, however they end.
 * So the results do not depend on how many run at a time. For the same reason a run that breaks the
 * comparison off does so only for the runs after it. */
#pragma once

#include "common/clock.h"
#include "testbed/compare/results.h"

typedef enum {
    LB_RUN_WAITING,
    LB_RUN_STARTED,
    LB_RUN_ENDED,
    LB_RUN_TAKEN,
} lb_run_stage;

typedef struct {
    lb_run_stage stage;
    size_t variant;
    lb_time began, ended;
} lb_queued_run;

typedef struct {
    lb_queued_run *runs; /* by number; those that the results had are taken, and lasted 0 */
    size_t count;
    size_t due;   /* how many were to be made at first */
    size_t width; /* how many may run at a time */
    size_t limit; /* No run from this number on will start. */
} lb_run_queue;

/* Of the runs that are due on this machine. It is no wider than it is long. */
lb_run_queue lb_run_queue_of(const lb_results *results, size_t width, const char *machine);
void lb_run_queue_clear(lb_run_queue *queue);

/* Gives a run that may start now, and counts it as started. */
bool lb_run_queue_start(lb_run_queue *queue, lb_time now, size_t *number);

void lb_run_queue_end(lb_run_queue *queue, size_t number, bool breaks_off, lb_time now);

/* Gives the run that is to enter the results next, if it has ended. */
bool lb_run_queue_take(lb_run_queue *queue, size_t *number);

size_t lb_run_queue_running(const lb_run_queue *queue);

/* A run is expected to last as long as those of its variant have on average, or else as all have.
 * At least one run has ended. */
lb_time lb_run_queue_time_left(const lb_run_queue *queue, lb_time now);
