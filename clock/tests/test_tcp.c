/* Host 0 sends to host 1. The tests play its kernel, and a small receiver plays the other's. */
#include <netinet/tcp.h>

#include "clock/keeper/held_sends.h"
#include "clock/tests/network.h"
#include "common/tests/unit.h"

#define MS LB_MILLISECOND
#define ROUND_TRIP (4 * MS)
#define FAR "rate: unlimited, delay: 1ms"
#define MAX_FRAMES 2000
#define OWN_FIRST (UINT32_MAX - 5000) /* so that the numbers wrap round */
#define PEER_FIRST 77

static network *net;
static uint32_t sent; /* frames, all of them full */
static bool has_arrived[MAX_FRAMES + 1];
static uint32_t in_order;
static lb_time complete_at, reset_at;

static uint32_t sequence_after(uint32_t frames)
{
    return OWN_FIRST + 1 + frames * SEGMENT;
}

static void kernel_sends(segment_spec spec)
{
    lb_packet *packet = tcp_packet(spec);
    lb_tcp_send(net->tcp, &net->nics[spec.from], packet, net->now);
    lb_packet_release(packet);
}

static void receive(const delivery *one)
{
    lb_packet *packet = one->packet;
    if (one->host == 1 && packet->bytes[packet->tcp + LB_TCP_FLAGS] == TH_SYN)
        kernel_sends((segment_spec){1, 0, TH_SYN | TH_ACK, PEER_FIRST, OWN_FIRST + 1, 0});
    else if (packet->bytes[packet->tcp + LB_TCP_FLAGS] & TH_SYN)
        kernel_sends((segment_spec){0, 1, TH_ACK, OWN_FIRST + 1, PEER_FIRST + 1, 0});
    if (packet->size == packet->header)
        return;
    for (uint32_t i = 0; i < packet->frames; i++)
        has_arrived[(sequence_of(packet) - sequence_after(0)) / SEGMENT + i] = true;
    for (; has_arrived[in_order]; in_order++)
        complete_at = net->now;
    kernel_sends((segment_spec){1, 0, TH_ACK, PEER_FIRST + 1, sequence_after(in_order), 0});
}

static void reset(void *context, uint32_t directed_link, lb_packet *packet)
{
    (void)context;
    assert_int_equal(directed_link, UP(0));
    assert_int_equal(packet->bytes[packet->tcp + LB_TCP_FLAGS], TH_RST | TH_ACK);
    assert_int_equal(lb_get32(packet->bytes + packet->ip + LB_IP_DESTINATION), address_of(0));
    reset_at = net->now;
}

static lb_nic *same_nic(void *context, lb_nic *last, uint32_t address)
{
    (void)context, (void)address;
    return last;
}

static void begin_to_connect(const char *parameters, unsigned seed)
{
    net = network_new(parameters, seed);
    net->answer = receive;
    net->tcp = lb_tcp_new(&net->event_queue, (lb_tcp_io){NULL, reset, same_nic});
    memset(has_arrived, 0, sizeof has_arrived);
    sent = in_order = 0;
    complete_at = reset_at = 0;
    kernel_sends((segment_spec){0, 1, TH_SYN, .sequence = OWN_FIRST});
}

/* It is then a whole second. */
static void connect_over(const char *parameters)
{
    begin_to_connect(parameters, 1);
    run_until(net, LB_SECOND);
}

static void send_frames(uint32_t frames)
{
    kernel_sends((segment_spec){0, 1, TH_ACK, sequence_after(sent), PEER_FIRST + 1,
                                (size_t)frames * SEGMENT});
    sent += frames;
}

static void lose_frames(uint32_t frames)
{
    set_down(net, 0, true);
    send_frames(frames);
    run_until(net, net->now);
    set_down(net, 0, false);
}

static lb_tcp_query ask(lb_time user_timeout)
{
    lb_tcp_query query = {{address_of(0), address_of(1), 1000, 1001}, .user_timeout = user_timeout};
    lb_tcp_answer(net->tcp, &query);
    return query;
}

static void expect_all_by(lb_time time)
{
    run_until(net, LB_NEVER);
    assert_int_equal(in_order, sent);
    assert_int_equal(complete_at, time);
    assert_int_equal(lb_tcp_real_timeouts(net->tcp), 0);
    network_free(net);
}

