/* Transcripts of the timekeeper's scheduler: which thread has a turn, and when. */
#include <stdio.h>

#include "clock/keeper/thread_scheduler.h"
#include "common/memory.h"
#include "common/tests/unit.h"

#define HOSTS 2
#define HEAD (HOSTS + LB_DOMAIN_HEAD)
#define FUTEX ((lb_futex){0x1000, 7})

enum {
    A,
    B,
    C,
    D,
    THREADS
};

static lb_event_queue event_queue;
static lb_task_scheduler *scheduler;
static lb_task tasks[THREADS];
static unsigned reasons[THREADS];
static lb_time now;
static char turns[100];

static void begin_turn(void *context, lb_task *task, unsigned woken_by, lb_time time)
{
    (void)context;
    size_t used = strlen(turns);
    snprintf(turns + used, sizeof turns - used, "%s%c@%lld", used ? " " : "",
             (char)('A' + (task - tasks)), (long long)time);
    reasons[task - tasks] = woken_by;
}

/* One digit for each thread: its scheduling domain. */
static void start_class(uint32_t cores, const char *domains, const uid_t *members)
{
    now = 0;
    scheduler = lb_task_scheduler_new(&event_queue, HOSTS, cores,
                                      &(lb_task_scheduler_io){NULL, begin_turn});
    for (size_t i = 0; domains[i]; i++)
        lb_task_scheduler_join(scheduler, &tasks[i], (uint32_t)(domains[i] - '0'), members[i]);
}

static void start(uint32_t cores, const char *domains)
{
    start_class(cores, domains, (uid_t[THREADS]){LB_NO_USER, LB_NO_USER, LB_NO_USER, LB_NO_USER});
}

static void finish(void)
{
    lb_task_scheduler_free(scheduler);
    lb_event_queue_clear(&event_queue);
}

/* Runs the clock as the timekeeper does, until a round has begun or the clock has to stand. */
static void expect_round(const char *expected)
{
    turns[0] = '\0';
    for (lb_queued_event first; (first = lb_event_queue_first(&event_queue)).event;) {
        bool joins_round =
            turns[0] && first.time == now && lb_event_class_of(first.rank) == LB_EVENT_HOST;
        if ((lb_task_scheduler_turns(scheduler) && !joins_round) ||
            (first.time > now && lb_task_scheduler_stalls(scheduler)))
            break;
        first.event->happen(first.event, now = first.time);
    }
    assert_string_equal(turns, expected);
}

static void work_and_wait(int thread, lb_time work, lb_wait wait, lb_futex_wake wake)
{
    lb_task_work(&tasks[thread], work, now);
    lb_task_wait(&tasks[thread], wait, wake, now);
}

static void asks_after(int thread, lb_time work)
{
    work_and_wait(thread, work, (lb_wait){0}, (lb_futex_wake){0});
}

static void waits(int thread, lb_wait wait)
{
    work_and_wait(thread, 0, wait, (lb_futex_wake){0});
}

static void leaves(int thread)
{
    lb_task_leave(&tasks[thread], now);
}

static void a_host_has_one_turn_at_a_time_in_the_order_of_joining(void **state)
{
    (void)state;
    start(4, "000");
    asks_after(C, 100);
    asks_after(B, 100);
    waits(A, (lb_wait){.deadline = 100});
    expect_round("A@100");
    expect_round("");
    leaves(A);
    expect_round("B@100");
    leaves(B);
    expect_round("C@100");
    finish();
}

static void a_thread_runs_in_its_turn_and_while_it_computes_ahead(void **state)
{
    (void)state;
    start(1, "01");
    asks_after(A, 100);
    assert_int_equal(lb_task_scheduler_running(scheduler), 0);
    lb_task_work(&tasks[B], 500, now);
    assert_int_equal(lb_task_scheduler_running(scheduler), 1);
    expect_round("A@100");
    assert_int_equal(lb_task_scheduler_running(scheduler), 2);
    lb_task_set_stopped(&tasks[B], true, now);
    leaves(A);
    assert_int_equal(lb_task_scheduler_running(scheduler), 0);
    finish();
}

