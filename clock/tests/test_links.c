/* The arrival times, queues and losses of frames and trains on the links. */
#include <math.h>
#include <netinet/tcp.h>

#include "clock/tests/network.h"
#include "common/tests/unit.h"

#define US LB_MICROSECOND
#define FRAME_TIME ((lb_time)FRAME * 8) /* at 1 Gbit/s */

static void send_now(network *net, segment_spec spec, lb_delivery_tracker *tracker)
{
    lb_packet *packet = tcp_packet(spec);
    lb_train *train =
        lb_links_begin(net->links, UP(spec.from), packet, (lb_path_cost){0}, tracker, net->now);
    for (unsigned frame = 0; frame < packet->frames; frame++)
        lb_train_send(train, frame, net->now);
    lb_train_end(train, net->now);
    lb_packet_release(packet);
}

/* To host 2, in trains of the same length, with sequence numbers that go on. */
static void send_trains(network *net, unsigned from, uint32_t trains, uint32_t frames)
{
    for (uint32_t i = 0; i < trains; i++)
        send_now(net,
                 (segment_spec){from, 2, TH_ACK, i * frames * SEGMENT,
                                .payload = (size_t)frames * SEGMENT},
                 NULL);
}

static size_t frames_delivered(const network *net)
{
    size_t frames = 0;
    for (size_t i = 0; i < net->delivered; i++)
        frames += net->deliveries[i].packet->frames;
    return frames;
}

static void a_frame_takes_its_size_and_the_delay_on_each_link(void **state)
{
    (void)state;
    network *net = network_new("rate: 1Gbit, delay: 10us", 1);
    run_until(net, 500);
    send_now(net, (segment_spec){0, 1, .payload = 100 - HEADER}, NULL);
    run_until(net, LB_NEVER);
    assert_int_equal(net->delivered, 1);
    assert_int_equal(net->deliveries[0].host, 1);
    assert_int_equal(net->deliveries[0].time, 500 + 2 * (800 + 10 * US));
    assert_int_equal(net->deliveries[0].cost.latency, 2 * (FRAME_TIME + 10 * US));
    assert_int_equal(net->counters[DOWN(1)].bytes, 100);
    network_free(net);
}

static void a_train_arrives_whole_and_a_switch_delays_it_by_one_frame(void **state)
{
    (void)state;
    network *net = network_new("rate: 1Gbit, delay: 0us", 1);
    send_trains(net, 0, 1, 40);
    run_until(net, LB_NEVER);
    assert_int_equal(net->delivered, 1);
    assert_int_equal(net->deliveries[0].time, 41 * FRAME_TIME);
    assert_int_equal(net->counters[UP(0)].packets, 40);
    assert_int_equal(net->counters[DOWN(2)].bytes, 40 * FRAME);
    assert_int_equal(net->questions, 1);
    network_free(net);
}

static void a_host_that_forwards_gets_each_frame_when_it_arrives(void **state)
{
    (void)state;
    network *net = network_new("rate: 1Gbit, delay: 0us", 1);
    net->forwards = true;
    send_trains(net, 0, 1, 5);
    run_until(net, LB_NEVER);
    assert_int_equal(net->delivered, 5);
    for (lb_time i = 0; i < 5; i++)
        assert_int_equal(net->deliveries[i].time, (i + 2) * FRAME_TIME);
    network_free(net);
}

static void fractions_of_a_nanosecond_do_not_add_up(void **state)
{
    (void)state;
    network *net = network_new("rate: 400Gbit, delay: 0us", 1);
    send_trains(net, 0, 100, 40);
    run_until(net, LB_NEVER);
    assert_true(fabs((double)net->now - 4001 * FRAME_TIME / 400.0) < 2);
    network_free(net);
}

static void an_unlimited_link_takes_only_its_delay(void **state)
{
    (void)state;
    network *net = network_new("rate: unlimited, delay: 3us", 1);
    send_trains(net, 0, 200, 40);
    run_until(net, LB_NEVER);
    assert_int_equal(net->delivered, 200);
    assert_int_equal(net->now, 6 * US);
    network_free(net);
}

