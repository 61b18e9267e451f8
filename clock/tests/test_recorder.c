/* What the timekeeper records of links' loads, and of the causes of waits. */
#include <netinet/tcp.h>

#include "clock/tests/network.h"
#include "common/tests/unit.h"

#define US LB_MICROSECOND

static lb_spool_record spool[4096];
static size_t used;
static network *net;

static lb_activity_id keep(void *context, const lb_spool_record *record)
{
    (void)context;
    assert_true(used < 4096);
    spool[used] = *record;
    return used++;
}

static int set_up(void **state)
{
    (void)state;
    net = network_new("rate: 1Gbit", 1);
    net->now = 1000 * US;
    used = 1;
    lb_recorder_switch(net->recorder, keep, NULL);
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    network_free(net);
    return 0;
}

/* A turn that follows work and no wait. */
static lb_activity_id act(lb_recorded_thread *thread, lb_time now)
{
    return lb_recorder_turn(net->recorder, thread,
                            &(lb_recorded_turn){.idle_from = now, .now = now});
}

static lb_activity_id wake(lb_recorded_thread *thread, lb_time idle_from, unsigned by, lb_time now)
{
    return lb_recorder_turn(
        net->recorder, thread,
        &(lb_recorded_turn){LB_ACTOR_PROGRAM, {.deadline = LB_NEVER}, idle_from, by, now});
}

static void send_train(unsigned from, unsigned to, unsigned frames)
{
    lb_packet *packet = tcp_packet((segment_spec){from, to, TH_ACK, .payload = frames * SEGMENT});
    packet->cause = lb_recorder_latest(net->recorder, from);
    lb_nic_send(&net->nics[from], &net->nics[from].shared, packet, (lb_path_cost){0}, NULL,
                net->now);
    lb_packet_release(packet);
}

static void slow_down(unsigned host)
{
    lb_link_parameters slow = net->topology->links[host].parameters;
    slow.rate /= 10;
    slow.queue = 1 << 20;
    lb_links_change(net->links, host, slow, slow, false);
}

/* Sends 40 frames from h0 to a thread on h1, and gives the time that each link is blamed for. */
static void blame(lb_time *first, lb_time *second)
{
    lb_recorded_thread sender = {.number = 1, .domain = 0};
    lb_recorded_thread receiver = {.number = 2, .domain = 1};
    lb_time sent = net->now;
    act(&receiver, sent);
    lb_activity_id sending = act(&sender, sent);
    send_train(0, 1, 40);
    run_until(net, LB_NEVER);
    lb_recorder_descriptor_ready(net->recorder, &receiver, net->now);
    const lb_spool_record *run = &spool[wake(&receiver, sent, LB_WOKEN_BY_DESCRIPTOR, net->now)];
    const lb_spool_record *down = &spool[run->activity.cause];
    const lb_spool_record *up = &spool[down->activity.cause];
    assert_int_equal(down->detail, DOWN(1));
    assert_int_equal(up->detail, UP(0));
    assert_int_equal(up->activity.cause, sending);
    assert_int_equal(up->time, sent);
    *first = down->time - up->time;
    *second = run->time - down->time;
}

static void a_slow_last_link_is_blamed_for_all_but_the_first_frame(void **state)
{
    (void)state;
    lb_time first = 0;
    lb_time second = 0;
    slow_down(1);
    blame(&first, &second);
    assert_int_equal(first, FRAME * 8);
    assert_int_equal(second, 40 * FRAME * 80);
}

static void a_slow_first_link_is_blamed_for_all_but_the_last_frame(void **state)
{
    (void)state;
    lb_time first = 0;
    lb_time second = 0;
    slow_down(0);
    blame(&first, &second);
    assert_int_equal(first, 40 * FRAME * 80);
    assert_int_equal(second, FRAME * 8);
}

static void a_link_s_spans_hold_all_of_its_busy_time_and_its_queue(void **state)
{
    (void)state;
    slow_down(1);
    send_train(0, 1, 40);
    run_until(net, LB_NEVER);
    lb_recorder_flush(net->recorder);
    lb_time busy = 0;
    uint64_t queue = 0;
    for (const lb_spool_record *one = spool; one < spool + used; one++) {
        if (one->kind == LB_SPOOL_LOAD && one->detail == DOWN(1)) {
            assert_int_equal(one->load.end - one->time, one->load.busy);
            busy += one->load.busy;
            queue = one->load.queue;
        }
    }
    assert_int_equal(busy, 40 * FRAME * 80);
    assert_int_equal(queue, 39 * FRAME * 9 / 10);
}

