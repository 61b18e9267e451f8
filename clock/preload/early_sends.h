/* Lets MPI write to a connection shortly ahead of the clock, which saves a turn for each message.
 *
 * The thread still has its turn, so the clock stands at that turn's time. It notes the connection
 * and its own time in its part, and the timekeeper keeps the packets off the link until then
 * (clock/keeper/held_sends.h). Nobody else can tell, since only that link leads from the socket. */
#pragma once

#include "clock/preload/self.h"

/* Call before each send on a socket, in place of lb_take_turn. */
void lb_prepare_send(int fd);