static void hosts_take_their_turns_together_and_the_head_node_goes_last(void **state)
{
    (void)state;
    start(1, (char[]){'0' + HEAD, '1', '0', 0});
    for (int thread = A; thread <= C; thread++)
        waits(thread, (lb_wait){.deadline = 5});
    expect_round("C@5 B@5");
    leaves(C);
    expect_round("");
    leaves(B);
    expect_round("A@5");
    finish();
}

static void the_clock_never_passes_the_reported_work_of_a_running_thread(void **state)
{
    (void)state;
    start(1, "01");
    waits(B, (lb_wait){.deadline = 250});
    lb_task_work(&tasks[A], 200, now);
    expect_round("");
    assert_int_equal(now, 200);
    lb_task_work(&tasks[A], 200, now);
    expect_round("B@250");
    leaves(B);
    asks_after(A, 1);
    expect_round("A@401");
    finish();
}

static void threads_share_their_hosts_cores_evenly(void **state)
{
    (void)state;
    start(2, "0001");
    asks_after(A, 100);
    asks_after(B, 400);
    asks_after(C, 200);
    asks_after(D, 120);
    expect_round("D@120");
    leaves(D);
    expect_round("A@150"); /* at two thirds of a core each */
    leaves(A);
    expect_round("C@250");
    leaves(C);
    expect_round("B@450");
    finish();
}

static void a_stopped_thread_holds_nothing_up_and_its_work_stands_still(void **state)
{
    (void)state;
    start(2, "00");
    asks_after(A, 100);
    waits(B, (lb_wait){.deadline = 30});
    expect_round("B@30");
    lb_task_set_stopped(&tasks[A], true, now);
    waits(B, (lb_wait){.deadline = 1000});
    expect_round("B@1000");
    lb_task_set_stopped(&tasks[A], false, now);
    lb_task_set_stopped(&tasks[B], true, now);
    expect_round("A@1070");
    finish();
}

static void a_thread_that_is_away_holds_nothing_up(void **state)
{
    (void)state;
    start(1, "00");
    asks_after(A, 0);
    waits(B, (lb_wait){.deadline = 900});
    expect_round("A@0");
    lb_task_go_away(&tasks[A], now);
    expect_round("B@900");
    asks_after(A, 0);
    leaves(B);
    expect_round("A@900");
    finish();
}

static void a_futex_wakes_its_oldest_waiter_at_the_wakers_time(void **state)
{
    (void)state;
    start(4, "0000");
    waits(D, (lb_wait){LB_NEVER, .futex = {FUTEX.address, FUTEX.owner + 1}});
    waits(C, (lb_wait){LB_NEVER, .futex = FUTEX});
    waits(B, (lb_wait){LB_NEVER, .futex = FUTEX});
    work_and_wait(A, 70, (lb_wait){0}, (lb_futex_wake){FUTEX, .count = 1});
    lb_task_futex_changed(&tasks[C], now); /* It has seen what the waker did ahead of the clock. */
    expect_round("A@70");
    leaves(A);
    expect_round("C@70");
    assert_int_equal(reasons[C], LB_WOKEN_BY_FUTEX);
    leaves(C);
    expect_round("");
    finish();
}

static void a_barrier_opens_when_the_last_in_emulated_time_has_reached_it(void **state)
{
    (void)state;
    start(4, "00");
    work_and_wait(B, 500, (lb_wait){LB_NEVER, .futex = FUTEX}, (lb_futex_wake){0});
    work_and_wait(A, 70, (lb_wait){0}, (lb_futex_wake){FUTEX, INT32_MAX, true});
    expect_round("A@500");
    leaves(A);
    expect_round("B@500");
    finish();
}

