/* The precedence of a rank's messages, on a made-up clock. */
#include "common/tests/unit.h"
#include "transport/tcp/egress.h"

#define RATE 1000000 /* bytes a second */
#define SIZE 10000   /* which takes 10 ms and its overhead */

static lb_egress egress;
static lb_egress_peer near, far;

static int start(void **state)
{
    (void)state;
    egress = (lb_egress){0};
    near = far = (lb_egress_peer){0};
    lb_egress_set_rate(&egress, RATE);
    return 0;
}

static uint8_t send_to(lb_egress_peer *peer, lb_time now)
{
    lb_egress_message message = {SIZE, .is_routed = peer == &far};
    lb_frame frame = {.type = LB_FRAME_DATA,
                      .precedence = lb_egress_admit(&egress, peer, message, now)};
    lb_egress_wrote(&egress, &frame, SIZE, now);
    return frame.precedence;
}

static uint8_t step_to(lb_egress_peer *peer, lb_time now)
{
    uint8_t precedence = send_to(peer, now);
    lb_egress_end_step(&egress);
    return precedence;
}

static void a_step_goes_below_those_that_are_still_in_the_nic(void **state)
{
    (void)state;
    assert_int_equal(send_to(&far, 0), 6);
    assert_int_equal(step_to(&near, 0), 6);
    assert_int_equal(step_to(&far, 20 * LB_MILLISECOND), 5);
    assert_int_equal(step_to(&far, 40 * LB_MILLISECOND), 6);
    for (int level = 5; level >= 1; level--)
        assert_int_equal(step_to(&far, 40 * LB_MILLISECOND), level);
    assert_int_equal(step_to(&far, 40 * LB_MILLISECOND), 6);
}

static void the_rest_of_a_message_stays_in_its_step(void **state)
{
    (void)state;
    step_to(&far, 0);
    assert_int_equal(step_to(&near, 0), 5);
    assert_int_equal(lb_egress_admit(&egress, &far, (lb_egress_message){SIZE, true, true}, 0), 6);
}

static void relayed_frames_go_before_a_step_that_stays_on_the_leaf_and_delay_it(void **state)
{
    (void)state;
    step_to(&near, 0);
    lb_frame relayed = {.type = LB_FRAME_DATA, .hops = 1, .precedence = 2};
    assert_int_equal(step_to(&near, LB_SECOND), 5);
    assert_int_equal(lb_egress_precedence_of(&relayed), 6);
    lb_egress_wrote(&egress, &relayed, SIZE, LB_SECOND);
    assert_int_equal(step_to(&near, LB_SECOND + 20 * LB_MILLISECOND), 4);
    relayed.precedence = LB_PRECEDENCE_BULK;
    assert_int_equal(lb_egress_precedence_of(&relayed), LB_PRECEDENCE_BULK);
}

static void short_messages_go_first_and_long_ones_last_but_only_beside_circuits(void **state)
{
    (void)state;
    assert_int_equal(lb_egress_admit(&egress, &far, (lb_egress_message){.size = 8}, 0), 7);
    assert_int_equal(lb_egress_admit(&egress, &far, (lb_egress_message){.size = 2 << 20}, 0), 0);
    assert_int_equal(lb_egress_precedence_of(&(lb_frame){.type = LB_FRAME_ACK}), 7);
    lb_egress_set_rate(&egress, 0);
    assert_int_equal(lb_egress_admit(&egress, &far, (lb_egress_message){.size = 8}, 0), 0);
    assert_int_equal(step_to(&far, 0), 0);
}

#define TEST(name) cmocka_unit_test_setup(name, start)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_step_goes_below_those_that_are_still_in_the_nic),
        TEST(the_rest_of_a_message_stays_in_its_step),
        TEST(relayed_frames_go_before_a_step_that_stays_on_the_leaf_and_delay_it),
        TEST(short_messages_go_first_and_long_ones_last_but_only_beside_circuits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
