#include "clock/keeper/thread_scheduler.h"

#include <assert.h>
#include <stdlib.h>
#include <sys/param.h>

#include "common/memory.h"

/* Units of work in a nanosecond. Up to twelve threads divide it without a remainder. */
#define FINE 27720
#define MAX_WORK (INT64_MAX / 2 / FINE) /* nearly two days */

typedef struct lb_scheduling_domain {
    lb_event event; /* the next time that one of its threads finishes its work or its wait */
    lb_task_scheduler *scheduler;
    TAILQ_HEAD(, lb_task) tasks;
    lb_task *turn;
    lb_time updated_at; /* the time for which the threads' remaining work is right */
    unsigned working, running, stalls;
} lb_scheduling_domain;

struct lb_task_scheduler {
    lb_event_queue *event_queue;
    lb_task_scheduler_io io;
    uint32_t hosts, cores;
    unsigned turns, running, stalls;
    uint64_t waits_begun;
    lb_scheduling_domain domains[];
};

static bool works(const lb_task *task)
{
    return task->remaining > 0 && !task->is_stopped;
}

/* What each working thread gets done in a nanosecond. */
static int64_t work_rate_of(const lb_scheduling_domain *domain)
{
    uint32_t cores = domain->scheduler->cores;
    return domain->working <= cores ? FINE : MAX(FINE * cores / domain->working, 1);
}

/* Subtracts the work that has been done since the last update. The domain's event is never later
 * than the end of any thread's work, so the rate has been constant since then. */
static void update_work(lb_scheduling_domain *domain, lb_time now)
{
    assert(now >= domain->updated_at);
    if (domain->working && now > domain->updated_at) {
        int64_t done = (now - domain->updated_at) * work_rate_of(domain);
        lb_task *task = NULL;
        TAILQ_FOREACH (task, &domain->tasks, next)
            if (works(task)) {
                task->remaining = MAX(task->remaining - done, 0);
                task->worked_until = now;
            }
    }
    domain->updated_at = now;
}

static bool awaits(const lb_task *task, const lb_task *waker, lb_futex futex)
{
    return task->state == LB_TASK_WAITING && task->wait.futex.address == futex.address &&
           task->wait.futex.owner == futex.owner && !(task->woken_by & LB_WOKEN_BY_FUTEX) &&
           lb_member_reaches(waker->member, task->member);
}

/* Threads compute ahead of the clock, so the last to reach a barrier in real time need not be the
 * last in emulated time. Whoever wakes all waiters therefore waits for their work too. */
static bool awaits_barrier(const lb_task *waker)
{
    if (!waker->wake.is_barrier)
        return false;
    const lb_task *task = NULL;
    TAILQ_FOREACH (task, &waker->domain->tasks, next)
        if (awaits(task, waker, waker->wake.futex) && works(task))
            return true;
    return false;
}

/* When it may have a turn, if no more work were in the way. */
static lb_time due_time(const lb_task *task)
{
    if (task->state != LB_TASK_WAITING || task->is_stopped || task->remaining > 0 ||
        awaits_barrier(task))
        return LB_NEVER;
    return task->woken_by ? 0 : task->wait.deadline;
}

static void review(lb_scheduling_domain *domain, lb_time now)
{
    lb_task_scheduler *scheduler = domain->scheduler;
    lb_time due = LB_NEVER;
    int64_t min_work = INT64_MAX;
    scheduler->stalls -= domain->stalls;
    scheduler->running -= domain->running;
    domain->working = domain->running = domain->stalls = 0;
    const lb_task *task = NULL;
    TAILQ_FOREACH (task, &domain->tasks, next) {
        domain->stalls += lb_task_stalls(task);
        domain->running += lb_task_runs(task);
        domain->working += works(task);
        min_work = works(task) ? MIN(min_work, task->remaining) : min_work;
        lb_time own = domain->turn ? LB_NEVER : due_time(task);
        due = MIN(due, own);
    }
    scheduler->stalls += domain->stalls;
    scheduler->running += domain->running;
    if (domain->working)
        due = MIN(due, now + howmany(min_work, work_rate_of(domain)));
    lb_event_queue_set(scheduler->event_queue, &domain->event, MAX(due, now));
}

