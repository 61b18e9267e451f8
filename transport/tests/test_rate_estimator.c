/* A path's time a byte, from made-up readings and acknowledgements. */
#include <string.h>
#include <sys/param.h>

#include "common/tests/unit.h"
#include "transport/tcp/rate_estimator.h"

#define STORED 1500 /* bytes whose time a switch adds to a burst */
#define ROUND_TRIP (100 * LB_MICROSECOND)

static lb_rate_pool pool;
static lb_rate_estimator peers[4];
static lb_time now;

static int start_afresh(void **state)
{
    (void)state;
    pool = (lb_rate_pool){0};
    memset(peers, 0, sizeof peers);
    return 0;
}

static double wire_time(size_t peer)
{
    return lb_rate_estimator_wire_time(&peers[peer], &pool);
}

static double flight(size_t bytes, double time_a_byte)
{
    return ROUND_TRIP + (double)(bytes + STORED) * time_a_byte;
}

/* The first few peers each get a burst at the same time, and TCP measures it. */
static void write_to(size_t count, size_t bytes, double time_a_byte)
{
    for (size_t peer = 0; peer < count; peer++)
        lb_rate_estimator_wrote(&peers[peer], &pool, (lb_sent_frame){bytes, 0, now});
    now += LB_SECOND;
    for (size_t peer = 0; peer < count; peer++)
        lb_rate_estimator_read(
            &peers[peer], &pool,
            (lb_tcp_reading){flight(bytes, time_a_byte) / (double)bytes, ROUND_TRIP, true});
}

/* Frames that are acknowledged one by one, and sent so far apart. Unless a probe asks for plain
 * ones, each is compressed to half, which takes `work`. */
static void route(size_t frames, size_t plain_bytes, double gap, double work, double time_a_byte)
{
    struct {
        size_t bytes;
        lb_time time;
    } acks[1000];
    size_t acked = 0;
    lb_time link_free = 0;
    for (size_t i = 0; i <= frames; i++) {
        now += i < frames ? (lb_time)gap : LB_SECOND;
        for (; acked < i && acks[acked].time <= now; acked++)
            lb_rate_estimator_arrived(&peers[0], &pool, acks[acked].bytes, acks[acked].time);
        if (i == frames)
            break;
        bool packs = work > 0 && wire_time(0) > 0;
        now += packs * (lb_time)work;
        acks[i].bytes = packs ? plain_bytes / 2 : plain_bytes;
        lb_rate_estimator_sent(&peers[0], &pool, (lb_sent_frame){acks[i].bytes, packs * work, now});
        link_free = MAX(link_free, now) + (lb_time)((double)acks[i].bytes * time_a_byte);
        acks[i].time = link_free + ROUND_TRIP;
    }
}

static void a_reading_loses_its_round_trip_and_its_outliers(void **state)
{
    (void)state;
    assert_float_equal(wire_time(0), 8, 0);
    write_to(1, 10000, 80);
    write_to(1, 100000, 80);
    write_to(1, 100000, 1.5);
    write_to(1, 100000, 9000);
    for (int i = 0; i < 8; i++) { /* a figure that TCP only repeats takes longer to count */
        assert_float_equal(wire_time(0), 80, 0.01);
        write_to(1, 50000, 1);
    }
    for (int i = 0; i < 16; i++)
        write_to(1, 50000, 1);
    assert_float_equal(wire_time(0), 1, 0.01);
}

static void a_handshake_is_no_sample(void **state)
{
    (void)state;
    for (int frame = 0; frame < 20; frame++) {
        lb_rate_estimator_read(&peers[0], &pool, (lb_tcp_reading){5000, ROUND_TRIP, frame == 0});
        lb_rate_estimator_wrote(&peers[0], &pool, (lb_sent_frame){16384, 0, now});
    }
    assert_float_equal(wire_time(0), 8, 0);
}

static void a_new_peer_starts_from_what_the_others_found(void **state)
{
    (void)state;
    write_to(1, 100000, 0.25);
    assert_float_equal(wire_time(1), 0.25, 0.001);
}

