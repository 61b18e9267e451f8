#include "transport/awg/board/backlog.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#include "common/memory.h"

bool lb_backlog_add(lb_backlog *backlog, const lb_board_event *event)
{
    size_t count = lb_backlog_length(backlog);
    if (count == LB_MAX_EVENTS)
        return false;
    if (backlog->first > count) {
        memmove(backlog->events, backlog->events + backlog->first, count * sizeof *event);
        *backlog = (lb_backlog){backlog->events, 0, count};
    }
    backlog->events = lb_grown(backlog->events, backlog->end, sizeof *event);
    backlog->events[backlog->end++] = *event;
    return true;
}

void lb_backlog_send(lb_backlog *backlog, int fd)
{
    while (backlog->first < backlog->end &&
           send(fd, &backlog->events[backlog->first], sizeof(lb_board_event),
                MSG_DONTWAIT | MSG_NOSIGNAL) > 0)
        backlog->first++;
    if (backlog->first < backlog->end && (errno == EPIPE || errno == ECONNRESET))
        lb_backlog_clear(backlog);
}

void lb_backlog_move(lb_backlog *from, uint32_t port, lb_backlog *to)
{
    size_t kept = from->first;
    for (size_t i = from->first; i < from->end; i++) {
        if (from->events[i].signal.port != port)
            from->events[kept++] = from->events[i];
        else if (to)
            lb_backlog_add(to, &from->events[i]);
    }
    from->end = kept;
}

void lb_backlog_clear(lb_backlog *backlog)
{
    free(backlog->events);
    *backlog = (lb_backlog){0};
}
