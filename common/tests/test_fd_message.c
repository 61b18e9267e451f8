/* JSON messages that carry descriptors over a Unix socket. */
#include "common/tests/unit.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/ipc/fd_message.h"
#include "common/memory.h"
#include "common/strv.h"

static int ends[2];

static int connect_ends(void **state)
{
    (void)state;
    return socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends);
}

static int close_ends(void **state)
{
    (void)state;
    close(ends[0]);
    return close(ends[1]);
}

static void any_bytes_arrive_far_beyond_a_sockets_buffer(void **state)
{
    (void)state;
    enum {
        SIZE = 2000000
    };
    char *bytes = lb_calloc(SIZE + 1, 1);
    uint64_t seed = 1;
    for (size_t i = 0; i < SIZE; i++)
        bytes[i] = (char)(1 + unit_random(&seed) % 255);
    lb_error error;
    json_t *body = json_pack("{so}", "argv", lb_strv_to_json((char *[]){"", bytes, NULL}));
    assert_true(lb_fd_message_send(ends[0], body, NULL, 0, &error));
    lb_fd_message message;
    assert_true(lb_fd_message_receive(ends[1], 0, &message, &error));
    lb_strv argv = lb_strv_from_json(json_object_get(message.body, "argv"));
    assert_int_equal(argv.count, 2);
    assert_string_equal(argv.items[0], "");
    assert_memory_equal(argv.items[1], bytes, SIZE + 1);
    lb_strv_clear(&argv);
    lb_fd_message_clear(&message);
    free(bytes);
}

static void descriptors_arrive_up_to_the_limit(void **state)
{
    (void)state;
    int pipe_ends[2];
    assert_int_equal(pipe(pipe_ends), 0);
    int fds[LB_FD_MESSAGE_MAX_FDS + 1];
    for (size_t i = 0; i < LB_COUNT(fds); i++)
        fds[i] = pipe_ends[i == LB_FD_MESSAGE_MAX_FDS - 1];
    lb_error error;
    assert_false(lb_fd_message_send(ends[0], json_object(), fds, LB_COUNT(fds), &error));
    assert_contains(error.text, "at most 250");
    assert_true(lb_fd_message_send(ends[0], json_object(), fds, LB_FD_MESSAGE_MAX_FDS, &error));

    lb_fd_message message;
    assert_true(lb_fd_message_receive(ends[1], 0, &message, &error));
    assert_int_equal(message.fd_count, LB_FD_MESSAGE_MAX_FDS);
    assert_int_equal(fcntl(message.fds[0], F_GETFD), FD_CLOEXEC);
    char byte = 0;
    assert_int_equal(write(message.fds[LB_FD_MESSAGE_MAX_FDS - 1], "x", 1), 1);
    assert_int_equal(read(pipe_ends[0], &byte, 1), 1);
    assert_int_equal(byte, 'x');
    lb_fd_message_clear(&message);
}

static void silence_noise_and_departure_are_told_apart(void **state)
{
    (void)state;
    lb_error error;
    lb_fd_message message;
    assert_false(lb_fd_message_receive(ends[1], 0, &message, &error));
    assert_contains(error.text, "does not answer");
    assert_int_equal(write(ends[0], "noise", 5), 5);
    assert_false(lb_fd_message_receive(ends[1], 0, &message, &error));
    assert_contains(error.text, "malformed");
    shutdown(ends[0], SHUT_WR);
    assert_false(lb_fd_message_receive(ends[1], 0, &message, &error));
    assert_contains(error.text, "has gone");
}

#define with_sockets(test) cmocka_unit_test_setup_teardown(test, connect_ends, close_ends)

int main(void)
{
    const struct CMUnitTest tests[] = {
        with_sockets(any_bytes_arrive_far_beyond_a_sockets_buffer),
        with_sockets(descriptors_arrive_up_to_the_limit),
        with_sockets(silence_noise_and_departure_are_told_apart),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
