/* The folder through which `compare --on slurm` and its tasks talk: STEM.runs/NAME, where NAME is
 * also that of its jobs. Each `compare` command has a new one, and each try of a task a new number,
 * so nothing that a lost or orphaned task still writes can be taken for another's.
 *
 *   FIRST.json           the orders for an array whose tasks are numbered from FIRST
 *   TASK.runs/           the run that a task is making
 *   ended/TASK.NUMBER/   a run's complete folder, which appears at once
 *   JOB_INDEX.log        a task's error output */
#pragma once

#include "testbed/compare/local_runs.h"

typedef struct {
    lb_path path; /* absolute */
    lb_text name;
    int lock; /* held for as long as its `compare` lives */
} lb_task_spool;

bool lb_task_spool_make(lb_task_spool *spool, const char *stem, lb_error *error);
void lb_task_spool_remove(lb_task_spool *spool);

/* Cancels the jobs and removes the spool of any `compare` of these results that was killed. Fails
 * if that one is still running. */
bool lb_task_spools_sweep(const char *stem, lb_error *error);

typedef struct {
    size_t number;
    char *made_on; /* The task skips the run if this is its node. May be NULL. */
} lb_ordered_run;

typedef struct {
    lb_ordered_run *runs;
    size_t run_count;
} lb_task_order;

typedef struct {
    json_t *experiment;
    lb_task_order *tasks; /* by their index in the array */
    size_t task_count;
} lb_array_orders;

extern const lb_record_type lb_array_orders_type;

bool lb_task_spool_write_orders(const char *spool, size_t first, const lb_array_orders *orders,
                                lb_error *error);
bool lb_task_spool_read_orders(const char *spool, size_t first, lb_array_orders *orders,
                               lb_error *error);

/* What a task tells of a run, besides the files in its folder. */
typedef struct {
    size_t task, number;
    char *node;
    lb_time began; /* on the clock that stamps the shared files */
    lb_time lasted;
    json_t *digests; /* of the files that the command names, as the node had them */
    char *failure;   /* NULL if its command succeeded */
    char *loss;      /* NULL, or why some of its files could not be kept */
} lb_run_outcome;

extern const lb_record_type lb_run_outcome_type;

/* For a task: hands over a run's filled folder. */
bool lb_task_spool_deliver(const char *spool, const char *folder, const lb_run_outcome *outcome,
                           lb_error *error);

/* The paths of the folders that have been handed over, in the order of their tasks and runs. */
lb_strv lb_task_spool_deliveries(const char *spool);

/* Reads the outcome in one of those, and takes it out of the folder. */
bool lb_task_spool_take_outcome(const char *delivery, lb_run_outcome *outcome, lb_error *error);
