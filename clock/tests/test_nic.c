/* How a NIC shares its link among connections and acknowledgements. */
#include <netinet/ip.h>

#include "clock/tests/network.h"
#include "common/tests/unit.h"

/* The sequence number is a letter, by which the packet is known when it arrives. */
static void enqueue_with(network *net, lb_nic_queue *queue, char letter, size_t frames, uint8_t tos)
{
    lb_packet *packet =
        tcp_packet((segment_spec){0, 1, .sequence = (uint32_t)letter, .payload = frames * SEGMENT});
    packet->bytes[packet->ip + LB_IP_TOS] = tos;
    lb_nic_send(&net->nics[0], queue, packet, (lb_path_cost){0}, NULL, net->now);
    lb_packet_release(packet);
}

static void enqueue(network *net, lb_nic_queue *queue, char letter, size_t frames)
{
    enqueue_with(net, queue, letter, frames, 0);
}

static void expect_order(network *net, const char *letters)
{
    run_until(net, LB_NEVER);
    assert_int_equal(net->delivered, strlen(letters));
    for (size_t i = 0; i < net->delivered; i++)
        assert_int_equal(sequence_of(net->deliveries[i].packet), letters[i]);
}

static lb_nic_queue one, other;

static network *start(const char *parameters)
{
    lb_nic_queue_init(&one);
    lb_nic_queue_init(&other);
    return network_new(parameters, 1);
}

static void connections_take_turns_and_leave_the_link_no_gap(void **state)
{
    (void)state;
    network *net = start("rate: 1Gbit, delay: 0us");
    for (const char *letter = "abcXY"; *letter; letter++)
        enqueue(net, *letter >= 'a' ? &one : &other, *letter, 10);
    expect_order(net, "aXbYc");
    assert_int_equal(net->now, 51 * FRAME * 8);
    network_free(net);
}

static void a_higher_precedence_goes_first_but_never_within_a_connection(void **state)
{
    (void)state;
    network *net = start("rate: 1Gbit, delay: 0us");
    enqueue(net, &one, 'a', 10);
    enqueue(net, &one, 'b', 10);
    enqueue_with(net, &one, 'c', 10, IPTOS_PREC_IMMEDIATE);
    enqueue_with(net, &other, 'X', 10, IPTOS_PREC_PRIORITY);
    enqueue_with(net, &other, 'Y', 10, IPTOS_PREC_PRIORITY);
    enqueue_with(net, &other, 'Z', 10, IPTOS_LOWDELAY);
    expect_order(net, "XYaZbc");
    network_free(net);
}

static void a_lower_precedence_gets_one_turn_for_eight(void **state)
{
    (void)state;
    network *net = start("rate: 1Gbit, delay: 0us");
    enqueue(net, &one, 'a', 1);
    enqueue(net, &one, 'b', 1);
    for (const char *letter = "ABCDEFGHIJ"; *letter; letter++)
        enqueue_with(net, &other, *letter, 1, IPTOS_PREC_PRIORITY);
    expect_order(net, "ABCDEFGHaIJb");
    network_free(net);
}

static void an_acknowledgement_waits_only_for_the_packet_on_the_link(void **state)
{
    (void)state;
    network *net = start("rate: 1Gbit, delay: 0us");
    enqueue(net, &one, 'a', 10);
    enqueue(net, &other, 'b', 10);
    run_until(net, 1);
    enqueue(net, &net->nics[0].acknowledgements, '!', 0);
    expect_order(net, "a!b");
    network_free(net);
}

static void on_a_slow_link_a_turn_lasts_a_millisecond(void **state)
{
    (void)state;
    network *net = start("rate: 100Mbit, delay: 0us");
    enqueue(net, &one, 'a', 40);
    enqueue(net, &other, 'b', 1);
    expect_order(net, "ba");
    assert_int_equal(net->deliveries[0].time, (9 + 1 + 1) * FRAME * 80);
    network_free(net);
}

static void only_the_shared_queue_overflows(void **state)
{
    (void)state;
    network *net = start("rate: 1Gbit, delay: 0us, queue: 4542B");
    for (const char *letter = "abcdeVWXYZ"; *letter; letter++)
        enqueue(net, *letter >= 'a' ? &net->nics[0].shared : &one, *letter, 1);
    expect_order(net, "aVbWcXYZ");
    assert_int_equal(net->counters[UP(0)].drops, 2);
    network_free(net);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(connections_take_turns_and_leave_the_link_no_gap),
        cmocka_unit_test(a_higher_precedence_goes_first_but_never_within_a_connection),
        cmocka_unit_test(a_lower_precedence_gets_one_turn_for_eight),
        cmocka_unit_test(an_acknowledgement_waits_only_for_the_packet_on_the_link),
        cmocka_unit_test(on_a_slow_link_a_turn_lasts_a_millisecond),
        cmocka_unit_test(only_the_shared_queue_overflows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
