/* A job's life cycle: it is submitted, placed on a partition, killed, and freed. Every job is
 * killed in the end, also one whose ranks have all exited. */
#pragma once

#include "scheduler/head/state.h"

lb_head_job *lb_job_new(lb_scheduler *scheduler, uid_t user, uint32_t size, const char *command);

/* Does nothing if the policy makes the job wait. */
void lb_job_place(lb_scheduler *scheduler, lb_head_job *job);

void lb_job_signal(lb_scheduler *scheduler, lb_head_job *job, int number);
void lb_job_kill(lb_scheduler *scheduler, lb_head_job *job);
void lb_job_free(lb_scheduler *scheduler, lb_head_job *job);
