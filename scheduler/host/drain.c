#include "scheduler/host/drain.h"

#include <string.h>
#include <sys/param.h>

/* The interval between readings doubles from the first to the second. */
#define MIN_INTERVAL (25 * LB_MICROSECOND)
#define MAX_INTERVAL (200 * LB_MICROSECOND)

void lb_host_drain_begin(lb_host_job *job, int64_t number)
{
    job->drain.number = number;
    job->drain.interval = MIN_INTERVAL;
    job->drain.due = lb_now();
    job->drain.reported = (lb_flight){.eager = -1}; /* The first reading will differ. */
}

void lb_host_drain_end(lb_host_job *job)
{
    job->drain.due = LB_NEVER;
}

lb_flight lb_host_job_flight(lb_host_job *job)
{
    if (lb_connections_are_stale(&job->connections)) {
        ino_t *inodes = NULL;
        size_t count = 0;
        const lb_host_rank *rank = NULL;
        LIST_FOREACH (rank, &job->ranks, next)
            lb_process_sockets(&rank->program, &inodes, &count);
        lb_connections_find(&job->connections, inodes, count);
        free(inodes);
    }
    return lb_connections_flight(&job->connections);
}

lb_time lb_host_drain_step(lb_host_job *job)
{
    if (lb_now() < job->drain.due)
        return job->drain.due;
    lb_flight flight = lb_host_job_flight(job);
    if (memcmp(&flight, &job->drain.reported, sizeof flight) != 0)
        lb_host_daemon_send(job->daemon, LB_GANG_MESSAGE(LB_GANG_FLIGHT, job->id,
                                                         .flight = {job->drain.number, flight}));
    job->drain.reported = flight;
    job->drain.due = lb_now() + job->drain.interval;
    job->drain.interval = MIN(2 * job->drain.interval, MAX_INTERVAL);
    return job->drain.due;
}
