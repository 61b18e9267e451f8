/* Events that wait for a program, oldest first. The board never blocks on a program's socket, so
 * it keeps here what the socket does not take. */
#pragma once

#include "transport/awg/client/protocol.h"

#define LB_MAX_EVENTS (1024 * 1024)

/* Starts zeroed. */
typedef struct {
    lb_board_event *events;
    size_t first, end;
} lb_backlog;

static inline size_t lb_backlog_length(const lb_backlog *backlog)
{
    return backlog->end - backlog->first;
}

/* False, and nothing is added, if there are LB_MAX_EVENTS. */
bool lb_backlog_add(lb_backlog *backlog, const lb_board_event *event);

/* Sends as many as the socket takes, or drops them all if the program has closed its end. */
void lb_backlog_send(lb_backlog *backlog, int fd);

/* Takes out the signals to a port, and adds them to the other backlog unless that is NULL. */
void lb_backlog_move(lb_backlog *from, uint32_t port, lb_backlog *to);

void lb_backlog_clear(lb_backlog *backlog);
