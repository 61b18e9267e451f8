/* Programs hold the timekeeper's epoll set too, so a tag in it may be anything. */
#include <sys/epoll.h>
#include <sys/eventfd.h>

#include "clock/keeper/keeper.h"
#include "common/descriptors.h"
#include "common/tests/unit.h"

static int calls;

static void count_call(lb_watch *watch)
{
    (void)watch;
    calls++;
}

static void only_the_tag_of_an_open_watch_calls_it(void **state)
{
    (void)state;
    lb_keeper keeper = {.watches = epoll_create1(0)};
    lb_watch watch = {eventfd(1, 0), count_call};
    struct epoll_event event;
    lb_keeper_watch(&keeper, &watch, EPOLLIN);
    assert_int_equal(epoll_wait(keeper.watches, &event, 1, 0), 1);
    uint64_t tag = event.data.u64;
    const uint64_t others[] = {0, tag - 1, tag + 1, tag + (UINT64_C(1) << 32), (uintptr_t)&watch};
    for (size_t i = 0; i < sizeof others / sizeof *others; i++)
        lb_keeper_dispatch(&keeper, others[i]);
    assert_int_equal(calls, 0);
    lb_keeper_dispatch(&keeper, tag);
    assert_int_equal(calls, 1);
    lb_close(&watch.fd);
    lb_keeper_dispatch(&keeper, tag);
    assert_int_equal(calls, 1);
    lb_close(&keeper.watches);
    free(keeper.watch_of);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(only_the_tag_of_an_open_watch_calls_it)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
