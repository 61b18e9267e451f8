#include "clock/keeper/threads.h"

#include <linux/futex.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "clock/keeper/processes.h"
#include "clock/keeper/thread_report.h"
#include "clock/keeper/watchdog.h"
#include "common/log.h"
#include "common/memory.h"

#define MAX_HOLD (5 * LB_SECOND) /* real; whoever the daemon waits for may have been stopped */
#define MAX_EXIT_TIME LB_SECOND

typedef struct lb_thread {
    lb_task task;
    lb_watched watched;
    lb_recorded_thread recorded;
    uint32_t domain;
    LIST_ENTRY(lb_thread) next;
    lb_threads *all;
    lb_process *process;
    lb_part *part;
    lb_time work; /* as far as the scheduler has been told */
    bool asks_tcp, holds_clock, holds_without_limit;
    bool is_frozen; /* stopped, but not by the kernel */
} thread;

struct lb_threads {
    lb_keeper *keeper;
    lb_task_scheduler *scheduler;
    lb_threads_io io;
    lb_watchdog *watchdog;
    lb_processes *processes;
    unsigned holders, unlimited_holders;
    lb_real_time held_until;
    uint64_t turns;
    uint32_t admitted;
};

static lb_thread_slot *slot_of(const thread *one)
{
    return &one->watched.part->slots[one->watched.slot];
}

static void note(thread *one, lb_thread_event event)
{
    one->all->io.note(one->all->io.context, &one->recorded, event);
}

static void rewatch(thread *one, bool begins)
{
    lb_watch_reason reason = one->task.state == LB_TASK_RUNNING ? LB_WATCHED_RUNNING : LB_UNWATCHED;
    if (one->task.is_stopped)
        reason = one->is_frozen ? LB_UNWATCHED : LB_WATCHED_STOPPED;
    lb_watchdog_watch(one->all->watchdog, &one->watched, reason, begins);
}

static void begin_turn(void *context, lb_task *task, unsigned woken_by, lb_time now)
{
    lb_threads *all = context;
    thread *one = LB_CONTAINER(task, thread, task);
    lb_thread_slot *slot = slot_of(one);
    lb_tcp_query query = one->asks_tcp ? slot->query : (lb_tcp_query){0};
    slot->activity = all->io.turn(
        all->io.context, &one->recorded,
        &(lb_recorded_turn){slot->actor, task->wait, task->worked_until, woken_by, now},
        one->asks_tcp ? &query : NULL, task->member);
    if (one->asks_tcp)
        slot->query = query;
    one->asks_tcp = false;
    all->turns++;
    rewatch(one, true);
    slot->processor = LB_NO_PROCESSOR;
    slot->now = now;
    slot->woken_by = woken_by;
    slot->worked_until = task->worked_until;
    slot->number = one->recorded.number;
    slot->has_own_core = lb_task_has_own_core(task);
    slot->state = LB_SLOT_STATE_RUNNING;
    syscall(SYS_futex, &slot->state, FUTEX_WAKE, 1);
}

static void set_holding(thread *one, bool holds, bool without_limit)
{
    lb_threads *all = one->all;
    if ((holds && !one->holds_clock) || (one->holds_without_limit && !without_limit))
        all->held_until = lb_real_after(lb_real_now(), MAX_HOLD);
    all->holders += holds - one->holds_clock;
    one->holds_clock = holds;
    all->unlimited_holders += without_limit - one->holds_without_limit;
    one->holds_without_limit = without_limit;
}

static void remove_thread(thread *one)
{
    lb_threads *all = one->all;
    set_holding(one, false, false);
    note(one, LB_THREAD_EXITED);
    lb_watchdog_watch(all->watchdog, &one->watched, LB_UNWATCHED, false);
    lb_task_leave(&one->task, all->keeper->now);
    slot_of(one)->state = LB_SLOT_STATE_FREE;
    one->part->by_slot[one->watched.slot] = NULL;
    LIST_REMOVE(one, next);
    free(one);
}

static void remove_threads(lb_process *of, const thread *kept)
{
    for (thread *one = LIST_FIRST(&of->threads), *next = NULL; one; one = next) {
        next = LIST_NEXT(one, next);
        if (one != kept)
            remove_thread(one);
    }
}

static void follow_death(lb_process *dead)
{
    remove_threads(dead, NULL);
}