static void a_member_of_a_class_wakes_only_their_own_threads(void **state)
{
    (void)state;
    start_class(4, "0000", (uid_t[]){1000, 1000, 1001, LB_NO_USER});
    for (int thread = D; thread >= B; thread--)
        waits(thread, (lb_wait){LB_NEVER, FUTEX, .for_neighbours = true});
    work_and_wait(A, 70, (lb_wait){0}, (lb_futex_wake){FUTEX, .count = 3});
    expect_round("A@70");
    lb_task_wake_neighbours(&tasks[A], now);
    leaves(A);
    expect_round("B@70");
    assert_int_equal(reasons[B], LB_WOKEN_BY_FUTEX | LB_WOKEN_BY_NEIGHBOUR);
    leaves(B);
    expect_round("");
    lb_task_wake_futex(&tasks[D], (lb_futex_wake){FUTEX, .count = 2}, now); /* as a daemon does */
    expect_round("C@70");
    finish();
}

static void a_wait_ends_only_by_what_it_listens_for(void **state)
{
    (void)state;
    start(4, "0001");
    waits(A, (lb_wait){.deadline = LB_NEVER});
    waits(B, (lb_wait){LB_NEVER, .for_descriptors = true});
    waits(C, (lb_wait){LB_NEVER, .for_neighbours = true});
    waits(D, (lb_wait){LB_NEVER, .for_neighbours = true});
    lb_task_descriptor_ready(&tasks[A], now);
    lb_task_descriptor_ready(&tasks[B], now);
    expect_round("B@0");
    lb_task_wake_neighbours(&tasks[B], now);
    leaves(B);
    expect_round("C@0");
    lb_task_recheck(&tasks[A], now);
    leaves(C);
    expect_round("A@0");
    assert_int_equal(reasons[A], LB_WOKEN_TO_RECHECK);
    assert_int_equal(reasons[B], LB_WOKEN_BY_DESCRIPTOR);
    assert_int_equal(reasons[C], LB_WOKEN_BY_NEIGHBOUR);
    finish();
}

static void a_descriptor_that_is_ready_before_the_wait_is_known_is_not_missed(void **state)
{
    (void)state;
    start(1, "0");
    asks_after(A, 0);
    expect_round("A@0");
    lb_task_descriptor_ready(&tasks[A], now);
    work_and_wait(A, 40, (lb_wait){LB_NEVER, .for_descriptors = true}, (lb_futex_wake){0});
    expect_round("A@40");
    waits(A, (lb_wait){LB_NEVER, .for_descriptors = true});
    expect_round("");
    finish();
}

static void the_head_node_can_be_served_ahead_of_the_hosts(void **state)
{
    (void)state;
    start(1, (char[]){'0', '0' + HEAD, 0});
    asks_after(A, 0);
    assert_false(lb_task_scheduler_serve_head(scheduler, now));
    asks_after(B, 0);
    assert_true(lb_task_scheduler_serve_head(scheduler, now));
    assert_int_equal(tasks[B].state, LB_TASK_RUNNING);
    assert_int_equal(tasks[A].state, LB_TASK_WAITING);
    finish();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_host_has_one_turn_at_a_time_in_the_order_of_joining),
        cmocka_unit_test(a_thread_runs_in_its_turn_and_while_it_computes_ahead),
        cmocka_unit_test(hosts_take_their_turns_together_and_the_head_node_goes_last),
        cmocka_unit_test(the_clock_never_passes_the_reported_work_of_a_running_thread),
        cmocka_unit_test(threads_share_their_hosts_cores_evenly),
        cmocka_unit_test(a_stopped_thread_holds_nothing_up_and_its_work_stands_still),
        cmocka_unit_test(a_thread_that_is_away_holds_nothing_up),
        cmocka_unit_test(a_futex_wakes_its_oldest_waiter_at_the_wakers_time),
        cmocka_unit_test(a_barrier_opens_when_the_last_in_emulated_time_has_reached_it),
        cmocka_unit_test(a_member_of_a_class_wakes_only_their_own_threads),
        cmocka_unit_test(a_wait_ends_only_by_what_it_listens_for),
        cmocka_unit_test(a_descriptor_that_is_ready_before_the_wait_is_known_is_not_missed),
        cmocka_unit_test(the_head_node_can_be_served_ahead_of_the_hosts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
