/* Switches jobs as the queue tree of time_slices.h has chosen. The outgoing job is stopped, its
 * frames in flight are drained, and only then does the incoming job run.
 *
 * The invariant is that no two jobs that are on or draining share a host. A quantum begins when its
 * job starts to run, so a drain never shortens it. */
#pragma once

#include "scheduler/head/state.h"

/* Returns when to call it again. */
lb_time lb_switch_jobs(lb_scheduler *scheduler);

/* Takes a host's LB_GANG_FLIGHT. */
void lb_switch_take_flight(lb_scheduler *scheduler, lb_head_job *job, uint32_t host,
                           const lb_gang_message *event);

/* Ends the slice of a job that has been killed, without a drain. */
void lb_switch_off(lb_scheduler *scheduler, lb_head_job *job);

/* Tells the job's hosts and its debugger whether it runs. That has to be repeated when a rank has
 * joined, and when the debugger has changed what it runs or has gone. */
void lb_switch_announce(const lb_scheduler *scheduler, const lb_head_job *job);
