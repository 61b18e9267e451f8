/* Records for a trace what the timekeeper alone knows: each link's load, and what every thread and
 * packet had to wait for. It does no I/O, and never influences what it records.
 *
 * A host does one thing at a time: a thread has a turn, or a packet is delivered. The timekeeper
 * looks at the effects of each before the next happens. So whatever a host sends, and whichever of
 * its threads is woken, the cause is the host's latest activity. Following causes backwards from
 * any instant gives the critical path to it, under any BTL and through relays and boards. */
#pragma once

#include "clock/keeper/packet.h"
#include "clock/page.h"
#include "topologies/model/topology.h"

typedef lb_activity_id lb_record_sink(void *context, const lb_spool_record *record);

typedef struct {
    lb_activity_id id;
    lb_time time; /* when it had its effect */
    bool is_daemons;
} lb_cause;

typedef struct {
    lb_record_sink *sink; /* NULL while it is off */
    void *context;
    lb_activity_id generation; /* in the top bits of each id that it hands out */
    uint32_t host_count;
    size_t directed_link_count;
    struct lb_load_span *spans; /* by directed link */
    lb_cause *latest;           /* by scheduling domain */
    uint32_t last_domain;       /* that has acted */
} lb_recorder;

lb_recorder *lb_recorder_new(const lb_topology *topology);
void lb_recorder_free(lb_recorder *recorder);

/* Begins another trace, or with NULL records no more. Earlier activities then count as none. */
void lb_recorder_switch(lb_recorder *recorder, lb_record_sink *sink, void *context);

/* Records the links' loads up to their latest frames. */
void lb_recorder_flush(lb_recorder *recorder);

static inline bool lb_recorder_is_on(const lb_recorder *recorder)
{
    return recorder->sink;
}

/* Links. The first three are only for a recorder that is on. */

/* A frame will keep a link busy for so long, and has found so many bytes waiting. */
void lb_recorder_frame(lb_recorder *recorder, uint32_t directed_link, lb_time begins,
                       lb_time length, uint64_t queue);
lb_activity_id lb_recorder_crossing(lb_recorder *recorder, uint32_t directed_link,
                                    const lb_packet *packet, lb_time since, lb_activity_id cause);
void lb_recorder_delivery(lb_recorder *recorder, uint32_t host, lb_activity_id crossing,
                          lb_time now);
lb_activity_id lb_recorder_retransmission(lb_recorder *recorder, uint32_t lost_on,
                                          lb_time first_sent, lb_activity_id cause);
lb_activity_id lb_recorder_slice_wait(lb_recorder *recorder, uint32_t directed_link, lb_time since,
                                      lb_activity_id cause);

/* The cause of what a host sends now. */
lb_activity_id lb_recorder_latest(const lb_recorder *recorder, uint32_t host);

/* Threads. */

/* Its user sets the first two, and zeroes the rest. */
typedef struct {
    uint32_t number, domain;
    lb_activity_id activity;
    lb_actor actor; /* of that */
    lb_time last_turn;
    lb_time idle_from;     /* It has done no work between then and that turn. */
    lb_cause readiness;    /* of the first descriptor since its last turn */
    lb_cause signal;       /* of the latest signal or child's end since then */
    lb_time deadline;      /* of its latest wait that had one, */
    lb_activity_id set_by; /* and its activity when it first waited for that */
    lb_time polled_until;  /* when a polling loop's sleep last ended with nothing found */
} lb_recorded_thread;

typedef struct {
    lb_actor actor;
    lb_wait wait;      /* that the turn ends */
    lb_time idle_from; /* when the work before that wait was done */
    unsigned woken_by; /* lb_wake_reason */
    lb_time now;
} lb_recorded_turn;

void lb_recorder_descriptor_ready(lb_recorder *recorder, lb_recorded_thread *thread, lb_time now);
void lb_recorder_signal(lb_recorder *recorder, lb_recorded_thread *thread, lb_time now);

/* Returns the thread's activity as the spool numbers it. */
lb_activity_id lb_recorder_turn(lb_recorder *recorder, lb_recorded_thread *thread,
                                const lb_recorded_turn *turn);

void lb_recorder_exit(lb_recorder *recorder, const lb_recorded_thread *thread, lb_time now);
