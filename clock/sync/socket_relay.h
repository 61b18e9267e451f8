/* Gives a worker the controller's socket. Each connection to it is continued on the lead. That
 * takes no time and no turn, so a rank gets its circuit at the same instant on any machine. */
#pragma once

#include "clock/sync/channel.h"

/* For a worker, with a listening socket that does not block. */
void lb_socket_relay_listen(lb_keeper *keeper, lb_sync_channel *channel, int listener);

/* For the lead. */
void lb_socket_relay_serve(lb_keeper *keeper, lb_sync_channel *channel, const char *path);
