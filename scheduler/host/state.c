#include "scheduler/host/state.h"

void lb_host_daemon_send(const lb_host_daemon *daemon, const lb_gang_message *event)
{
    lb_ipc_connection_push(daemon->scheduler, lb_gang_encode(event));
}

void lb_host_rank_answer(lb_host_rank *rank, lb_service service)
{
    const lb_host_job *job = rank->job;
    lb_time run_time = job->run_time + (job->running ? lb_now() - job->since : 0);
    lb_calls_answer(&rank->calls, service,
                    &(lb_gang_description){job->id, rank->number, job->slices, run_time});
}

void lb_host_event_close(struct event **event)
{
    if (!*event)
        return;
    int fd = event_get_fd(*event);
    event_free(*event);
    close(fd);
    *event = NULL;
}
