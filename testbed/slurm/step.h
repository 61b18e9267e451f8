/* Has srun start `lambdabed` once on each machine of an allocation: of the job that this process is
 * in, or else of a new one. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "common/strv.h"
#include "common/text.h"

#define LB_DEFAULT_NODES 2

/* The user's options for a new allocation, which may be NULL. Gives the fewest nodes that the step
 * can have. */
bool lb_slurm_step_check(char *const *options, uint32_t *nodes, lb_error *error);

/* Returns srun's process, or -1. The first task reads `input`. All write to `output`, and share
 * this process's standard error. A Ctrl-C at the terminal does not reach it. */
pid_t lb_slurm_step_start(char *const *options, char *const *arguments, int input, int output,
                          lb_error *error);

/* Ends srun without waiting for its tasks, and the job too if srun has asked for that. `step` is
 * JOB.STEP, or NULL if no task has started. */
void lb_slurm_step_abandon(pid_t srun, const char *step);

/* Sends all tasks of the step SIGTERM. */
void lb_slurm_step_end(const char *step);

/* What a task knows of its step. */
typedef struct {
    lb_text step;     /* JOB.STEP */
    lb_text launcher; /* the address of srun's machine */
    uint32_t task, tasks;
} lb_slurm_place;

bool lb_slurm_place_find(lb_slurm_place *place, lb_error *error);

/* The ports that the site's firewalls leave open for srun; both are 0 if it may use any. */
bool lb_slurm_port_range(uint16_t *first, uint16_t *last, lb_error *error);

/* The name or address under which Slurm itself reaches a node. */
bool lb_slurm_node_address(const char *node, lb_text *address, lb_error *error);
