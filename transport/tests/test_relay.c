/* Relays joined by a network that delays at will, and loses whatever is in a failed circuit. */
#include <stdlib.h>

#include "common/memory.h"
#include "common/tests/described.h"
#include "common/tests/unit.h"
#include "transport/relay/relay.h"
#include "transport/wire/bytes.h"

enum {
    RANKS = 6,
    TREE = 0,
    CIRCUIT = 1,
};

typedef struct {
    uint32_t rank;
    bool keeps_acks_on_tree;
    lb_relay *relay;
    lb_frame_queue links[RANKS][2];
    uint32_t originated[RANKS], delivered[RANKS];
    lb_relay_ack acks[RANKS];
    size_t data_frames[2], drains[RANKS];
} node;

static node nodes[RANKS];
static lb_time now;

static lb_hop circuit_to(uint32_t via)
{
    return (lb_hop){via, 1, 2};
}

static void on_send(void *context, const lb_hop *hop, const lb_frame *frame)
{
    node *from = context;
    int network = hop->remote ? CIRCUIT : TREE;
    lb_frame_buffer *buffer = lb_frame_buffer_new(frame);
    assert_true(network == TREE || frame->type == LB_FRAME_DATA ||
                (frame->type == LB_FRAME_ACK && hop->via == frame->destination &&
                 !from->keeps_acks_on_tree));
    from->data_frames[network] += frame->type == LB_FRAME_DATA;
    STAILQ_INSERT_TAIL(&from->links[hop->via][network], buffer, next);
}

static void on_abandon(void *context, const lb_hop *circuit)
{
    lb_frame_queue_clear(&((node *)context)->links[circuit->via][CIRCUIT]);
}

static void on_drain(void *context, const lb_hop *circuit)
{
    ((node *)context)->drains[circuit->via]++;
}

static void on_deliver(void *context, lb_frame_buffer *buffer)
{
    node *to = context;
    assert_int_equal(buffer->frame.destination, to->rank);
    assert_int_equal(lb_get32(buffer->frame.block), to->delivered[buffer->frame.origin]++);
    free(buffer);
}

static void on_acknowledged(void *context, const lb_relay_ack *ack)
{
    ((node *)context)->acks[ack->rank] = *ack;
}

static int create(void **state)
{
    (void)state;
    for (uint32_t i = 0; i < RANKS; i++) {
        lb_relay_io io = {&nodes[i], on_send, on_abandon, on_drain, on_deliver, on_acknowledged};
        nodes[i] = (node){.rank = i, .relay = lb_relay_new(i, RANKS, &io)};
        for (int link = 0; link < 2 * RANKS; link++)
            STAILQ_INIT(&nodes[i].links[link / 2][link % 2]);
    }
    return 0;
}

static int destroy(void **state)
{
    (void)state;
    for (uint32_t i = 0; i < RANKS; i++) {
        lb_relay_free(nodes[i].relay);
        for (int link = 0; link < 2 * RANKS; link++)
            lb_frame_queue_clear(&nodes[i].links[link / 2][link % 2]);
    }
    return 0;
}

#define FRAME_SIZE (LB_FRAME_HEADER + 4)

static void originate(uint32_t from, uint32_t to)
{
    uint8_t number[4];
    lb_put32(number, nodes[from].originated[to]);
    lb_frame frame = {.type = LB_FRAME_DATA,
                      .origin = from,
                      .destination = to,
                      .routed_sequence = nodes[from].originated[to]++,
                      .block = number,
                      .block_size = sizeof number};
    lb_frame_seal(&frame);
    lb_relay_originate(nodes[from].relay, lb_frame_buffer_new(&frame), now);
}

static bool carry_one(uint32_t from, uint32_t to, int network)
{
    lb_frame_buffer *buffer = STAILQ_FIRST(&nodes[from].links[to][network]);
    if (!buffer)
        return false;
    STAILQ_REMOVE_HEAD(&nodes[from].links[to][network], next);
    lb_error error;
    assert_true(lb_relay_receive(nodes[to].relay, &buffer->frame, now, &error));
    lb_relay_acknowledge(nodes[to].relay, now);
    free(buffer);
    return true;
}

