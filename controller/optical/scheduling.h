/* The schedule that the optical switch runs, and the change from one to the next. It does no I/O
 * and is handed the time.
 *
 * A change loses no frame, because it goes through these phases:
 *
 *   draining  The old schedule still runs, and the switch is given the new one's flows beside it.
 *             Ranks drain the pairs that will meet no more, relays pass on what they hold for
 *             those, and any circuits are drained and torn down.
 *   retiring  The new schedule runs. The old flows stay until the last old frame has passed.
 *
 * A schedule that is asked for during a change waits for its end, and the newest of those wins. */
#pragma once

#include "controller/optical/forwarding.h"
#include "topologies/model/schedule_notice.h"

typedef enum {
    LB_SCHEDULE_STEADY,
    LB_SCHEDULE_DRAINING,
    LB_SCHEDULE_RETIRING,
} lb_schedule_phase;

/* Anyone may read it. */
typedef struct lb_scheduling {
    lb_circuit_table *circuits; /* whose revisions it shares */
    lb_schedule_notice notice;  /* `wanted` is the newest request, until that runs */
    lb_schedule_phase phase;
    lb_circuit_schedule other; /* the coming one while draining, and the last one while retiring */
    uint32_t *meetings, *coming_meetings; /* NULL before the first schedule, and unless draining */
    bool is_request_new;                  /* `wanted` is not the coming one. */
    bool is_resumed;   /* The change is an earlier controller's, whose ranks have to drain too. */
    uint64_t changes;  /* that have been begun */
    uint64_t revision; /* of the program that has the coming flows */
    lb_time not_before, look_at, give_up_at;
    uint64_t bytes; /* that the optical ports had sent at the last look */

    /* Whether a rank has yet to say that it has drained. It may be NULL. */
    bool (*senders_remain)(void *context);
    void *context;
} lb_scheduling;

/* Takes over the notice's schedules. A change that it names does not end before `not_before`. */
void lb_scheduling_init(lb_scheduling *self, lb_circuit_table *circuits, lb_schedule_notice notice,
                        lb_time not_before);
void lb_scheduling_clear(lb_scheduling *self);

/* Takes over the schedule, which may be none. */
void lb_scheduling_request(lb_scheduling *self, lb_circuit_schedule schedule);

/* Returns whether the notice and the forwarding tables have changed. Call it after a request, after
 * progress of the optical switch, the circuits or the senders, and at the deadline. */
bool lb_scheduling_advance(lb_scheduling *self, const lb_progress *progress, lb_time now);
lb_time lb_scheduling_deadline(const lb_scheduling *self, lb_time now);

static inline bool lb_scheduling_is_settled(const lb_scheduling *self)
{
    return self->phase == LB_SCHEDULE_STEADY && !self->notice.has_wanted;
}

void lb_scheduling_add_flows(const lb_scheduling *self, lb_flow_set *program);

/* An entry of lb_schedule_meetings, but 0 for a pair that is being drained, and for a host with a
 * failed port. */
uint32_t lb_scheduling_meetings(const lb_scheduling *self, uint32_t from, uint32_t to);

/* Whether the host meets any other that it will not meet in the coming schedule. */
bool lb_scheduling_drains(const lb_scheduling *self, uint32_t host);

/* Under a schedule, a host is known by the address of its first optical port. */
uint32_t lb_scheduling_address(const lb_scheduling *self, uint32_t host);

/* Under a schedule, replaces the routes of a table that has room for one to each rank. */
void lb_scheduling_fill_table(const lb_scheduling *self, const lb_placement *placement,
                              lb_route_table *table);