/* The kernel does its part by itself. This makes it happen at a definite instant. */
static void follow_signal(lb_process *to, int number)
{
    bool stops = number == SIGSTOP || number == LB_FREEZE_SIGNAL;
    thread *one = NULL;
    LIST_FOREACH (one, &to->threads, next) {
        lb_time now = one->all->keeper->now;
        if (number == SIGKILL && one->task.state == LB_TASK_AWAY)
            lb_task_work(&one->task, 0, now); /* The clock waits for its death. */
        if (stops || number == SIGCONT || number == SIGKILL) {
            one->is_frozen = number == LB_FREEZE_SIGNAL;
            lb_task_set_stopped(&one->task, stops, now);
            rewatch(one, false);
        }
        if (!stops) {
            note(one, LB_THREAD_SIGNALLED);
            lb_task_recheck(&one->task, now);
        }
    }
}

static void set_frozen(lb_process *whole, bool freezes)
{
    thread *one = NULL;
    LIST_FOREACH (one, &whole->threads, next) {
        if (freezes ? one->task.is_stopped : !one->is_frozen)
            continue;
        one->is_frozen = freezes;
        lb_task_set_stopped(&one->task, freezes, one->all->keeper->now);
        rewatch(one, false);
    }
}

/* Machines take their numbers in turn, so no two have the same. */
static uint32_t next_number(lb_threads *all)
{
    const lb_machines *machines = &all->keeper->machines;
    return ++all->admitted * (uint32_t)MAX(machines->count, 1) + machines->own;
}

/* A member's slot stands only for a process of theirs. */
static thread *admit(lb_part *part, uint32_t number)
{
    lb_threads *all = part->threads;
    lb_thread_slot *slot = &part->memory->slots[number];
    uint32_t domain = *(volatile uint32_t *)&slot->domain;
    pid_t id = slot->process;
    bool is_sound = domain < all->keeper->topology->host_count + LB_EXTRA_DOMAINS &&
                    (part->member == LB_NO_USER || lb_user_of_process(id) == part->member);
    lb_process *of = is_sound ? lb_processes_add(all->processes, id, slot->parent) : NULL;
    if (!of) {
        slot->state = LB_SLOT_STATE_FREE;
        return NULL;
    }
    of->member = part->member;
    part->slots_admitted = MAX(part->slots_admitted, number + 1);
    thread *one = part->by_slot[number] = lb_malloc(sizeof *one);
    *one = (thread){.watched = {of->id, slot->thread, part->memory, number},
                    .recorded = {.number = next_number(all), .domain = domain},
                    .domain = domain,
                    .all = all,
                    .process = of,
                    .part = part};
    lb_debug("thread %d of process %d joins domain %u", one->watched.thread, of->id, domain);
    LIST_INSERT_HEAD(&of->threads, one, next);
    lb_task_scheduler_join(all->scheduler, &one->task, domain, part->member);
    return one;
}

static void take_sighting(thread *one, lb_sighting seen)
{
    lb_threads *all = one->all;
    if (seen == LB_SEEN_CONTINUED)
        lb_task_set_stopped(&one->task, false, all->keeper->now);
    else if (one->task.state == LB_TASK_RUNNING)
        lb_task_go_away(&one->task, all->keeper->now);
    if (seen == LB_SEEN_STOPPED)
        lb_process_tell_parent(one->process);
    if (seen != LB_SEEN_UNRESPONSIVE)
        return;
    char what[64];
    snprintf(what, sizeof what, "process %d did not load the clock library", one->process->id);
    lb_parts_note_escape(all->keeper, what);
}

static void answer_call_query(const thread *asker)
{
    lb_thread_slot *slot = slot_of(asker);
    pid_t wanted = slot->asks_about;
    slot->blocked = (lb_blocked_call){0};
    for (lb_task *each = lb_task_first_neighbour(&asker->task); each;
         each = TAILQ_NEXT(each, next)) {
        const thread *other = LB_CONTAINER(each, thread, task);
        if (other->watched.thread == wanted && slot_of(other)->state == LB_SLOT_STATE_WAITING &&
            lb_member_reaches(asker->task.member, each->member) &&
            (each->member == LB_NO_USER || tgkill(other->process->id, wanted, 0) == 0))
            slot->blocked = slot_of(other)->blocked;
    }
    slot->asks_about = 0;
    syscall(SYS_futex, &slot->asks_about, FUTEX_WAKE, 1);
}