static void settle(void)
{
    for (bool moved = true; moved;) {
        moved = false;
        for (uint32_t link = 0; link < 2 * RANKS * RANKS; link++)
            moved |= carry_one(link / 2 / RANKS, link / 2 % RANKS, (int)link % 2);
    }
}

static void route(uint32_t at, uint32_t to, lb_hop hop)
{
    lb_route entry = {to, hop.via, hop.local, .remote = hop.remote};
    lb_relay_set_routes(nodes[at].relay, &(lb_route_table){.count = 1, .routes = &entry});
}

static void fail_circuit(uint32_t at, uint32_t via)
{
    lb_hop hop = circuit_to(via);
    on_abandon(&nodes[at], &hop);
    lb_relay_circuit_failed(nodes[at].relay, &hop, now);
    lb_relay_acknowledge(nodes[at].relay, now);
}

static void a_frame_crosses_two_circuits_and_is_acknowledged(void **state)
{
    (void)state;
    route(0, 5, (lb_hop){.via = 1});
    route(1, 5, circuit_to(2));
    route(2, 5, (lb_hop){.via = 3});
    route(3, 5, circuit_to(4));
    originate(0, 5);
    settle();
    assert_int_equal(nodes[5].delivered[0], 1);
    for (uint32_t i = 0; i < RANKS; i++) {
        assert_int_equal(lb_relay_count(nodes[i].relay).relayed_bytes, i % 5 ? FRAME_SIZE : 0);
        assert_int_equal(nodes[i].data_frames[CIRCUIT], i == 1 || i == 3);
    }
    assert_int_equal(nodes[0].acks[5].arrived, FRAME_SIZE);
    assert_int_equal(nodes[0].acks[5].consumed, 0);
    lb_relay_consumed(nodes[5].relay, 0, FRAME_SIZE);
    lb_relay_acknowledge(nodes[5].relay, now);
    settle();
    assert_int_equal(nodes[0].acks[5].consumed, FRAME_SIZE);
}

static void a_failed_circuit_is_avoided_for_a_while_and_loses_nothing(void **state)
{
    (void)state;
    route(0, 2, (lb_hop){.via = 1});
    route(1, 2, circuit_to(2));
    originate(0, 2);
    carry_one(0, 1, TREE);
    fail_circuit(1, 2);
    originate(0, 2);
    settle();
    assert_int_equal(nodes[2].delivered[0], 2);
    assert_int_equal(nodes[1].data_frames[CIRCUIT], 1);
    assert_int_equal(lb_relay_count(nodes[0].relay).resent_bytes, 2 * FRAME_SIZE);
    now += LB_CIRCUIT_RETRY;
    originate(0, 2);
    settle();
    assert_int_equal(nodes[1].data_frames[CIRCUIT], 2);
    assert_int_equal(lb_relay_count(nodes[0].relay).resent_bytes, 2 * FRAME_SIZE);
    fail_circuit(1, 2);
    for (int pauses = 1; pauses <= 2; pauses++) {
        now += LB_CIRCUIT_RETRY;
        originate(0, 2);
        settle();
        assert_int_equal(nodes[1].data_frames[CIRCUIT], 1 + pauses);
    }
}

static void an_acknowledgement_that_is_lost_with_its_circuit_is_repeated(void **state)
{
    (void)state;
    route(0, 1, circuit_to(1));
    route(1, 0, circuit_to(0));
    originate(0, 1);
    carry_one(0, 1, CIRCUIT);
    assert_int_equal(lb_frame_queue_length(&nodes[1].links[0][CIRCUIT]), 1);
    assert_int_equal(lb_frame_queue_length(&nodes[1].links[0][TREE]), 0);
    fail_circuit(1, 0);
    settle();
    assert_int_equal(nodes[0].acks[1].arrived, FRAME_SIZE);
    assert_int_equal(lb_relay_count(nodes[0].relay).resent_bytes, 0);
}

