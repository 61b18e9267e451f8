/* The gang scheduler as a state machine: messages of scheduler/protocol.h go in, and messages and
 * lines of the history come out. It does no I/O and is handed the time, so that its tests are
 * transcripts. A peer is whatever pointer the caller uses to tell connections apart. */
#pragma once

#include "scheduler/history.h"
#include "topologies/model/topology.h"

typedef struct lb_scheduler lb_scheduler;

/* Who is at a connection's other end, as the kernel says. */
typedef struct {
    enum {
        LB_SENDER_TRUSTED, /* root, or anyone who can reach a cluster that is no class's */
        LB_SENDER_OWNER,   /* of a class; may do all but pose as a daemon or debug another's job */
        LB_SENDER_MEMBER,  /* may act on their own jobs alone */
    } role;
    uid_t user;
} lb_sender;

/* Neither function may keep what it is given, or call the scheduler. */
typedef struct {
    void *context;
    void (*send)(void *context, void *peer, const lb_gang_message *message);
    void (*record)(void *context, lb_history_entry entry);
} lb_scheduler_io;

lb_scheduler *lb_scheduler_new(const lb_topology *topology, lb_gang_settings settings,
                               uint32_t last_job, lb_scheduler_io io);
void lb_scheduler_free(lb_scheduler *scheduler);

void lb_scheduler_receive(lb_scheduler *scheduler, void *peer, lb_sender sender,
                          const lb_gang_message *message, lb_time now);

/* The peer's connection has closed. */
void lb_scheduler_lose(lb_scheduler *scheduler, void *peer, lb_time now);

/* Call it after either of the last two, and again at the time that it returns. */
lb_time lb_scheduler_step(lb_scheduler *scheduler, lb_time now);
