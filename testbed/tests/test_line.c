#include "common/tests/unit.h"

#include <stdlib.h>

#include "testbed/delay/line.h"

static lb_line line;

/* The number in the first packet if it is due, or -1. */
static int take(lb_time now)
{
    lb_packet *packet = lb_line_take(&line, now);
    int number = -1;
    if (packet)
        memcpy(&number, packet->bytes, sizeof number);
    free(packet);
    return number;
}

static lb_line_fate put(const lb_wire *wire, int number, lb_time now)
{
    return lb_line_put(&line, wire, &number, sizeof number, now);
}

static void a_packet_is_never_early_and_never_overtakes(void **state)
{
    (void)state;
    lb_line_init(&line, 1);
    assert_true(lb_line_deadline(&line) == LB_NEVER);
    put(&(lb_wire){.delay = 500}, 1, 1000);
    put(&(lb_wire){.delay = 0}, 2, 1100);
    assert_int_equal(lb_line_deadline(&line), 1500);
    assert_int_equal(take(1499), -1);
    assert_int_equal(take(1500), 1);
    assert_int_equal(take(1500), 2);
    assert_int_equal(take(LB_NEVER), -1);
}

static void jitter_is_even_around_the_delay_and_loss_is_as_asked(void **state)
{
    (void)state;
    lb_line_init(&line, 2);
    const lb_wire wire = {.delay = 10000, .jitter = 2000, .loss = 0.2};
    int lost = 0;
    int quarters[4] = {0};
    for (int i = 0; i < 50000; i++) {
        if (put(&wire, i, 0) == LB_LINE_LOST) {
            lost++;
            continue;
        }
        assert_in_range(lb_line_deadline(&line), 8000, 11999);
        quarters[(lb_line_deadline(&line) - 8000) / 1000]++;
        assert_int_equal(take(12000), i);
    }
    assert_in_range(lost, 9600, 10400);
    for (int i = 0; i < 4; i++)
        assert_in_range(quarters[i], 9600, 10400);
}

static void a_full_line_says_so(void **state)
{
    (void)state;
    lb_line_init(&line, 3);
    line.capacity = sizeof(int);
    assert_int_equal(put(&(lb_wire){0}, 1, 0), LB_LINE_HELD);
    assert_int_equal(put(&(lb_wire){0}, 2, 0), LB_LINE_OVERRUN);
    assert_int_equal(take(0), 1);
    assert_int_equal(put(&(lb_wire){.loss = 1}, 3, 0), LB_LINE_LOST);
    assert_int_equal(line.held, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_packet_is_never_early_and_never_overtakes),
        cmocka_unit_test(jitter_is_even_around_the_delay_and_loss_is_as_asked),
        cmocka_unit_test(a_full_line_says_so),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
