/* The whole transport, between ranks that run in one process. */
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "common/ipc/stall_report.h"
#include "common/tests/unit.h"
#include "transport/tests/job.h"

static lb_transport_counters counters(uint32_t rank)
{
    return lb_transport_count(job[rank].transport);
}

static void messages_of_every_size_cross_in_both_directions(void **state)
{
    (void)state;
    job_start((const char *[JOB_RANKS]){0});
    const size_t sizes[] = {0, 1, 1023, 1024, 16385, LB_MAX_BLOCK, LB_MAX_BLOCK + 1, 3000000};
    for (size_t i = 0; i < 2 * sizeof sizes / sizeof *sizes; i++) {
        job_send(0, 1, sizes[i / 2]);
        job_send(1, 0, sizes[i / 2]);
    }
    job_run_until(job_all_delivered());
    assert_in_range(counters(0).wire_bytes, counters(0).payload_bytes / 2,
                    counters(0).payload_bytes * 85 / 100);
    assert_int_equal(counters(0).routed_bytes, 0);
}

static void only_large_messages_are_relayed_and_by_sleeping_ranks(void **state)
{
    (void)state;
    job_start((const char *[JOB_RANKS]){"3>1", "3>>2"});
    job[1].asleep = job[2].asleep = true;
    job_send(0, 3, JOB_THRESHOLD - 1);
    job_run_until(job_all_delivered());
    assert_int_equal(counters(0).routed_bytes, 0);
    uint64_t small = counters(0).wire_bytes;
    job_send(0, 3, JOB_THRESHOLD);
    job_send(0, 3, 2000000);
    job_run_until(job_all_delivered());
    uint64_t routed = counters(0).wire_bytes - small;
    assert_int_equal(counters(0).routed_bytes, routed);
    job_run_until(counters(1).relayed_bytes == routed && counters(2).relayed_bytes == routed);
}

static void a_sleeping_receiver_stops_its_sender_and_nobody_else(void **state)
{
    (void)state;
    job_start((const char *[JOB_RANKS]){"2>1 3>1", "2>>2 3>>2"});
    job[2].asleep = true;
    job_send(0, 2, 4000000);
    job_send(0, 3, 1000000);
    job_run_until(job[3].received[0] == 1);
    assert_in_range(counters(0).routed_bytes, 0, 1000000 + LB_MIN_WINDOW + LB_MAX_FRAME);
    job[2].asleep = false;
    job_run_until(job_all_delivered());
}

static void order_holds_while_tables_change_under_traffic(void **state)
{
    (void)state;
    /* The first tables send everything round one ring of relays. */
    static const char *const tables[][JOB_RANKS] = {
        {"1>>1 2>>1 3>>1", "2>>2 3>>2 0>>2", "3>>3 0>>3 1>>3", "0>>0 1>>0 2>>0"},
        {"2>1 3>1", "2>>2 3>>2", "0>>1 1>>1", "0>2 1>2"},
        {0},
    };
    job_start(tables[0]);
    uint64_t seed = 2;
    for (int step = 0; step < 1500; step++) {
        uint32_t from = unit_random(&seed) % JOB_RANKS;
        uint32_t to = (from + 1 + unit_random(&seed) % (JOB_RANKS - 1)) % JOB_RANKS;
        job_send(from, to, unit_random(&seed) % (step % 2 ? 100 : 60000));
        if (step > 500 && step % 10 == 0)
            job_set_table(from, tables[unit_random(&seed) % 3][from]);
        job_turn();
    }
    job_run_until(job_all_delivered());
    for (uint32_t rank = 0; rank < JOB_RANKS; rank++) {
        assert_true(counters(rank).relayed_bytes > 0);
        assert_string_equal(job[rank].failure.text, "");
    }
}

/* Rank 0 starts first, so its socket is the one without a number at the end. */
static bool rank_0_says(const char *folder, const char *line)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "%.20s/%.64s-relay-%d", folder,
             lb_transport_address(job[0].transport)->host, getpid());
    int fd = socket(AF_UNIX, SOCK_STREAM, 0);
    assert_int_equal(connect(fd, (struct sockaddr *)&address, sizeof address), 0);
    char text[4096] = "";
    assert_true(recv(fd, text, sizeof text - 1, MSG_WAITALL) > 0);
    close(fd);
    assert_contains(text, "the relay of rank 0 of 4\n");
    return strstr(text, line);
}

static void a_stalled_rank_says_what_it_waits_for(void **state)
{
    (void)state;
    char folder[] = "/tmp/waits-XXXXXX";
    assert_non_null(mkdtemp(folder));
    setenv(LB_WAITS_VARIABLE, folder, 1);
    job_start((const char *[JOB_RANKS]){"2>1"});
    unsetenv(LB_WAITS_VARIABLE);
    assert_true(rank_0_says(folder, "waits for nothing\n"));
    job[2].asleep = job[3].asleep = true;
    job_send(0, 2, 4000000);
    job_run_until(rank_0_says(folder, "rank 2: a message waits until it has consumed"));
    for (int i = 0; i < 4; i++)
        job_send(0, 3, 4000000);
    job_run_until(rank_0_says(folder, "rank 3: the direct connection's socket is full\n"));
    job[2].asleep = job[3].asleep = false;
    job_run_until(job_all_delivered() && rank_0_says(folder, "waits for nothing\n"));
    for (uint32_t rank = 0; rank < JOB_RANKS; rank++)
        job_leave(rank);
    assert_int_equal(rmdir(folder), 0);
}

static void plain_messages_take_short_headers_and_long_frames(void **state)
{
    for (int all = true; all >= false; all--) {
        job_compression = (lb_compression){.codec_fixed = true};
        job_checks_all = all;
        job_start((const char *[JOB_RANKS]){0});
        job_send(0, 1, 8);
        job_send(0, 1, 40000);
        job_send(0, 1, 16 * (size_t)LB_MAX_LONG_BLOCK); /* more than a socket takes at once */
        job_run_until(job_all_delivered());
        size_t frames = all ? 16 * LB_MAX_LONG_BLOCK / LB_MAX_BLOCK : 16;
        assert_int_equal(counters(0).wire_bytes - counters(0).payload_bytes,
                         3 * 4 + 2 * LB_SHORT_HEADER + frames * LB_FRAME_HEADER);
        if (all)
            job_end(state);
    }
}

static void a_long_frame_waits_for_the_routed_frames_before_it(void **state)
{
    (void)state;
    job_compression = (lb_compression){.codec_fixed = true};
    job_start((const char *[JOB_RANKS]){0});
    for (int step = 0; step < 200; step++) {
        job_set_table(0, step % 2 ? "2>1" : "");
        job_send(0, 2, 100000);
        job_send(0, 2, 10);
        job_turn();
        if (step % 4 == 3)
            job_run_until(job_all_delivered());
    }
    assert_in_range(counters(0).routed_bytes, 1, counters(0).wire_bytes - 100000);
}

#define TEST(name) cmocka_unit_test_teardown(name, job_end)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(messages_of_every_size_cross_in_both_directions),
        TEST(only_large_messages_are_relayed_and_by_sleeping_ranks),
        TEST(a_sleeping_receiver_stops_its_sender_and_nobody_else),
        TEST(a_stalled_rank_says_what_it_waits_for),
        TEST(plain_messages_take_short_headers_and_long_frames),
        TEST(a_long_frame_waits_for_the_routed_frames_before_it),
        TEST(order_holds_while_tables_change_under_traffic),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