static void the_round_trip_and_the_timeout_are_emulated(void **state)
{
    (void)state;
    connect_over(FAR);
    send_frames(10);
    run_until(net, LB_NEVER);
    lb_tcp_query answer = ask(-1);
    assert_int_equal(answer.round_trip, ROUND_TRIP);
    assert_int_equal(answer.min_round_trip, ROUND_TRIP);
    assert_int_equal(answer.timeout, ROUND_TRIP + 200 * MS);
    assert_int_equal(answer.delivery_rate, LB_SECOND * 10 * SEGMENT / ROUND_TRIP);
    assert_int_equal(net->counters[UP(0)].packets, 2 + 10);
    expect_all_by(LB_SECOND + ROUND_TRIP / 2);
}

static void a_lone_lost_frame_waits_for_the_retransmission_timeout(void **state)
{
    (void)state;
    connect_over(FAR);
    lose_frames(1);
    expect_all_by(LB_SECOND + ROUND_TRIP + 200 * MS + ROUND_TRIP / 2);
}

static void a_loss_before_a_frame_that_arrives_costs_one_round_trip(void **state)
{
    (void)state;
    connect_over(FAR);
    lose_frames(5);
    send_frames(1);
    expect_all_by(LB_SECOND + ROUND_TRIP + ROUND_TRIP / 2);
}

static void a_lost_tail_is_probed_after_two_round_trips(void **state)
{
    (void)state;
    connect_over(FAR);
    lose_frames(5);
    expect_all_by(LB_SECOND + 2 * ROUND_TRIP + 2 * MS + ROUND_TRIP + ROUND_TRIP / 2);
}

static void the_timeout_doubles_while_the_link_is_down(void **state)
{
    (void)state;
    connect_over(FAR);
    set_down(net, 1, true);
    send_frames(1);
    run_until(net, 2 * LB_SECOND);
    set_down(net, 1, false);
    expect_all_by(LB_SECOND + (1 + 2 + 4) * (ROUND_TRIP + 200 * MS) + ROUND_TRIP / 2);
}

static void a_repair_is_expected_until_its_timeout_exceeds_a_second(void **state)
{
    (void)state;
    connect_over(FAR);
    assert_int_equal(lb_tcp_repairs_until(net->tcp), 0);
    set_down(net, 1, true);
    send_frames(1);
    lb_time due = LB_SECOND;
    for (int retries = 0; retries < 3; retries++) {
        run_until(net, due + ROUND_TRIP);
        due += (ROUND_TRIP + 200 * MS) << retries;
        assert_int_equal(lb_tcp_repairs_until(net->tcp), due);
    }
    run_until(net, due + ROUND_TRIP);
    assert_int_equal(lb_tcp_repairs_until(net->tcp), 0);
    network_free(net);
}

static void a_lost_syn_is_sent_again_after_an_emulated_second_and_no_sooner(void **state)
{
    (void)state;
    begin_to_connect(FAR, 1);
    set_down(net, 1, true);
    run_until(net, 10 * MS);
    set_down(net, 1, false);
    kernel_sends((segment_spec){0, 1, TH_SYN, .sequence = OWN_FIRST}); /* by real time */
    run_until(net, LB_NEVER);
    assert_int_equal(net->deliveries[0].time, LB_SECOND + ROUND_TRIP / 2);
    network_free(net);
}

static void connecting_is_given_up_after_127_seconds(void **state)
{
    (void)state;
    begin_to_connect(FAR, 1);
    set_down(net, 1, true);
    run_until(net, LB_NEVER);
    assert_int_equal(reset_at, 127 * LB_SECOND);
    assert_false(ask(-1).is_known);
    network_free(net);
}

static void sending_is_given_up_after_fifteen_retries(void **state)
{
    (void)state;
    connect_over(FAR);
    set_down(net, 1, true);
    send_frames(1);
    run_until(net, LB_NEVER);
    assert_int_equal(net->counters[DOWN(1)].drops, 1 + 15);
    assert_int_equal(reset_at, LB_SECOND + 1023 * (ROUND_TRIP + 200 * MS) + 120 * LB_SECOND * 6);
    network_free(net);
}

static void a_user_timeout_gives_up_sooner(void **state)
{
    (void)state;
    connect_over(FAR);
    ask(3 * LB_SECOND);
    set_down(net, 1, true);
    send_frames(1);
    run_until(net, LB_NEVER);
    assert_int_equal(reset_at, 4 * LB_SECOND);
    network_free(net);
}