static void only_what_may_have_been_in_a_lost_circuit_is_sent_again(void **state)
{
    (void)state;
    lb_route routes[] = {{1, 1, 1, .remote = 2}, {2, 2, 1, .remote = 2}};
    lb_relay_set_routes(nodes[0].relay, &(lb_route_table){.count = 2, .routes = routes});
    for (uint32_t to = 1; to <= 3; to++)
        originate(0, to);
    fail_circuit(0, 1);
    settle();
    assert_int_equal(lb_relay_count(nodes[0].relay).resent_bytes, FRAME_SIZE);
    for (uint32_t to = 1; to <= 3; to++)
        assert_int_equal(nodes[to].delivered[0], 1);
}

static void begin_draining(void)
{
    route(0, 1, circuit_to(1));
    originate(0, 1);
    lb_route_table table = {.draining_count = 1, .draining = &(lb_route){.local = 1, .remote = 2}};
    lb_relay_set_routes(nodes[0].relay, &table);
    lb_relay_set_routes(nodes[0].relay, &table);
    originate(0, 1);
    assert_int_equal(nodes[0].drains[1], 1);
    assert_int_equal(nodes[0].data_frames[CIRCUIT], 1);
    assert_true(lb_relay_is_draining(nodes[0].relay, 1));
}

static void nothing_is_sent_again_after_a_circuit_has_drained(void **state)
{
    (void)state;
    begin_draining();
    assert_true(carry_one(0, 1, CIRCUIT));
    lb_hop hop = circuit_to(1);
    lb_relay_circuit_drained(nodes[0].relay, &hop);
    assert_false(lb_relay_is_draining(nodes[0].relay, 1));
    lb_relay_set_routes(nodes[0].relay, &(lb_route_table){0});
    settle();
    assert_int_equal(nodes[1].delivered[0], 2);
    assert_int_equal(lb_relay_count(nodes[0].relay).resent_bytes, 0);
}

static void a_circuit_that_goes_before_it_has_drained_is_lost_even_if_it_is_back(void **state)
{
    (void)state;
    begin_draining();
    route(0, 1, circuit_to(1));
    settle();
    assert_int_equal(nodes[1].delivered[0], 2);
    assert_int_equal(lb_relay_count(nodes[0].relay).resent_bytes, FRAME_SIZE);
}

static void a_relay_tells_origins_apart_where_its_table_does(void **state)
{
    (void)state;
    route(0, 5, circuit_to(2));
    route(1, 5, circuit_to(2));
    lb_route transit = {.from = 1, .to = 5, .via = 3};
    lb_relay_set_routes(nodes[2].relay, &(lb_route_table){.transit_count = 1, .transit = &transit});
    originate(0, 5);
    originate(1, 5);
    settle();
    assert_int_equal(nodes[5].delivered[0] + nodes[5].delivered[1], 2);
    assert_int_equal(lb_relay_count(nodes[3].relay).relayed_bytes, FRAME_SIZE);
}

static void an_overtaken_acknowledgement_takes_nothing_back(void **state)
{
    (void)state;
    lb_relay_consumed(nodes[1].relay, 0, 100);
    lb_relay_acknowledge(nodes[1].relay, now);
    route(1, 0, circuit_to(0));
    lb_relay_consumed(nodes[1].relay, 0, 200);
    lb_relay_acknowledge(nodes[1].relay, now);
    assert_true(carry_one(1, 0, CIRCUIT));
    assert_true(carry_one(1, 0, TREE));
    assert_int_equal(nodes[0].acks[1].consumed, 200);
}

static void a_frame_escapes_a_routing_loop(void **state)
{
    (void)state;
    route(0, 5, circuit_to(1));
    route(1, 5, circuit_to(0));
    originate(0, 5);
    settle();
    assert_int_equal(nodes[5].delivered[0], 1);
}

static void a_damaged_frame_is_refused_at_its_destination(void **state)
{
    (void)state;
    originate(0, 1);
    lb_frame frame = STAILQ_FIRST(&nodes[0].links[1][TREE])->frame;
    lb_error error;
    frame.routed_sequence--;
    assert_false(lb_relay_receive(nodes[1].relay, &frame, now, &error));
    assert_contains(error.text, "checksum");
    frame.destination = RANKS;
    assert_false(lb_relay_receive(nodes[1].relay, &frame, now, &error));
    assert_int_equal(nodes[1].delivered[0], 0);
}

