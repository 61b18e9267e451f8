#include "transport/awg/board/watch.h"

#include <stdlib.h>

#include "common/memory.h"

struct lb_board_watch {
    struct event *event, *round;
    bool ready;
};

static void on_ready(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    lb_board_watch *watch = context;
    watch->ready = true;
    event_active(watch->round, 0, 0);
}

lb_board_watch *lb_board_watch_new(struct event *round, int fd, short what)
{
    lb_board_watch *watch = lb_calloc(1, sizeof *watch);
    watch->round = round;
    watch->event =
        event_new(event_get_base(round), fd, (short)(what | EV_PERSIST), on_ready, watch);
    event_add(watch->event, NULL);
    return watch;
}

void lb_board_watch_free(lb_board_watch *watch)
{
    if (watch)
        event_free(watch->event);
    free(watch);
}

void lb_board_watch_enable(lb_board_watch *watch, bool enabled)
{
    if (enabled)
        event_add(watch->event, NULL);
    else
        event_del(watch->event);
}

bool lb_board_watch_take(lb_board_watch *watch)
{
    bool ready = watch->ready;
    watch->ready = false;
    return ready;
}