static void take_notices(thread *one, unsigned notices)
{
    lb_threads *all = one->all;
    const lb_thread_slot *slot = slot_of(one);
    lb_time now = all->keeper->now;
    one->asks_tcp |= notices & LB_NOTICE_TCP_QUERY;
    if (notices & LB_NOTICE_REPLACED) {
        remove_threads(one->process, one);
        lb_watchdog_watch(all->watchdog, &one->watched, LB_UNWATCHED, false);
        one->watched.thread = one->process->id;
    }
    if (notices & LB_NOTICE_CALL_QUERY)
        answer_call_query(one);
    if (notices & LB_NOTICE_RECHECK)
        lb_task_recheck(&one->task, now);
    if (notices & LB_NOTICE_FUTEX_CHANGED)
        lb_task_futex_changed(&one->task, now);
    if (notices & LB_NOTICE_FOR_NEIGHBOURS)
        lb_task_wake_neighbours(&one->task, now);
    if (!(notices & LB_NOTICE_SIGNALLED))
        return;
    pid_t target = MAX(slot->signal.target, -INT32_MAX);
    lb_process_follow_kill(one->process, target, slot->signal.number);
    if (target < -1 && slot->signal.is_daemons)
        lb_process_follow_switch(one->process, -target, slot->signal.number);
}

/* Whoever joins the thread must find it gone, and that takes the kernel a moment. */
static void await_exit(const thread *one)
{
    lb_real_time began = lb_real_now();
    while (slot_of(one)->wake.count && one->watched.thread != one->watched.process &&
           tgkill(one->watched.process, one->watched.thread, 0) == 0 &&
           lb_real_since(began) < MAX_EXIT_TIME)
        sched_yield();
}

static void take_report(thread *one, uint32_t state, unsigned notices)
{
    const lb_thread_slot *slot = slot_of(one);
    lb_time now = one->all->keeper->now;
    lb_sighting seen = one->watched.seen;
    lb_time work = slot->work;
    work = work > one->work ? work - one->work : 0;
    if (one->task.state != LB_TASK_WAITING) {
        one->work += work;
        if (work || state == LB_SLOT_STATE_RUNNING)
            lb_task_work(&one->task, work, now);
        if (state == LB_SLOT_STATE_WAITING)
            lb_task_wait(&one->task, slot->wait, slot->wake, now);
        if (state == LB_SLOT_STATE_AWAY)
            lb_task_go_away(&one->task, now);
        if (one->task.member == LB_NO_USER) /* Only daemons hold the clock. */
            set_holding(one, slot->holds_clock, slot->holds_without_limit);
    }
    take_notices(one, notices);
    if (seen != LB_SEEN_NOTHING)
        take_sighting(one, seen);
}

/* Another thread of the process may have begun its wait just before, without a turn. Its slot has
 * to be read first, or it would miss the wake-up. Whatever that slot says, no thread leaves here.
 */
static void wake_early(thread *waker)
{
    lb_threads *all = waker->all;
    lb_futex_wake wake = slot_of(waker)->early_wake;
    slot_of(waker)->has_early_wake = false;
    thread *other = NULL;
    LIST_FOREACH (other, &waker->process->threads, next) {
        lb_thread_slot *slot = slot_of(other);
        if (other == waker || other->task.state == LB_TASK_WAITING ||
            slot->state != LB_SLOT_STATE_WAITING || slot->notices & LB_NOTICE_REPLACED)
            continue;
        unsigned notices = atomic_fetch_and(&slot->notices, LB_NOTICE_REPLACED);
        take_report(other, LB_SLOT_STATE_WAITING, notices & ~(unsigned)LB_NOTICE_REPLACED);
        rewatch(other, false);
    }
    lb_task_wake_futex(&waker->task, wake, all->keeper->now);
}

/* The notices are read both before and after the state. What a thread said before it began to wait
 * must be known by its next turn, but a changed futex counts only once the wait is known. */
static void attend_to(lb_part *part, uint32_t number)
{
    lb_thread_slot *slot = &part->memory->slots[number];
    unsigned notices = atomic_exchange(&slot->notices, 0);
    uint32_t state = slot->state;
    notices |= atomic_fetch_and(&slot->notices, LB_NOTICE_FUTEX_CHANGED) &
               ~(unsigned)LB_NOTICE_FUTEX_CHANGED;
    thread *one = part->by_slot[number];
    if (!one && (state != LB_SLOT_STATE_WAITING || !(one = admit(part, number))))
        return;
    if (slot->has_early_wake)
        wake_early(one);
    take_report(one, state, notices);
    if (state == LB_SLOT_STATE_EXITED) {
        await_exit(one);
        lb_task_wake_futex(&one->task, slot->wake, part->threads->keeper->now);
        remove_thread(one);
    } else {
        rewatch(one, false);
    }
}

