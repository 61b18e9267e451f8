/* The event queue's order: by time, and at one instant by rank. */
#include "clock/keeper/event_queue.h"
#include "common/memory.h"
#include "common/tests/unit.h"

static void expect_next(lb_event_queue *event_queue, lb_event *event, lb_time time)
{
    assert_ptr_equal(lb_event_queue_first(event_queue).event, event);
    assert_int_equal(lb_event_queue_first(event_queue).time, time);
    lb_event_queue_set(event_queue, event, LB_NEVER);
}

static void frames_move_first_then_hosts_and_the_head_node_last(void **state)
{
    (void)state;
    lb_event_queue event_queue = {0};
    lb_event head = {.rank = lb_event_rank(LB_EVENT_HEAD, 0, 0)};
    lb_event host = {.rank = lb_event_rank(LB_EVENT_HOST, 255, 0)};
    lb_event far_link = {.rank = lb_event_rank(LB_EVENT_ARRIVAL, 900, 0)};
    lb_event near_link = {.rank = lb_event_rank(LB_EVENT_ARRIVAL, 3, UINT32_MAX)};
    lb_event *all[] = {&head, &host, &far_link, &near_link};
    for (size_t i = 0; i < LB_COUNT(all); i++)
        lb_event_queue_set(&event_queue, all[i], 50);
    assert_int_equal(lb_event_class_of(host.rank), LB_EVENT_HOST);
    expect_next(&event_queue, &near_link, 50);
    expect_next(&event_queue, &far_link, 50);
    expect_next(&event_queue, &host, 50);
    expect_next(&event_queue, &head, 50);
    assert_int_equal(lb_event_queue_first(&event_queue).time, LB_NEVER);
    lb_event_queue_clear(&event_queue);
}

static void the_first_is_always_the_earliest_however_events_move(void **state)
{
    (void)state;
    lb_event_queue event_queue = {0};
    lb_event events[50];
    lb_time times[LB_COUNT(events)];
    uint64_t seed = 1;
    for (size_t i = 0; i < LB_COUNT(events); i++) {
        events[i] = (lb_event){.rank = i};
        times[i] = LB_NEVER;
    }
    for (int step = 0; step < 20000; step++) {
        size_t moved = unit_random(&seed) % LB_COUNT(events);
        times[moved] = unit_random(&seed) % 3 ? (lb_time)(unit_random(&seed) % 30) : LB_NEVER;
        lb_event_queue_set(&event_queue, &events[moved], times[moved]);
        size_t earliest = 0;
        for (size_t i = 0; i < LB_COUNT(events); i++) {
            assert_int_equal(lb_event_queue_time_of(&event_queue, &events[i]), times[i]);
            earliest = times[i] < times[earliest] ? i : earliest;
        }
        assert_ptr_equal(lb_event_queue_first(&event_queue).event,
                         times[earliest] == LB_NEVER ? NULL : &events[earliest]);
    }
    lb_event_queue_clear(&event_queue);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(frames_move_first_then_hosts_and_the_head_node_last),
        cmocka_unit_test(the_first_is_always_the_earliest_however_events_move),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
