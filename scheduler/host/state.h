/* What a host's daemon knows of the jobs and ranks on its host. The modules that act on this state
 * call each other in one direction only:
 *
 *   main -> commands, ranks -> probe -> drain, rank_input -> state */
#pragma once

#include <sys/queue.h>

#include "common/ipc/server.h"
#include "scheduler/host/calls.h"
#include "scheduler/host/connections.h"
#include "scheduler/host/process.h"

typedef struct lb_host_job lb_host_job;
typedef struct lb_host_rank lb_host_rank;

typedef struct {
    struct event_base *loop;
    lb_ipc_connection *scheduler;
    char *folder; /* the scheduler's, which holds the jobs' permits */
    LIST_HEAD(, lb_host_job) jobs;
} lb_host_daemon;

/* A job's state on this host. It exists while the job has ranks here. */
struct lb_host_job {
    LIST_ENTRY(lb_host_job) next;
    lb_host_daemon *daemon;
    uint32_t id;
    LIST_HEAD(, lb_host_rank) ranks;
    bool running;
    int64_t slices;   /* that have begun */
    lb_time since;    /* the last start or stop */
    lb_time run_time; /* of the slices that have ended */
    lb_connections connections;
    struct {
        int64_t number;
        lb_time due; /* the next reading of the flight; LB_NEVER outside a drain */
        lb_time interval;
        lb_flight reported;
    } drain;
};

/* A rank is a process group. */
struct lb_host_rank {
    LIST_ENTRY(lb_host_rank) next;
    lb_host_daemon *daemon;
    lb_host_job *job;        /* NULL until it has joined */
    int32_t number;          /* or LB_SPAWNED */
    lb_rank_process leader;  /* of the group */
    lb_rank_process program; /* the process that uses MPI, which a script may have started */
    struct event *connection, *exited, *doorbell;
    lb_calls calls;
    struct {
        struct event *source, *sink; /* both NULL without input, or once it has ended */
        uint64_t pieces;             /* that have been copied */
        bool awaited;                /* The scheduler has been told that the rank waits for it. */
        lb_time until;               /* when a timer of the rank's ends that wait */
        lb_time next_signal_check;
    } input;
};

void lb_host_daemon_send(const lb_host_daemon *daemon, const lb_gang_message *event);

/* Answers the rank's open calls for a service. */
void lb_host_rank_answer(lb_host_rank *rank, lb_service service);

/* Frees an event and closes its descriptor, unless it is NULL, and makes it NULL. */
void lb_host_event_close(struct event **event);
