/* Finds a job that can do nothing more by itself, because it is deadlocked or waits for input.
 *
 * A probe round asks every rank what it does. Ranks answer at different moments, so one round
 * proves nothing. Each round therefore carries a signature that changes whenever a rank makes
 * progress. If three rounds in a row find every rank waiting, and have the same signature, then
 * each rank has made a whole pass over its sources of messages since the last of them went quiet.
 * The job is idle if, besides, no message is in flight. */
#pragma once

#include "scheduler/head/state.h"

/* Begins and ends rounds, and acts on an idle job. Returns when to call it again. */
lb_time lb_detector_step(lb_scheduler *scheduler, lb_head_job *job);

/* Takes a host's LB_GANG_PROBED. */
void lb_detector_take(lb_scheduler *scheduler, lb_head_job *job, uint32_t host,
                      const lb_gang_message *event);

/* Discards the rounds so far, because something has happened that may wake a rank. */
void lb_detector_reset(lb_head_job *job);

/* The same, and times the rounds from now, so that they do not depend on the launch's length. */
void lb_detector_restart(const lb_scheduler *scheduler, lb_head_job *job);