static void a_pause_between_two_bursts_belongs_to_no_span(void **state)
{
    (void)state;
    send_train(0, 1, 5);
    run_until(net, net->now + 100 * US);
    send_train(0, 1, 5);
    run_until(net, LB_NEVER);
    lb_recorder_flush(net->recorder);
    size_t full = 0;
    for (const lb_spool_record *one = spool; one < spool + used; one++)
        full += one->kind == LB_SPOOL_LOAD && one->load.end - one->time == one->load.busy;
    assert_int_equal(full, 4);
}

static void what_comes_while_a_thread_works_is_no_cause(void **state)
{
    (void)state;
    lb_recorded_thread thread = {.number = 1};
    lb_recorded_thread other = {.number = 2};
    lb_activity_id working = act(&thread, 1000 * US);
    act(&other, 1010 * US);
    lb_recorder_descriptor_ready(net->recorder, &thread, 1010 * US);
    assert_int_equal(wake(&thread, 1020 * US, LB_WOKEN_BY_DESCRIPTOR, 1020 * US), working);
}

static void what_comes_during_the_pass_of_a_polling_loop_is_the_cause(void **state)
{
    (void)state;
    lb_recorded_thread thread = {.number = 1};
    lb_recorded_thread other = {.number = 2};
    act(&thread, 1000 * US);
    lb_recorder_turn(net->recorder, &thread,
                     &(lb_recorded_turn){.wait = {1010 * US, .for_neighbours = true},
                                         .idle_from = 1000 * US,
                                         .now = 1010 * US});
    lb_activity_id sending = act(&other, 1010 * US + 50);
    lb_recorder_descriptor_ready(net->recorder, &thread, 1010 * US + 50);
    assert_int_equal(spool[act(&thread, 1010 * US + 100)].activity.cause, sending);
}

static void a_needless_waking_at_the_same_instant_does_not_hide_the_cause(void **state)
{
    (void)state;
    lb_recorded_thread thread = {.number = 1};
    lb_recorded_thread child = {.number = 2};
    act(&thread, 1000 * US);
    wake(&thread, 1000 * US, LB_WOKEN_TO_RECHECK, 2000 * US);
    lb_activity_id ending = act(&child, 2000 * US);
    lb_recorder_signal(net->recorder, &thread, 2000 * US);
    act(&(lb_recorded_thread){.number = 3}, 2000 * US);
    assert_int_equal(spool[wake(&thread, 2000 * US, LB_WOKEN_TO_RECHECK, 2000 * US)].activity.cause,
                     ending);
}

static void a_timer_s_cause_is_what_set_it(void **state)
{
    (void)state;
    lb_recorded_thread thread = {.number = 1};
    lb_recorded_thread other = {.number = 2};
    lb_activity_id setting = act(&thread, 1000 * US);
    lb_recorded_turn turn = {.wait = {2000 * US},
                             .idle_from = 1000 * US,
                             .woken_by = LB_WOKEN_BY_FUTEX,
                             .now = 1500 * US};
    act(&other, 1500 * US);
    assert_int_not_equal(lb_recorder_turn(net->recorder, &thread, &turn), setting);
    turn = (lb_recorded_turn){.wait = {2000 * US}, .idle_from = 1500 * US, .now = 2000 * US};
    assert_int_equal(lb_recorder_turn(net->recorder, &thread, &turn), setting);
}

static void an_earlier_trace_s_activities_are_no_causes(void **state)
{
    (void)state;
    lb_recorded_thread thread = {.number = 1};
    act(&thread, 1000 * US);
    used = 1;
    lb_recorder_switch(net->recorder, keep, NULL);
    const lb_spool_record *run = &spool[act(&thread, 1000 * US)];
    assert_int_equal(used, 2);
    assert_int_equal(run->activity.cause, 0);
}

int main(void)
{
#define CASE(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)
    const struct CMUnitTest tests[] = {
        CASE(a_slow_last_link_is_blamed_for_all_but_the_first_frame),
        CASE(a_slow_first_link_is_blamed_for_all_but_the_last_frame),
        CASE(a_link_s_spans_hold_all_of_its_busy_time_and_its_queue),
        CASE(a_pause_between_two_bursts_belongs_to_no_span),
        CASE(what_comes_while_a_thread_works_is_no_cause),
        CASE(what_comes_during_the_pass_of_a_polling_loop_is_the_cause),
        CASE(a_needless_waking_at_the_same_instant_does_not_hide_the_cause),
        CASE(a_timer_s_cause_is_what_set_it),
        CASE(an_earlier_trace_s_activities_are_no_causes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