static void end_turn(lb_task *task)
{
    if (task->domain->turn != task)
        return;
    task->domain->turn = NULL;
    task->domain->scheduler->turns--;
}

static void wake_waiters(const lb_task *waker, lb_futex_wake wake)
{
    for (uint32_t woken = 0; woken < wake.count; woken++) {
        lb_task *oldest = NULL;
        lb_task *task = NULL;
        TAILQ_FOREACH (task, &waker->domain->tasks, next)
            if (awaits(task, waker, wake.futex) &&
                (!oldest || task->wait_order < oldest->wait_order))
                oldest = task;
        if (!oldest)
            return;
        oldest->woken_by |= LB_WOKEN_BY_FUTEX;
    }
}

static void begin_turn(lb_event *event, lb_time now)
{
    lb_scheduling_domain *domain = LB_CONTAINER(event, lb_scheduling_domain, event);
    const lb_task_scheduler_io *io = &domain->scheduler->io;
    update_work(domain, now);
    lb_task *task = NULL;
    TAILQ_FOREACH (task, &domain->tasks, next)
        if (!domain->turn && due_time(task) <= now)
            break;
    if (task) {
        assert(task->remaining == 0 && !task->is_stopped);
        unsigned woken_by = task->woken_by;
        domain->turn = task;
        domain->scheduler->turns++;
        task->state = LB_TASK_RUNNING;
        task->woken_by = 0;
        task->has_ready_descriptor = false;
        wake_waiters(task, task->wake);
        io->begin_turn(io->context, task, woken_by, now);
    }
    review(domain, now);
}

void lb_task_work(lb_task *task, lb_time work, lb_time now)
{
    update_work(task->domain, now);
    task->state = LB_TASK_RUNNING;
    task->remaining = MIN(task->remaining + MIN(work, MAX_WORK) * FINE, MAX_WORK * FINE);
    if (work > 0)
        end_turn(task);
    review(task->domain, now);
}

void lb_task_wait(lb_task *task, lb_wait wait, lb_futex_wake wake, lb_time now)
{
    update_work(task->domain, now);
    end_turn(task);
    task->state = LB_TASK_WAITING;
    task->worked_until = now;
    task->wait = wait;
    task->wake = wake;
    task->wait_order = task->domain->scheduler->waits_begun++;
    if (wait.for_descriptors && task->has_ready_descriptor)
        task->woken_by |= LB_WOKEN_BY_DESCRIPTOR;
    review(task->domain, now);
}

void lb_task_go_away(lb_task *task, lb_time now)
{
    update_work(task->domain, now);
    end_turn(task);
    task->state = LB_TASK_AWAY;
    review(task->domain, now);
}

void lb_task_leave(lb_task *task, lb_time now)
{
    update_work(task->domain, now);
    end_turn(task);
    TAILQ_REMOVE(&task->domain->tasks, task, next);
    review(task->domain, now);
}

void lb_task_set_stopped(lb_task *task, bool stopped, lb_time now)
{
    update_work(task->domain, now);
    task->is_stopped = stopped;
    if (stopped)
        end_turn(task);
    review(task->domain, now);
}

static void wake(lb_task *task, lb_wake_reason reason, lb_time now)
{
    update_work(task->domain, now);
    task->woken_by |= reason;
    review(task->domain, now);
}

void lb_task_recheck(lb_task *task, lb_time now)
{
    wake(task, LB_WOKEN_TO_RECHECK, now);
}

void lb_task_descriptor_ready(lb_task *task, lb_time now)
{
    task->has_ready_descriptor = true;
    if (task->state == LB_TASK_WAITING && task->wait.for_descriptors)
        wake(task, LB_WOKEN_BY_DESCRIPTOR, now);
}