static void two_senders_share_a_link_frame_by_frame(void **state)
{
    (void)state;
    network *net = network_new("rate: 1Gbit, delay: 0us", 1);
    send_trains(net, 1, 1, 10);
    send_trains(net, 0, 1, 10);
    run_until(net, LB_NEVER);
    assert_int_equal(net->deliveries[0].time, 20 * FRAME_TIME);
    assert_int_equal(net->deliveries[1].time, 21 * FRAME_TIME);
    const lb_packet *first = net->deliveries[0].packet; /* The order is that of the links. */
    assert_int_equal(lb_get32(first->bytes + first->ip + LB_IP_SOURCE), address_of(0));
    network_free(net);
}

/* Two frames come in for each that leaves, so ten frames of room last for nine rounds. */
static void a_full_queue_drops_what_does_not_fit(void **state)
{
    (void)state;
    network *net = network_new("rate: 1Gbit, delay: 0us, queue: 15140B", 1);
    send_trains(net, 0, 1, 30);
    send_trains(net, 1, 1, 30);
    run_until(net, LB_NEVER);
    assert_int_equal(net->counters[DOWN(2)].drops, 30 - 9);
    assert_int_equal(frames_delivered(net), 30 + 9);
    assert_int_equal(net->now, 40 * FRAME_TIME);
    network_free(net);
}

/* Of the times and sequence numbers of all that arrives, which must be in order. */
static uint64_t digest_of(const char *parameters, unsigned seed, bool watched)
{
    network *net = network_new(parameters, seed);
    lb_links_watch(net->links, 2, watched);
    send_trains(net, 0, 100, 10);
    run_until(net, LB_NEVER);
    uint64_t digest = 0;
    for (const delivery *one = net->deliveries; one < net->deliveries + net->delivered; one++) {
        assert_true(one == net->deliveries ||
                    sequence_of(one[-1].packet) < sequence_of(one->packet));
        assert_int_equal(one->packet->bytes[HEADER], sequence_of(one->packet) % 251);
        digest = 31 * digest + (uint64_t)one->time + sequence_of(one->packet);
    }
    assert_int_equal(net->observed, watched ? frames_delivered(net) : 0);
    network_free(net);
    return digest;
}

static void the_seed_decides_loss_and_jitter(void **state)
{
    (void)state;
    const char *settings[] = {"rate: 1Gbit, loss: 10%", "rate: 1Gbit, delay: 1ms, jitter: 500us"};
    for (size_t i = 0; i < 2; i++) {
        assert_int_equal(digest_of(settings[i], 1, false), digest_of(settings[i], 1, false));
        assert_int_not_equal(digest_of(settings[i], 1, false), digest_of(settings[i], 2, false));
    }
}

static void watching_a_link_changes_nothing(void **state)
{
    (void)state;
    const char *parameters = "rate: 1Gbit, delay: 1ms, loss: 10%";
    assert_int_equal(digest_of(parameters, 1, true), digest_of(parameters, 1, false));
}

static void each_frame_is_lost_with_the_links_chance(void **state)
{
    (void)state;
    network *net = network_new("rate: 1Gbit, loss: 10%", 1);
    send_trains(net, 0, 250, 40);
    run_until(net, LB_NEVER);
    uint64_t first = net->counters[UP(0)].drops;
    uint64_t second = net->counters[DOWN(2)].drops;
    assert_in_range(first, 1000 - 90, 1000 + 90); /* three standard deviations */
    assert_in_range(second, 900 - 90, 900 + 90);
    assert_int_equal(frames_delivered(net), 10000 - first - second);
    network_free(net);
}