static size_t attention_words(const lb_part *part)
{
    return howmany(MAX(lb_part_slots_used(part->memory), part->slots_admitted), 64);
}

bool lb_threads_attend(lb_threads *threads)
{
    bool any = false;
    for (lb_part *part = threads->keeper->parts; part; part = part->next) {
        _Atomic uint64_t *attention = part->memory->attention;
        for (size_t word = 0, count = attention_words(part); word < count; word++) {
            uint64_t calls = attention[word] ? atomic_exchange(&attention[word], 0) : 0;
            for (; calls; calls &= calls - 1, any = true)
                attend_to(part, (uint32_t)(64 * word + (size_t)__builtin_ctzll(calls)));
        }
    }
    return any;
}

bool lb_threads_call(const lb_threads *threads)
{
    for (const lb_part *part = threads->keeper->parts; part; part = part->next)
        for (size_t word = 0, count = attention_words(part); word < count; word++)
            if (part->memory->attention[word])
                return true;
    return false;
}

void lb_threads_descriptor_ready(const lb_part *part, uint32_t slot)
{
    const lb_keeper *keeper = part->threads->keeper;
    thread *one = part->by_slot[slot];
    if (!one)
        return;
    note(one, LB_THREAD_DESCRIPTOR_READY);
    lb_task_descriptor_ready(&one->task, keeper->now);
}

/* A member can add what is always ready, so this takes no more than all slots could give. */
static void on_members_descriptors(lb_watch *watches)
{
    const lb_part *part = LB_CONTAINER(watches, lb_part, watches);
    struct epoll_event ready[256];
    int count = LB_COUNT(ready);
    for (int taken = 0; count == LB_COUNT(ready) && taken <= LB_MAX_THREADS; taken += count) {
        count = epoll_wait(watches->fd, ready, LB_COUNT(ready), 0);
        for (int i = 0; i < count; i++)
            if (ready[i].data.u64 < LB_MAX_THREADS)
                lb_threads_descriptor_ready(part, (uint32_t)ready[i].data.u64);
    }
}

void lb_threads_add_part(lb_threads *threads, lb_part *part)
{
    part->threads = threads;
    part->watches = (lb_watch){part->fds[LB_WATCHES_FD], on_members_descriptors};
    lb_keeper_watch(threads->keeper, &part->watches, EPOLLIN);
}

lb_real_time lb_threads_held_until(lb_threads *threads)
{
    if (threads->unlimited_holders)
        return LB_REAL_NEVER;
    if (threads->holders && lb_real_is_set(threads->held_until) &&
        lb_real_has_come(threads->held_until, lb_real_now())) {
        lb_parts_note_escape(
            threads->keeper,
            "a switch or daemon gave no answer for 5 real seconds, and the clock went on");
        threads->held_until = (lb_real_time){0};
    }
    return threads->holders ? threads->held_until : (lb_real_time){0};
}

void lb_threads_describe(const lb_threads *threads, FILE *out)
{
    const lb_topology *topology = threads->keeper->topology;
    for (uint32_t domain = 0; domain < topology->host_count + LB_EXTRA_DOMAINS; domain++) {
        for (const lb_part *part = threads->keeper->parts; part; part = part->next) {
            for (size_t slot = 0; slot < 64 * attention_words(part); slot++) {
                const thread *one = part->by_slot[slot];
                if (one && one->domain == domain)
                    lb_thread_report(
                        out, domain < topology->host_count ? topology->nodes[domain].name : "head",
                        &one->task, slot_of(one), threads->keeper->now);
            }
        }
    }
}

uint64_t lb_threads_turns(const lb_threads *threads)
{
    return threads->turns;
}

lb_task_scheduler *lb_threads_scheduler(const lb_threads *threads)
{
    return threads->scheduler;
}

lb_threads *lb_threads_new(lb_keeper *keeper, const lb_threads_io *io)
{
    lb_watchdog *watchdog = lb_watchdog_start(keeper->page, keeper->parts->doorbell.fd);
    if (!watchdog)
        return NULL;
    lb_threads *all = lb_calloc(1, sizeof *all);
    all->keeper = keeper;
    keeper->parts->threads = all;
    all->io = *io;
    all->watchdog = watchdog;
    all->processes =
        lb_processes_new(keeper, &(lb_process_events){follow_death, follow_signal, set_frozen});
    all->scheduler =
        lb_task_scheduler_new(&keeper->event_queue, keeper->topology->host_count,
                              keeper->topology->slots, &(lb_task_scheduler_io){all, begin_turn});
    return all;
}