static void peers_that_share_the_nic_share_its_time(void **state)
{
    (void)state;
    write_to(4, 100000, 4 * 2);
    for (size_t peer = 0; peer < 4; peer++)
        assert_float_equal(wire_time(peer), 2, 0.001);
    for (size_t i = 0; i < LB_RATE_ESTIMATOR_SAMPLES; i++)
        write_to(1, 100000 + i, 2);
    assert_float_equal(wire_time(0), 2, 0.001);
}

static void a_route_is_timed_by_frames_that_queue(void **state)
{
    (void)state;
    route(16, 16384, 0, 0, 80);
    assert_float_equal(wire_time(0), 80, 0.01);
    lb_rate_estimator_forget(&peers[0]);
    route(64, 4096, 0, 0, 1);
    assert_float_equal(wire_time(0), 1, 0.01);
}

static void a_round_trip_is_not_taken_for_a_slow_route(void **state)
{
    (void)state;
    route(999, 16384, 0.9 * ROUND_TRIP, 4000, 0.5); /* never idle, and never busy */
    assert_float_equal(wire_time(0), 0.5, 0.02);
}

static void frames_too_small_to_time_bring_an_early_probe(void **state)
{
    (void)state;
    route(4, 2800, 2 * ROUND_TRIP, 500, 0.5);
    assert_float_equal(wire_time(0), 0.05 * (ROUND_TRIP + 2800 * 0.5) / 2800,
                       0.01); /* the least that a flight can show */
}

static void a_slow_codec_is_not_taken_for_a_slow_connection(void **state)
{
    (void)state;
    size_t probed = 0;
    for (int burst = 0; burst < 1000; burst++) {
        bool packs = wire_time(0) > 0;
        probed += !packs;
        for (int frame = 0; frame < 4; frame++)
            lb_rate_estimator_wrote(&peers[0], &pool,
                                    (lb_sent_frame){16384, packs * 16384 * 10.0, now});
        now += LB_SECOND;
        double time = flight(65536, packs ? 10 : 0.5) + burst;
        lb_rate_estimator_read(&peers[0], &pool, (lb_tcp_reading){time / 65536, ROUND_TRIP, true});
        if (burst == 10)
            assert_true(wire_time(0) < 0.51);
    }
    assert_in_range(probed, 1, 200);
}

static void the_stated_rate_stands_until_there_is_a_sample(void **state)
{
    (void)state;
    peers[0].stated = 0.08;
    assert_float_equal(wire_time(0), 0.08, 0);
    write_to(1, 100000, 80);
    assert_float_equal(wire_time(0), 80, 0.01);
}

static void a_path_at_its_stated_rate_is_never_probed(void **state)
{
    (void)state;
    peers[0].stated = 0.8;
    for (int frame = 0; frame < 1000; frame++) {
        lb_rate_estimator_wrote(&peers[0], &pool, (lb_sent_frame){100, 16384, now});
        assert_float_equal(wire_time(0), 0.8, 0);
    }
}

static void a_path_that_limits_the_sender_is_never_probed(void **state)
{
    (void)state;
    for (int i = 0; i < 1000; i++) {
        route(16, 16384, 0, 16384 * 2, 80);
        assert_true(i == 0 || wire_time(0) == 80);
    }
}

#define TEST(name) cmocka_unit_test_teardown(name, start_afresh)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_reading_loses_its_round_trip_and_its_outliers),
        TEST(a_handshake_is_no_sample),
        TEST(a_new_peer_starts_from_what_the_others_found),
        TEST(peers_that_share_the_nic_share_its_time),
        TEST(a_route_is_timed_by_frames_that_queue),
        TEST(a_round_trip_is_not_taken_for_a_slow_route),
        TEST(frames_too_small_to_time_bring_an_early_probe),
        TEST(a_slow_codec_is_not_taken_for_a_slow_connection),
        TEST(the_stated_rate_stands_until_there_is_a_sample),
        TEST(a_path_at_its_stated_rate_is_never_probed),
        TEST(a_path_that_limits_the_sender_is_never_probed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
