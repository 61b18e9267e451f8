/* Has Slurm run `lambdabed` in batch jobs, and follows and cancels them. All jobs of one purpose
 * have the same name, which no others have. So they are found again even if this process is killed
 * before it has learnt their ids. */
#pragma once

#include <stdint.h>

#include "common/clock.h"
#include "common/strv.h"

/* The user's options for sbatch must be long ones, and none that lb_slurm_submit relies on. */
bool lb_slurm_check_options(char *const *options, lb_error *error);

/* How many tasks an array may have, which is at least 1. This fails if there is no Slurm to ask. */
bool lb_slurm_array_limit(size_t *limit, lb_error *error);

typedef struct {
    const char *name;
    char *const *options;   /* for sbatch; may be NULL */
    char *const *arguments; /* of `lambdabed`, which starts in this process's folder */
    const char *logs;       /* the absolute path of a folder, for each task's error output */
    size_t tasks, width;    /* in all, and at a time */
} lb_slurm_batch;

/* Submits an array. Slurm is told not to run a task twice, since it would do so without end. */
bool lb_slurm_submit(const lb_slurm_batch *batch, uint32_t *array, lb_error *error);

typedef enum {
    LB_TASK_PENDING,
    LB_TASK_RUNNING,
    LB_TASK_ENDING, /* Its node is still cleaning up, and how it ended is not known yet. */
    LB_TASK_ENDED,
} lb_slurm_stage;

typedef struct {
    uint32_t array, index;
    lb_slurm_stage stage;
    char state[32];  /* Slurm's word, such as NODE_FAIL */
    char node[256];  /* the first */
    char reason[64]; /* why it is pending */
    bool has_choice; /* of several partitions, and the reason may be that of only one */
    int status;      /* as a shell would give it */
} lb_slurm_task;

typedef struct {
    lb_slurm_task *items;
    size_t count;
} lb_slurm_tasks;

/* Slurm forgets a task some minutes after its end. The caller frees the items. */
bool lb_slurm_list(const char *name, lb_slurm_tasks *tasks, lb_error *error);

/* Fails for a pending task that can never start. By default, sbatch does not refuse those. */
bool lb_slurm_check_pending(const lb_slurm_task *task, lb_time waited, lb_error *error);

/* For a task that has ended. Fails with the cause and the cure if another try would end in the same
 * way: at a limit, at a path that its node lacks, or with an error of `lambdabed`. */
bool lb_slurm_check_ending(const lb_slurm_task *task, const char *logs, lb_error *error);

/* The first takes ids such as "12_3". */
bool lb_slurm_cancel_tasks(char *const *ids, lb_error *error);
bool lb_slurm_cancel(const char *name, lb_error *error);

/* Waits until none of these jobs is left. A node that is down may keep one for long, so it gives up
 * after some seconds. */
bool lb_slurm_await_end(const char *name);