static const char *description_of(uint32_t rank)
{
    return described(lb_relay_describe(nodes[rank].relay, now, out));
}

static void a_relay_says_what_it_waits_for(void **state)
{
    (void)state;
    assert_string_equal(description_of(0), "");
    route(0, 2, (lb_hop){.via = 1});
    route(1, 2, circuit_to(2));
    originate(0, 2);
    carry_one(0, 1, TREE);
    fail_circuit(1, 2);
    originate(0, 2);
    carry_one(0, 1, TREE);
    carry_one(1, 2, TREE);
    assert_string_equal(description_of(0),
                        "rank 2: has not acknowledged routed frame 0; frames kept: 2\n");
    assert_string_equal(description_of(1),
                        "rank 2: the circuit has failed, and is avoided for another 5.000 s\n");
    assert_string_equal(description_of(2),
                        "rank 0: its routed frame 0 is missing; later frames held: 1\n");
    settle();
    now += LB_CIRCUIT_RETRY;
    for (uint32_t rank = 0; rank < RANKS; rank++)
        assert_string_equal(description_of(rank), "");
}

static void scramble_table(uint32_t at, uint64_t *seed)
{
    lb_route routes[RANKS];
    for (uint32_t to = 0; to < RANKS; to++) {
        uint32_t via = unit_random(seed) % RANKS;
        lb_hop hop = unit_random(seed) % 2 ? circuit_to(via) : (lb_hop){.via = via};
        routes[to] = (lb_route){to, hop.via, hop.local, .remote = hop.remote};
    }
    nodes[at].keeps_acks_on_tree = unit_random(seed) % 2;
    lb_relay_set_routes(nodes[at].relay,
                        &(lb_route_table){.direct_threshold = nodes[at].keeps_acks_on_tree,
                                          .count = RANKS,
                                          .routes = routes});
    lb_relay_acknowledge(nodes[at].relay, now);
}

static void everything_arrives_once_and_in_order_whatever_happens(void **state)
{
    (void)state;
    uint64_t seed = 1;
    for (int step = 0; step < 200000; step++, now += 10 * LB_MILLISECOND) {
        uint32_t a = unit_random(&seed) % RANKS;
        uint32_t b = (a + 1 + unit_random(&seed) % (RANKS - 1)) % RANKS;
        uint64_t dice = unit_random(&seed) % 1000;
        if (dice < 3)
            scramble_table(a, &seed);
        else if (dice < 8)
            fail_circuit(a, b);
        else if (dice < 50)
            originate(a, b);
        else
            carry_one(a, b, (int)dice % 2);
    }
    settle();
    for (uint32_t a = 0; a < RANKS; a++) {
        assert_true(lb_relay_count(nodes[a].relay).resent_bytes > 0);
        for (uint32_t b = 0; b < RANKS; b++) {
            assert_int_equal(nodes[b].delivered[a], nodes[a].originated[b]);
            assert_int_equal(nodes[a].acks[b].arrived, nodes[a].originated[b] * FRAME_SIZE);
        }
    }
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, create, destroy)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_frame_crosses_two_circuits_and_is_acknowledged),
        TEST(a_failed_circuit_is_avoided_for_a_while_and_loses_nothing),
        TEST(an_acknowledgement_that_is_lost_with_its_circuit_is_repeated),
        TEST(only_what_may_have_been_in_a_lost_circuit_is_sent_again),
        TEST(nothing_is_sent_again_after_a_circuit_has_drained),
        TEST(a_circuit_that_goes_before_it_has_drained_is_lost_even_if_it_is_back),
        TEST(a_relay_tells_origins_apart_where_its_table_does),
        TEST(an_overtaken_acknowledgement_takes_nothing_back),
        TEST(a_frame_escapes_a_routing_loop),
        TEST(a_damaged_frame_is_refused_at_its_destination),
        TEST(a_relay_says_what_it_waits_for),
        TEST(everything_arrives_once_and_in_order_whatever_happens),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
