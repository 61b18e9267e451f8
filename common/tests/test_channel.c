/* The framing of JSON lines, and how a refusal reaches the caller. */
#include <sys/socket.h>
#include <unistd.h>

#include "common/ipc/channel.h"
#include "common/tests/unit.h"

static lb_channel *channel_to(int *other)
{
    int fds[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, fds), 0);
    *other = fds[1];
    return lb_channel_adopt(fds[0], "the peer");
}

static void say(int fd, const char *text)
{
    assert_int_equal(write(fd, text, strlen(text)), strlen(text));
}

static void expect_number(lb_channel *channel, int number)
{
    lb_error error;
    json_t *message = NULL;
    assert_true(lb_channel_receive(channel, 0, &message, &error));
    assert_int_equal(json_integer_value(json_object_get(message, "n")), number);
    json_decref(message);
}

static void lines_arrive_whole_however_they_are_cut(void **state)
{
    (void)state;
    int other = -1;
    lb_channel *channel = channel_to(&other);
    lb_error error;
    json_t *message = NULL;
    say(other, "{\"n\":");
    assert_true(lb_channel_receive(channel, 0, &message, &error));
    assert_null(message);
    say(other, "1}\n{\"n\":2}\n");
    close(other);
    expect_number(channel, 1);
    expect_number(channel, 2);
    assert_false(lb_channel_receive(channel, 0, &message, &error));
    assert_string_equal(error.text, "the peer closed the connection");
    lb_channel_close(channel);
}

static void a_call_fails_with_the_reason_of_the_other_side(void **state)
{
    (void)state;
    int other = -1;
    lb_channel *channel = channel_to(&other);
    lb_error error;
    say(other, "{\"ok\":false,\"error\":\"no such host\",\"bad_input\":true}\n[]\n");
    assert_null(lb_channel_call(channel, json_object(), LB_NEVER, &error));
    assert_string_equal(error.text, "no such host");
    assert_true(error.bad_input);
    assert_null(lb_channel_call(channel, json_object(), LB_NEVER, &error));
    assert_contains(error.text, "not a JSON object");
    assert_null(lb_channel_call(channel, json_object(), 0, &error));
    assert_contains(error.text, "did not answer in time");
    close(other);
    lb_channel_close(channel);
}

static void an_error_that_quotes_raw_bytes_still_makes_a_reply(void **state)
{
    (void)state;
    lb_error error;
    lb_bad_input(&error, "no host h\xff");
    json_t *reply = lb_reply_from_error(&error);
    assert_false(lb_reply_ok(reply, &error));
    assert_string_equal(error.text, "no host h?");
    json_decref(reply);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lines_arrive_whole_however_they_are_cut),
        cmocka_unit_test(a_call_fails_with_the_reason_of_the_other_side),
        cmocka_unit_test(an_error_that_quotes_raw_bytes_still_makes_a_reply),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
