/* A host's daemon: state that its few files share. */
#pragma once

#include <poll.h>
#include <sys/queue.h>

#include "scheduler/host/calls.h"
#include "scheduler/host/connections.h"
#include "scheduler/host/process.h"

typedef struct lb_member lb_member;

/* What a job has on this host. */
typedef struct lb_host_job {
    LIST_ENTRY(lb_host_job) next;
    uint32_t job;
    LIST_HEAD(, lb_member) members;
    bool running;
    int64_t turns;
    lb_time since, ran; /* the last start or stop, and the turns before it */
    lb_connections connections;
    struct {
        int64_t round;
        lb_time due, pause; /* `due` is LB_NEVER outside a drain */
        lb_flight reported;
    } drain;
} lb_host_job;

/* A rank: a process group. */
struct lb_member {
    LIST_ENTRY(lb_member) next;
    lb_host_job *share; /* NULL until it has joined */
    int32_t rank;
    lb_process leader, program; /* the second is the one that uses MPI */
    int connection, exited, bell;
    lb_calls calls;
    struct {
        int source, sink; /* both -1 once the input has ended */
        bool stalled;     /* the sink is full */
        bool awaited;     /* the scheduler has been told that the rank waits for it */
        uint64_t pieces;
        lb_time until;     /* a timer of the rank's ends that wait too, */
        lb_time next_look; /* and so does a signal */
    } input;
};

typedef struct {
    LIST_HEAD(, lb_host_job) shares;
    LIST_HEAD(, lb_member) strangers; /* have connected, but not yet joined */
} lb_host;

/* main.c; releases the message. */
void lb_host_tell(json_t *message);

/* members.c */
#define LB_MEMBER_WATCHES 3
void lb_member_accept(lb_host *host, int listener);
void lb_member_watch(const lb_member *member, struct pollfd watched[LB_MEMBER_WATCHES]);
void lb_member_serve(lb_host *host, lb_member *member, const struct pollfd *watched);
void lb_member_answer(lb_member *member, lb_service service);
lb_time lb_member_tend(lb_member *member); /* returns when to call it again */
bool lb_member_lacks_input(const lb_member *member);

/* orders.c. Draining returns when to call it again. */
void lb_host_obey(lb_host *host, const json_t *order);
lb_time lb_share_drain(lb_host_job *share);
