/* A descriptor in the board's event loop. Its callback only notes that it is ready, and
 * schedules the board's next round. The round then serves all that is ready in a fixed order
 * (main.c). libevent's own order of callbacks varies from run to run, and emulated times must
 * not. */
#pragma once

#include <event2/event.h>
#include <stdbool.h>

typedef struct lb_board_watch lb_board_watch;

/* `what` is EV_READ or EV_WRITE. The watch starts enabled, and does not own the descriptor. */
lb_board_watch *lb_board_watch_new(struct event *round, int fd, short what);
void lb_board_watch_free(lb_board_watch *watch); /* takes NULL */
void lb_board_watch_enable(lb_board_watch *watch, bool enabled);

/* Whether the descriptor has been ready since the last call. */
bool lb_board_watch_take(lb_board_watch *watch);
