/* How the transport deals with connections that misbehave or break. */
#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/tests/unit.h"
#include "transport/shared_state.h"
#include "transport/tcp/listener.h"
#include "transport/tcp/sockets.h"
#include "transport/tests/job.h"
#include "transport/wire/handshake.h"

static int call(uint32_t rank)
{
    int fd =
        lb_socket_connect(0, INADDR_LOOPBACK, lb_transport_address(job[rank].transport)->port, 0);
    assert_int_equal(poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, 60000), 1);
    return fd;
}

/* Returns the byte that answers the hello, or 0 if the connection is dropped. */
static int greet(int fd, uint32_t as, const lb_endpoint_address *server, lb_purpose purpose)
{
    uint8_t hello[LB_HELLO_SIZE];
    lb_hello_write(hello, (lb_name){1, as}, server, purpose);
    assert_int_equal(write(fd, hello, sizeof hello), sizeof hello);
    assert_int_equal(poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, 60000), 1);
    char answer = 0;
    return read(fd, &answer, 1) == 1 ? answer : 0;
}

/* A connection to rank 0 that passes for one of rank 3's. */
static int call_as_rank_3(lb_purpose purpose)
{
    int fd = call(0);
    assert_int_equal(greet(fd, 3, lb_transport_address(job[0].transport), purpose), LB_WELCOME);
    assert_int_equal(write(fd, &(char){LB_CONFIRM}, 1), 1);
    return fd;
}

static void outsiders_are_dropped_and_the_job_goes_on(void **state)
{
    (void)state;
    job_start((const char *[JOB_RANKS]){0});
    int silent[300];
    for (size_t i = 0; i < sizeof silent / sizeof *silent; i++)
        silent[i] = call(0);
    lb_endpoint_address guess = *lb_transport_address(job[0].transport);
    guess.secret[5] ^= 1;
    int fd = call(0);
    assert_int_equal(greet(fd, 1, &guess, LB_FOR_DIRECT), 0);
    assert_int_equal(read(silent[0], &(char){0}, 1), 0);
    job_send(1, 0, 100000);
    job_run_until(job_all_delivered());
    assert_string_equal(job[0].failure.text, "");
    close(fd);
    for (size_t i = 0; i < sizeof silent / sizeof *silent; i++)
        close(silent[i]);
}

static void all_ranks_of_a_large_job_may_call_before_any_says_hello(void **state)
{
    (void)state;
    int callers[300];
    uint32_t ranks = sizeof callers / sizeof *callers;
    lb_endpoint_address own = {0};
    int listening = lb_socket_listen(&own.port, &(lb_error){0});
    assert_true(listening >= 0);
    struct event_base *loop = event_base_new();
    lb_listener *listener = lb_listener_new(loop, listening, &own, ranks, &(lb_listener_io){0});
    for (uint32_t rank = 0; rank < ranks; rank++) {
        callers[rank] = lb_socket_connect(0, INADDR_LOOPBACK, own.port, 0);
        assert_true(callers[rank] >= 0);
        event_base_loop(loop, EVLOOP_ONCE);
    }
    assert_int_equal(poll(&(struct pollfd){.fd = callers[0], .events = POLLIN}, 1, 0), 0);
    lb_listener_free(listener);
    event_base_free(loop);
    close(listening);
    for (uint32_t rank = 0; rank < ranks; rank++)
        close(callers[rank]);
}

static void expect_corruption_to_be_reported(lb_purpose purpose, uint32_t sequence)
{
    job_start((const char *[JOB_RANKS]){0});
    int fd = call_as_rank_3(purpose);
    lb_frame frame = {.type = LB_FRAME_DATA, .tag = 3, .origin = 3};
    lb_frame_seal(&frame);
    frame.sequence = sequence;
    frame.checksum += sequence == 0;
    assert_int_equal(lb_socket_write(fd, &frame, 0), LB_FRAME_HEADER);
    job_run_until(job[0].failure.text[0]);
    assert_contains(job[0].failure.text, "corrupt data came");
    assert_contains(job[0].failure.text, "rank 3 on");
    assert_int_equal(job[0].received[3], 0);
    close(fd);
}

static void a_corrupt_direct_frame_ends_the_job(void **state)
{
    (void)state;
    expect_corruption_to_be_reported(LB_FOR_DIRECT, 0);
}

static void a_damaged_sequence_number_is_not_waited_for(void **state)
{
    (void)state;
    expect_corruption_to_be_reported(LB_FOR_DIRECT, 64);
}

static void a_corrupt_routed_frame_ends_the_job(void **state)
{
    (void)state;
    expect_corruption_to_be_reported(LB_FOR_TREE, 0);
}

/* Whether damage to the last byte of a plain message from rank 0 would be noticed. */
static bool damage_is_noticed(bool checks_all, bool is_fast, size_t size)
{
    job_compression = (lb_compression){.codec_fixed = true};
    job_checks_all = checks_all;
    job_start((const char *[JOB_RANKS]){0});
    int fd = call_as_rank_3(LB_FOR_DIRECT);
    while (lb_transport_progress(job[0].transport) == 0) /* until it has the connection */
        lb_transport_sleep(job[0].transport, LB_SECOND);
    if (!is_fast) /* Between two samples, it does not find out that loopback is fast. */
        job[0].peers[3]->direct.short_frames = 100;
    job_send(0, 3, size);
    lb_reader reader = {0};
    lb_frame frame;
    lb_error error;
    job_run_until(lb_socket_fill(fd, &reader) != LB_FILL_CLOSED &&
                  lb_reader_peek(&reader, &frame, &error) == LB_READ_FRAME);
    assert_true(lb_frame_check(&frame, &error));
    reader.buffer[lb_frame_size(&frame) - 1] ^= 1;
    bool noticed = !lb_frame_check(&frame, &error);
    lb_reader_clear(&reader);
    close(fd);
    job_end(NULL);
    return noticed;
}

static void only_large_plain_blocks_on_fast_connections_are_left_to_tcp(void **state)
{
    (void)state;
    assert_true(damage_is_noticed(false, true, 1023));
    assert_false(damage_is_noticed(false, true, 1024));
    assert_true(damage_is_noticed(false, false, 1024));
    assert_true(damage_is_noticed(true, true, 1024));
}

static void a_peer_that_vanishes_is_named_but_not_one_that_says_goodbye(void **state)
{
    (void)state;
    job_start((const char *[JOB_RANKS]){0});
    job_send(1, 2, 10);
    job_run_until(job_all_delivered());
    job_leave(1);
    job_turn();
    close(call_as_rank_3(LB_FOR_DIRECT));
    job_run_until(job[0].failure.text[0]);
    job_turn();
    assert_contains(job[0].failure.text, "cannot reach rank 3 on");
    assert_string_equal(job[2].failure.text, "");
}

#define TEST(name) cmocka_unit_test_teardown(name, job_end)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(outsiders_are_dropped_and_the_job_goes_on),
        cmocka_unit_test(all_ranks_of_a_large_job_may_call_before_any_says_hello),
        TEST(a_corrupt_direct_frame_ends_the_job),
        TEST(a_damaged_sequence_number_is_not_waited_for),
        TEST(a_corrupt_routed_frame_ends_the_job),
        cmocka_unit_test(only_large_plain_blocks_on_fast_connections_are_left_to_tcp),
        TEST(a_peer_that_vanishes_is_named_but_not_one_that_says_goodbye),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
