/* Decides which thread acts when, and what its computation costs. It does no I/O.
 *
 * A thread reports work: emulated nanoseconds on a core of its own. A host's threads share its
 * cores evenly, which turns work into time. A thread acts where others can see it only during a
 * turn, and a turn is granted once all its work is done. The invariants:
 *   - A turn takes no time, and a host has one turn at a time.
 *   - The clock never passes a running thread's reported work, so nothing happens in its past.
 *   - Turns go in rounds. All hosts with a thread that is due get theirs together, and nothing else
 *     happens until all have ended. Hosts meet only through links, so their order does not matter.
 *   - The head node's daemons have a round to themselves, as they talk to all hosts directly.
 *   - Within a host, threads that are due go in the order in which they joined.
 *   - The thread of a class's member wakes, and waits for, only threads of the same member.
 * A thread that is stopped, or away in a wait that the clock cannot follow, holds nothing up. */
#pragma once

#include <sys/queue.h>

#include "clock/keeper/event_queue.h"
#include "clock/page.h"
#include "common/membership.h"

typedef struct lb_task_scheduler lb_task_scheduler;

/* Its user embeds it, and only reads it. */
typedef struct lb_task {
    TAILQ_ENTRY(lb_task) next;
    struct lb_scheduling_domain *domain;
    uid_t member; /* of a class, or LB_NO_USER */
    enum {
        LB_TASK_WAITING,
        LB_TASK_RUNNING,
        LB_TASK_AWAY
    } state;
    lb_wait wait;
    lb_futex_wake wake;   /* to be carried out when its turn begins */
    uint64_t wait_order;  /* the order of futex waiters */
    int64_t remaining;    /* work, in a finer unit */
    lb_time worked_until; /* when that was last done */
    unsigned woken_by;    /* lb_wake_reason */
    bool is_stopped;
    bool has_ready_descriptor; /* since its turn began */
} lb_task;

typedef struct {
    void *context;
    void (*begin_turn)(void *context, lb_task *task, unsigned woken_by, lb_time now);
} lb_task_scheduler_io;

/* It has one scheduling domain for each host, and the extra ones of clock/page.h. */
lb_task_scheduler *lb_task_scheduler_new(lb_event_queue *event_queue, uint32_t hosts,
                                         uint32_t cores, const lb_task_scheduler_io *io);
void lb_task_scheduler_free(lb_task_scheduler *scheduler);

/* It begins away, until it reports work or a wait. */
void lb_task_scheduler_join(lb_task_scheduler *scheduler, lb_task *task, uint32_t domain,
                            uid_t member);

/* The first of the threads of its scheduling domain. The others follow by `next`. */
lb_task *lb_task_first_neighbour(const lb_task *task);

/* Whether what a thread of the first user does may touch a thread of the second. */
static inline bool lb_member_reaches(uid_t member, uid_t other)
{
    return member == LB_NO_USER || member == other;
}

/* The thread is running, and has done so much more. Any work ends its turn. */
void lb_task_work(lb_task *task, lb_time work, lb_time now);

/* It wants a turn once its work is done and the wait is over. */
void lb_task_wait(lb_task *task, lb_wait wait, lb_futex_wake wake, lb_time now);

void lb_task_go_away(lb_task *task, lb_time now);
void lb_task_leave(lb_task *task, lb_time now);

/* A stopped thread's work stands still. */
void lb_task_set_stopped(lb_task *task, bool stopped, lb_time now);

/* Each ends a wait that listens for it. Every wait listens for the first. */
void lb_task_recheck(lb_task *task, lb_time now);
void lb_task_descriptor_ready(lb_task *task, lb_time now);
void lb_task_wake_neighbours(lb_task *task, lb_time now);
void lb_task_wake_futex(lb_task *task, lb_futex_wake wake, lb_time now);

/* Ends a futex wait, unless the thread that made the change has yet to reach that time. */
void lb_task_futex_changed(lb_task *task, lb_time now);

/* No event may happen while there are turns, and no later one while threads stall the clock. */
unsigned lb_task_scheduler_turns(const lb_task_scheduler *scheduler);
unsigned lb_task_scheduler_stalls(const lb_task_scheduler *scheduler);

/* How many threads are using a real processor, in a turn or ahead of the clock. */
unsigned lb_task_scheduler_running(const lb_task_scheduler *scheduler);

static inline bool lb_task_runs(const lb_task *task)
{
    return task->state == LB_TASK_RUNNING && !task->is_stopped;
}

static inline bool lb_task_stalls(const lb_task *task)
{
    return lb_task_runs(task) && task->remaining == 0;
}

/* Whether work that it begins now would go at full speed. */
bool lb_task_has_own_core(const lb_task *task);

/* Gives a turn to a daemon of the head node, if one is due, ahead of all other events. */
bool lb_task_scheduler_serve_head(lb_task_scheduler *scheduler, lb_time now);
