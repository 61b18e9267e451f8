/* The listeners that tell what a process waits for. */
#include "common/tests/unit.h"

#include <event2/event.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "common/ipc/stall_report.h"

static char folder[32];
static struct event_base *loop;

static int set_up(void **state)
{
    (void)state;
    snprintf(folder, sizeof folder, "/tmp/waits-XXXXXX");
    loop = event_base_new();
    return mkdtemp(folder) ? setenv(LB_WAITS_VARIABLE, folder, 1) : -1;
}

/* Fails if a socket is left. */
static int tear_down(void **state)
{
    (void)state;
    event_base_free(loop);
    return rmdir(folder);
}

static void say(void *text, FILE *out)
{
    fputs(text, out);
}

static void say_too_much(void *context, FILE *out)
{
    (void)context;
    for (int i = 0; i < 1000000; i++)
        fputs("a line that is repeated\n", out);
}

static struct sockaddr_un address_of(const char *name)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "%s/%s", folder, name);
    return address;
}

static int connect_to(const char *name)
{
    struct sockaddr_un address = address_of(name);
    int fd = socket(AF_UNIX, SOCK_STREAM, 0);
    assert_int_equal(connect(fd, (struct sockaddr *)&address, sizeof address), 0);
    return fd;
}

/* The start of the answer. */
static const char *ask(const char *name)
{
    static char text[64];
    int fd = connect_to(name);
    event_base_loop(loop, EVLOOP_NONBLOCK);
    ssize_t size = recv(fd, text, sizeof text - 1, MSG_DONTWAIT);
    assert_true(size > 0);
    text[size] = '\0';
    char rest[4096];
    while ((size = recv(fd, rest, sizeof rest, MSG_DONTWAIT)) > 0)
        continue;
    assert_int_equal(size, 0);
    close(fd);
    return text;
}

static void every_connection_is_answered_and_closed(void **state)
{
    (void)state;
    lb_waits_listener *busy = lb_waits_listen(loop, "busy", say, "one\ntwo\n");
    lb_waits_listener *idle = lb_waits_listen(loop, "idle", say, "");
    assert_string_equal(ask("busy"), "one\ntwo\n");
    assert_string_equal(ask("busy"), "one\ntwo\n");
    assert_string_equal(ask("idle"), "waits for nothing\n");
    lb_waits_close(busy);
    lb_waits_close(idle);
}

static void an_asker_that_leaves_or_reads_slowly_holds_nothing_up(void **state)
{
    (void)state;
    lb_waits_listener *listener = lb_waits_listen(loop, "long", say_too_much, NULL);
    close(connect_to("long"));
    assert_contains(ask("long"), "a line that is repeated\n");
    lb_waits_close(listener);
}

static void a_dead_socket_is_replaced_and_a_live_one_is_not(void **state)
{
    (void)state;
    struct sockaddr_un address = address_of("same");
    int dead = socket(AF_UNIX, SOCK_STREAM, 0);
    assert_int_equal(bind(dead, (struct sockaddr *)&address, sizeof address), 0);
    close(dead);
    lb_waits_listener *first = lb_waits_listen(loop, "same", say, "first\n");
    lb_waits_listener *second = lb_waits_listen(loop, "same", say, "second\n");
    assert_string_equal(ask("same"), "first\n");
    assert_string_equal(ask("same-2"), "second\n");
    lb_waits_close(first);
    lb_waits_close(second);
}

static void nothing_listens_without_a_usable_folder_and_name(void **state)
{
    (void)state;
    char long_name[200] = "";
    memset(long_name, 'x', sizeof long_name - 1);
    assert_null(lb_waits_listen(loop, long_name, say, ""));
    assert_null(lb_waits_listen(loop, "missing/name", say, ""));
    unsetenv(LB_WAITS_VARIABLE);
    assert_null(lb_waits_listen(loop, "name", say, ""));
    lb_waits_close(NULL);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(every_connection_is_answered_and_closed),
        TEST(an_asker_that_leaves_or_reads_slowly_holds_nothing_up),
        TEST(a_dead_socket_is_replaced_and_a_live_one_is_not),
        TEST(nothing_listens_without_a_usable_folder_and_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
