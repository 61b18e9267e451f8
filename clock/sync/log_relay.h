/* Copies what a worker's ranks append to the job log, the launch log and the profile to the lead's
 * files of those names. It arrives before the clock moves, since events count from a job's start.
 *
 * `folder` is the state folder. */
#pragma once

#include "clock/sync/channel.h"

/* For a worker. What the files hold so far is left out. */
bool lb_log_relay_follow(lb_keeper *keeper, lb_sync_channel *channel, const char *folder,
                         lb_error *error);

/* For the lead. */
void lb_log_relay_serve(lb_keeper *keeper, lb_sync_channel *channel, const char *folder);
