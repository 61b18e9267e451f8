#include "clock/keeper/loop.h"

#include <sched.h>
#include <sys/epoll.h>
#include <sys/param.h>

#include "clock/keeper/speed_limit.h"
#include "common/memory.h"

#define MAX_POLLING (500 * LB_MICROSECOND) /* real */
#define EVENTS_BETWEEN_LOOKS 65536 /* so that requests are answered however busy the links are */

typedef struct {
    lb_keeper *keeper;
    lb_threads *threads;
    lb_task_scheduler *scheduler;
    const lb_workers *workers;
    lb_speed_limit limit;
    uint32_t sleeps;
    struct epoll_event ready[256];
} loop;

static int await_descriptors(loop *self, int timeout)
{
    return epoll_wait(self->keeper->watches, self->ready, LB_COUNT(self->ready), timeout);
}

static void serve_descriptors(loop *self, int count)
{
    self->keeper->must_look = count < 0 || count == LB_COUNT(self->ready);
    for (int i = 0; i < count; i++) {
        epoll_data_t tag = self->ready[i].data;
        if (tag.u64 < LB_MAX_THREADS)
            lb_threads_descriptor_ready(self->keeper->parts, (uint32_t)tag.u64);
        else
            lb_keeper_dispatch(self->keeper, tag.u64);
    }
}

/* Returns how many descriptors are ready. */
static int sleep_until(loop *self, lb_real_time real)
{
    self->keeper->page->sleep = (self->sleeps += 2) + 1;
    int count =
        lb_threads_call(self->threads) ? 0 : await_descriptors(self, lb_real_poll_timeout(real));
    self->keeper->page->sleep = 0;
    return count;
}

/* Waking an idle processor can take longer than the other machine needs to answer. So this polls
 * for a while, unless a thread could use the processor. It yields, as nodes may share a core. */
static int await_other_machine(loop *self)
{
    lb_real_time began = lb_real_now();
    while (!lb_task_scheduler_running(self->scheduler) && lb_real_since(began) < MAX_POLLING) {
        int count = await_descriptors(self, 0);
        if (count || lb_threads_call(self->threads))
            return count;
        sched_yield();
    }
    return sleep_until(self, LB_REAL_NEVER);
}

/* Whatever ends the wait from outside happens at the time that an idle clock has reached. */
static void idle_until(loop *self, lb_time next)
{
    lb_keeper *keeper = self->keeper;
    lb_speed_limit_update(&self->limit, keeper->now, lb_real_now(), false);
    if (self->limit.allowed >= next)
        return;
    int count = sleep_until(self, lb_speed_limit_real_time(&self->limit, next));
    lb_speed_limit_update(&self->limit, keeper->now, lb_real_now(), true);
    keeper->now = MAX(keeper->now, MIN(self->limit.allowed, next - 1));
    serve_descriptors(self, count);
}

static void begin_round(loop *self)
{
    const lb_keeper *keeper = self->keeper;
    for (lb_queued_event first;
         (first = lb_event_queue_first(&keeper->event_queue)).time <= keeper->now &&
         lb_event_class_of(first.rank) == LB_EVENT_HOST;)
        first.event->happen(first.event, keeper->now);
}

/* Lets events happen until one needs a look at the descriptors, or the clock has to wait. */
static void advance(loop *self)
{
    lb_keeper *keeper = self->keeper;
    for (int done = 0; !keeper->must_look && !lb_task_scheduler_turns(self->scheduler); done++) {
        lb_queued_event first = lb_event_queue_first(&keeper->event_queue);
        if (first.time > keeper->now &&
            (lb_task_scheduler_stalls(self->scheduler) || lb_workers_stall(self->workers))) {
            serve_descriptors(self, sleep_until(self, LB_REAL_NEVER));
            return;
        }
        if (!first.event || first.time > MAX(keeper->now, self->limit.allowed)) {
            idle_until(self, first.time);
            return;
        }
        keeper->now = MAX(keeper->now, first.time);
        if (lb_event_class_of(first.rank) == LB_EVENT_HOST)
            begin_round(self);
        else
            first.event->happen(first.event, keeper->now);
        keeper->must_look |= done == EVENTS_BETWEEN_LOOKS;
    }
}

/* Takes one step towards settling, unless this machine has. */
static bool settles(loop *self)
{
    lb_keeper *keeper = self->keeper;
    keeper->must_look |= lb_threads_attend(self->threads);
    if (lb_task_scheduler_turns(self->scheduler)) {
        serve_descriptors(self, sleep_until(self, LB_REAL_NEVER));
        keeper->must_look = true;
    } else if (keeper->must_look) {
        serve_descriptors(self, await_descriptors(self, 0));
    } else {
        return true;
    }
    return false;
}

void lb_keeper_run(lb_keeper *keeper, lb_threads *threads, const lb_workers *workers,
                   double dilation)
{
    loop self = {.keeper = keeper,
                 .threads = threads,
                 .scheduler = lb_threads_scheduler(threads),
                 .workers = workers,
                 .limit = {dilation, keeper->now, lb_real_now()}};
    for (lb_real_time held_until;;) {
        if (!settles(&self))
            continue;
        if (!lb_workers_have_settled(workers))
            serve_descriptors(&self, await_other_machine(&self));
        else if (!lb_real_is_set(held_until = lb_threads_held_until(threads)))
            advance(&self);
        else if (!lb_task_scheduler_serve_head(self.scheduler, keeper->now))
            serve_descriptors(&self, sleep_until(&self, held_until));
    }
}

void lb_keeper_follow(lb_keeper *keeper, lb_threads *threads, lb_lead *lead)
{
    loop self = {.keeper = keeper, .threads = threads, .scheduler = lb_threads_scheduler(threads)};
    for (;;) {
        if (!settles(&self))
            continue;
        if (lb_lead_takes_round(lead)) {
            begin_round(&self);
        } else {
            lb_lead_settle(lead, threads);
            serve_descriptors(&self, await_other_machine(&self));
        }
    }
}