void lb_task_wake_neighbours(lb_task *task, lb_time now)
{
    update_work(task->domain, now);
    lb_task *other = NULL;
    TAILQ_FOREACH (other, &task->domain->tasks, next)
        if (other != task && other->state == LB_TASK_WAITING && other->wait.for_neighbours &&
            lb_member_reaches(task->member, other->member))
            other->woken_by |= LB_WOKEN_BY_NEIGHBOUR;
    review(task->domain, now);
}

void lb_task_futex_changed(lb_task *task, lb_time now)
{
    const lb_task *other = NULL;
    TAILQ_FOREACH (other, &task->domain->tasks, next)
        if (other->state == LB_TASK_WAITING && other->wake.count &&
            awaits(task, other, other->wake.futex))
            return;
    if (task->state == LB_TASK_WAITING && task->wait.futex.address)
        wake(task, LB_WOKEN_BY_FUTEX, now);
}

void lb_task_wake_futex(lb_task *task, lb_futex_wake wake, lb_time now)
{
    update_work(task->domain, now);
    wake_waiters(task, wake);
    review(task->domain, now);
}

void lb_task_scheduler_join(lb_task_scheduler *scheduler, lb_task *task, uint32_t domain,
                            uid_t member)
{
    *task =
        (lb_task){.domain = &scheduler->domains[domain], .member = member, .state = LB_TASK_AWAY};
    TAILQ_INSERT_TAIL(&task->domain->tasks, task, next);
}

lb_task *lb_task_first_neighbour(const lb_task *task)
{
    return TAILQ_FIRST(&task->domain->tasks);
}

bool lb_task_has_own_core(const lb_task *task)
{
    unsigned busy = 0;
    const lb_task *other = NULL;
    TAILQ_FOREACH (other, &task->domain->tasks, next)
        busy += other != task && (works(other) || due_time(other) <= task->domain->updated_at);
    return busy < task->domain->scheduler->cores;
}

unsigned lb_task_scheduler_turns(const lb_task_scheduler *scheduler)
{
    return scheduler->turns;
}

unsigned lb_task_scheduler_stalls(const lb_task_scheduler *scheduler)
{
    return scheduler->stalls;
}

unsigned lb_task_scheduler_running(const lb_task_scheduler *scheduler)
{
    return scheduler->running;
}

bool lb_task_scheduler_serve_head(lb_task_scheduler *scheduler, lb_time now)
{
    lb_event *event = &scheduler->domains[scheduler->hosts + LB_DOMAIN_HEAD].event;
    if (lb_event_queue_time_of(scheduler->event_queue, event) > now)
        return false;
    begin_turn(event, now);
    return true;
}

lb_task_scheduler *lb_task_scheduler_new(lb_event_queue *event_queue, uint32_t hosts,
                                         uint32_t cores, const lb_task_scheduler_io *io)
{
    size_t count = hosts + LB_EXTRA_DOMAINS;
    lb_task_scheduler *scheduler =
        lb_calloc(1, sizeof *scheduler + count * sizeof(lb_scheduling_domain));
    *scheduler =
        (lb_task_scheduler){.event_queue = event_queue, .io = *io, .hosts = hosts, .cores = cores};
    for (uint32_t number = 0; number < count; number++) {
        lb_scheduling_domain *domain = &scheduler->domains[number];
        lb_event_class class = number == hosts + LB_DOMAIN_HEAD ? LB_EVENT_HEAD : LB_EVENT_HOST;
        *domain = (lb_scheduling_domain){
            .event = {.rank = lb_event_rank(class, number, 0), .happen = begin_turn},
            .scheduler = scheduler,
            .tasks = TAILQ_HEAD_INITIALIZER(domain->tasks)};
    }
    return scheduler;
}

void lb_task_scheduler_free(lb_task_scheduler *scheduler)
{
    free(scheduler);
}