static void a_repeat_by_the_kernel_is_counted(void **state)
{
    (void)state;
    connect_over(FAR);
    send_frames(1);
    sent = 0;
    send_frames(1);
    assert_int_equal(lb_tcp_real_timeouts(net->tcp), 1);
    network_free(net);
}

static uint32_t last_window(void)
{
    run_until(net, LB_NEVER);
    const lb_packet *packet = net->deliveries[net->delivered - 1].packet;
    return lb_get16(packet->bytes + packet->tcp + LB_TCP_WINDOW) << 7;
}

static void the_window_is_twice_what_the_path_holds_and_some_trains(void **state)
{
    (void)state;
    connect_over("rate: 1Gbit, delay: 1ms");
    send_frames(1);
    uint32_t expected = 2 * (ROUND_TRIP / 8 + 4 * FRAME) + 256 * 1024;
    assert_in_range(last_window(), expected, expected + 127);
    network_free(net);
}

#define BARE_TIME ((FRAME - SEGMENT) * 800) /* at 10 Mbit/s */

static void an_acknowledgement_waits_for_its_own_time_on_the_wire(void **state)
{
    (void)state;
    connect_over("rate: 10Mbit");
    send_frames(1);
    run_until(net, LB_NEVER);
    assert_int_equal(net->deliveries[net->delivered - 1].time, complete_at + 3 * BARE_TIME);
    network_free(net);
}

static void an_acknowledgement_rides_on_a_prompt_reply(void **state)
{
    (void)state;
    connect_over("rate: 10Mbit");
    net->answer = NULL;
    size_t before = net->delivered;
    kernel_sends((segment_spec){0, 1, TH_ACK, OWN_FIRST + 1, PEER_FIRST + 1, 0});
    run_until(net, LB_SECOND + BARE_TIME - 1);
    send_frames(1);
    run_until(net, LB_SECOND + 100 * MS);
    assert_int_equal(net->delivered, before + 1);
    assert_int_equal(net->deliveries[before].time, LB_SECOND + BARE_TIME - 1 + 2 * 800 * FRAME);
    network_free(net);
}

static void a_reply_that_is_older_than_the_acknowledgement_takes_it_over(void **state)
{
    (void)state;
    connect_over("rate: 10Mbit");
    net->answer = NULL;
    size_t before = net->delivered;
    kernel_sends((segment_spec){0, 1, TH_ACK, sequence_after(1), PEER_FIRST + 9, 0});
    send_frames(1);
    run_until(net, LB_SECOND + 100 * MS);
    assert_int_equal(net->delivered, before + 1);
    const lb_packet *got = net->deliveries[before].packet;
    assert_int_equal(lb_get32(got->bytes + got->tcp + LB_TCP_ACKNOWLEDGED), PEER_FIRST + 9);
    network_free(net);
}

static void an_acknowledgement_goes_ahead_of_a_long_reply(void **state)
{
    (void)state;
    connect_over("rate: 10Mbit");
    size_t before = net->delivered;
    kernel_sends((segment_spec){0, 1, TH_ACK, OWN_FIRST + 1, PEER_FIRST + 1, 0});
    send_frames(40);
    run_until(net, LB_NEVER);
    assert_int_equal(net->deliveries[before].time, LB_SECOND + 2 * BARE_TIME);
    network_free(net);
}

static void an_early_send_and_what_follows_it_leave_at_the_noted_time(void **state)
{
    (void)state;
    connect_over(FAR);
    net->answer = NULL;
    lb_early_send notes[LB_MAX_EARLY_SENDS] = {
        {{address_of(0), address_of(1), 1000, 1001}, LB_SECOND + 7},
        {{address_of(0), address_of(1), 1000, 1002}, LB_SECOND + 9}};
    lb_held_sends held;
    lb_held_sends_init(&held, &net->event_queue, net->tcp, 0);
    const segment_spec specs[] = {{0, 1, TH_ACK, sequence_after(0), PEER_FIRST + 1, SEGMENT},
                                  {0, 1, TH_FIN | TH_ACK, sequence_after(1), PEER_FIRST + 1, 0},
                                  {0, 1, TH_ACK, sequence_after(1) + 1, PEER_FIRST + 1, 0}};
    size_t before = net->delivered;
    for (size_t i = 0; i < 3; i++) {
        lb_packet *packet = tcp_packet(specs[i]);
        lb_held_sends_pass(&held, lb_held_until(notes, packet, net->now), &net->nics[0], packet,
                           net->now);
        lb_packet_release(packet);
    }
    run_until(net, LB_SECOND + ROUND_TRIP);
    const delivery *got = &net->deliveries[before];
    assert_int_equal(got[0].time, LB_SECOND + ROUND_TRIP / 2); /* the bare acknowledgement */
    for (uint32_t i = 1; i <= 2; i++) {
        assert_int_equal(got[i].time, LB_SECOND + 7 + ROUND_TRIP / 2);
        assert_int_equal(sequence_of(got[i].packet), sequence_after(i - 1));
    }
    network_free(net);
}

