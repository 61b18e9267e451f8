/* Joins a worker's part of the management network to the head node, through a TAP on either side.
 * Its packets take no time, as on one machine, because the clock waits for them. */
#pragma once

#include "clock/sync/channel.h"

void lb_tunnel_open(lb_keeper *keeper, lb_sync_channel *channel, int tap);
