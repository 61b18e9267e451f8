#include "scheduler/host/rank_input.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/param.h>

#include "common/descriptors.h"

#define SIGNAL_CHECK_PERIOD (200 * LB_MILLISECOND)
#define PIECE_SIZE 65536

static void end_wait(lb_host_rank *rank)
{
    if (rank->input.awaited)
        lb_host_daemon_send(rank->daemon, LB_GANG_MESSAGE(LB_GANG_INPUT, rank->job->id));
    rank->input.awaited = false;
}

/* One of the two pipes is watched at a time. If that one is ready and the copy would still block,
 * the obstacle is the other, which is then watched in its place. */
static void on_ready(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    lb_host_rank *rank = context;
    ssize_t size = splice(event_get_fd(rank->input.source), NULL, event_get_fd(rank->input.sink),
                          NULL, PIECE_SIZE, SPLICE_F_NONBLOCK);
    if (size < 0 && errno == EAGAIN) {
        event_del(what & EV_READ ? rank->input.source : rank->input.sink);
        event_add(what & EV_READ ? rank->input.sink : rank->input.source, NULL);
        return;
    }
    if (size <= 0)
        lb_rank_input_close(rank);
    rank->input.pieces++;
    lb_host_rank_answer(rank, LB_SERVICE_INPUT);
    end_wait(rank);
}

void lb_rank_input_open(lb_host_rank *rank, int source, int sink)
{
    if (source < 0 || sink < 0) {
        lb_close(&source);
        lb_close(&sink);
        return;
    }
    struct event_base *loop = rank->daemon->loop;
    rank->input.source = event_new(loop, source, EV_READ | EV_PERSIST, on_ready, rank);
    rank->input.sink = event_new(loop, sink, EV_WRITE | EV_PERSIST, on_ready, rank);
    event_add(rank->input.source, NULL);
}

void lb_rank_input_close(lb_host_rank *rank)
{
    lb_host_event_close(&rank->input.source);
    lb_host_event_close(&rank->input.sink);
}

bool lb_rank_input_is_empty(const lb_host_rank *rank)
{
    int unread = 0;
    return rank->input.sink && ioctl(event_get_fd(rank->input.sink), FIONREAD, &unread) == 0 &&
           unread == 0;
}

lb_time lb_rank_input_step(lb_host_rank *rank)
{
    if (!rank->input.awaited || rank->job->running ||
        lb_calls_are_open(&rank->calls, LB_SERVICE_INPUT))
        return LB_NEVER;
    if (lb_now() >= rank->input.until) {
        end_wait(rank);
        return LB_NEVER;
    }
    if (lb_now() >= rank->input.next_signal_check) {
        rank->input.next_signal_check = lb_now() + SIGNAL_CHECK_PERIOD;
        if (lb_process_is_signalled(&rank->program))
            end_wait(rank);
    }
    return MIN(rank->input.next_signal_check, rank->input.until);
}