static void a_loss_halves_the_window(void **state)
{
    (void)state;
    connect_over(FAR);
    lose_frames(2);
    send_frames(38);
    assert_in_range(last_window(), 20 * SEGMENT, 22 * SEGMENT + 127);
    network_free(net);
}

static void a_closed_connection_is_forgotten(void **state)
{
    (void)state;
    connect_over(FAR);
    kernel_sends((segment_spec){0, 1, TH_FIN | TH_ACK, OWN_FIRST + 1, PEER_FIRST + 1, 0});
    run_until(net, net->now + ROUND_TRIP / 2);
    kernel_sends((segment_spec){1, 0, TH_FIN | TH_ACK, PEER_FIRST + 1, OWN_FIRST + 2, 0});
    run_until(net, net->now + ROUND_TRIP / 2);
    assert_true(ask(-1).is_known);
    kernel_sends((segment_spec){0, 1, TH_ACK, OWN_FIRST + 2, PEER_FIRST + 2, 0});
    run_until(net, LB_NEVER);
    assert_false(ask(-1).is_known);
    assert_int_equal(reset_at, 0);
    network_free(net);
}

static void everything_arrives_over_lossy_links(void **state)
{
    (void)state;
    for (unsigned seed = 1; seed <= 50; seed++) {
        uint64_t random = seed;
        begin_to_connect("rate: 1Gbit, delay: 100us, loss: 3%", seed);
        run_until(net, LB_NEVER);
        while (sent < MAX_FRAMES / 4) {
            send_frames(1 + unit_random(&random) % 40);
            run_until(net, net->now + (lb_time)(unit_random(&random) % MS));
        }
        run_until(net, LB_NEVER);
        assert_int_equal(in_order, sent);
        assert_int_equal(reset_at, 0);
        network_free(net);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_round_trip_and_the_timeout_are_emulated),
        cmocka_unit_test(a_lone_lost_frame_waits_for_the_retransmission_timeout),
        cmocka_unit_test(a_loss_before_a_frame_that_arrives_costs_one_round_trip),
        cmocka_unit_test(a_lost_tail_is_probed_after_two_round_trips),
        cmocka_unit_test(the_timeout_doubles_while_the_link_is_down),
        cmocka_unit_test(a_repair_is_expected_until_its_timeout_exceeds_a_second),
        cmocka_unit_test(a_lost_syn_is_sent_again_after_an_emulated_second_and_no_sooner),
        cmocka_unit_test(connecting_is_given_up_after_127_seconds),
        cmocka_unit_test(sending_is_given_up_after_fifteen_retries),
        cmocka_unit_test(a_user_timeout_gives_up_sooner),
        cmocka_unit_test(a_repeat_by_the_kernel_is_counted),
        cmocka_unit_test(the_window_is_twice_what_the_path_holds_and_some_trains),
        cmocka_unit_test(an_acknowledgement_waits_for_its_own_time_on_the_wire),
        cmocka_unit_test(an_acknowledgement_rides_on_a_prompt_reply),
        cmocka_unit_test(a_reply_that_is_older_than_the_acknowledgement_takes_it_over),
        cmocka_unit_test(an_acknowledgement_goes_ahead_of_a_long_reply),
        cmocka_unit_test(an_early_send_and_what_follows_it_leave_at_the_noted_time),
        cmocka_unit_test(a_loss_halves_the_window),
        cmocka_unit_test(a_closed_connection_is_forgotten),
        cmocka_unit_test(everything_arrives_over_lossy_links),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