static void jitter_spreads_evenly_around_the_delay(void **state)
{
    (void)state;
    network *net = network_new("rate: unlimited, delay: 100us, jitter: 30us", 1);
    double sum = 0;
    double squares = 0;
    for (int i = 0; i < 2000; i++) {
        lb_time sent = net->now;
        send_trains(net, 0, 1, 1);
        run_until(net, LB_NEVER);
        assert_in_range(net->now - sent, 140 * US, 260 * US);
        double excess = (double)(net->now - sent) / US - 200;
        sum += excess;
        squares += excess * excess;
    }
    assert_true(fabs(sum / 2000) < 2);
    assert_true(fabs(squares / 2000 - 2 * 30 * 30 / 3.0) < 50);
    network_free(net);
}

static lb_time ended_at;

static void note_end(lb_delivery_tracker *tracker, lb_time now)
{
    (void)tracker;
    ended_at = now;
}

static void a_link_that_is_down_for_a_moment_splits_a_train(void **state)
{
    (void)state;
    network *net = network_new("rate: 1Gbit, delay: 0us", 1);
    lb_delivery_tracker tracker = {.ended = note_end};
    send_now(net, (segment_spec){0, 2, .payload = (size_t)8 * SEGMENT}, &tracker);
    run_until(net, 3 * FRAME_TIME);
    set_down(net, 0, true);
    run_until(net, 5 * FRAME_TIME);
    set_down(net, 0, false);
    run_until(net, LB_NEVER);
    assert_int_equal(tracker.delivered, 0xe7);
    assert_int_equal(ended_at, 9 * FRAME_TIME);
    assert_int_equal(net->counters[UP(0)].drops, 2);
    assert_int_equal(net->delivered, 2);
    assert_int_equal(sequence_of(net->deliveries[1].packet), 5 * SEGMENT);
    network_free(net);
}

static void a_new_rate_holds_for_frames_that_are_not_yet_queued(void **state)
{
    (void)state;
    network *net = network_new("rate: 1Gbit, delay: 0us", 1);
    send_trains(net, 0, 1, 1);
    lb_link_parameters changed = {.rate = 100000000};
    lb_links_change(net->links, 0, changed, changed, false);
    send_trains(net, 0, 1, 1);
    run_until(net, LB_NEVER);
    assert_int_equal(net->deliveries[0].time, 2 * FRAME_TIME);
    assert_int_equal(net->deliveries[1].time, (1 + 10 + 1) * FRAME_TIME);
    network_free(net);
}

static void nothing_passes_a_switch_that_gives_no_route(void **state)
{
    (void)state;
    network *net = network_new("rate: 1Gbit, delay: 0us", 1);
    lb_delivery_tracker tracker = {.ended = note_end};
    send_now(net, (segment_spec){0, HOSTS, .payload = (size_t)3 * SEGMENT}, &tracker);
    run_until(net, LB_NEVER);
    assert_int_equal(net->delivered, 0);
    assert_int_equal(tracker.delivered, 0);
    assert_int_equal(ended_at, 3 * FRAME_TIME);
    network_free(net);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_frame_takes_its_size_and_the_delay_on_each_link),
        cmocka_unit_test(a_train_arrives_whole_and_a_switch_delays_it_by_one_frame),
        cmocka_unit_test(a_host_that_forwards_gets_each_frame_when_it_arrives),
        cmocka_unit_test(fractions_of_a_nanosecond_do_not_add_up),
        cmocka_unit_test(an_unlimited_link_takes_only_its_delay),
        cmocka_unit_test(two_senders_share_a_link_frame_by_frame),
        cmocka_unit_test(a_full_queue_drops_what_does_not_fit),
        cmocka_unit_test(the_seed_decides_loss_and_jitter),
        cmocka_unit_test(watching_a_link_changes_nothing),
        cmocka_unit_test(each_frame_is_lost_with_the_links_chance),
        cmocka_unit_test(jitter_spreads_evenly_around_the_delay),
        cmocka_unit_test(a_link_that_is_down_for_a_moment_splits_a_train),
        cmocka_unit_test(a_new_rate_holds_for_frames_that_are_not_yet_queued),
        cmocka_unit_test(nothing_passes_a_switch_that_gives_no_route),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
