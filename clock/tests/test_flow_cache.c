/* Which of a switch's answers the flow cache keeps, and for which ports they hold. */
#include "clock/keeper/flow_cache.h"
#include "clock/tests/network.h"
#include "common/tests/unit.h"
#include "controller/openflow/numbers.h"

#define UNKNOWN UINT32_MAX
#define FIXED_PART 48 /* before the match, both in a flow's change and in its statistics */
#define IDLE_TIMEOUT 14
#define FLOOD 0xfffffffbU

static lb_flow_cache cache;

static void reset_for(lb_flow flow, uint16_t idle_timeout)
{
    struct evbuffer *change = evbuffer_new();
    lb_of_put_add(change, 0, &flow);
    size_t size = evbuffer_get_length(change);
    uint8_t *statistics = memset(evbuffer_pullup(change, -1), 0, FIXED_PART);
    lb_put16(statistics, (uint32_t)size);
    lb_put16(statistics + IDLE_TIMEOUT, idle_timeout);
    lb_flow_cache_reset(&cache, (lb_bytes){statistics, size}, (lb_bytes){0});
    evbuffer_free(change);
}

static void store(uint32_t in_port, unsigned host, uint32_t out_port)
{
    lb_packet *packet = tcp_packet((segment_spec){.to = host});
    lb_flow_cache_store(&cache, in_port, packet, out_port);
    lb_packet_release(packet);
}

static uint32_t answer(uint32_t in_port, unsigned host)
{
    lb_packet *packet = tcp_packet((segment_spec){.from = 7, .to = host});
    uint32_t out_port = 0;
    bool found = lb_flow_cache_find(&cache, in_port, packet, &out_port);
    lb_packet_release(packet);
    return found ? out_port : UNKNOWN;
}

static void an_answer_holds_for_every_port_but_the_one_that_it_names(void **state)
{
    (void)state;
    reset_for((lb_flow){.output = 2}, 0);
    store(1, 5, 2);
    assert_int_equal(answer(3, 5), 2);
    assert_int_equal(answer(2, 5), UNKNOWN);
    assert_int_equal(answer(1, 6), UNKNOWN);
    store(2, 5, LB_DROPPED);
    assert_int_equal(answer(2, 5), LB_DROPPED);
    assert_int_equal(answer(1, 5), 2);
    lb_flow_cache_clear(&cache);
}

static void a_drop_or_a_turn_back_holds_only_for_its_own_port(void **state)
{
    (void)state;
    reset_for((lb_flow){.output = OF_PORT_IN}, 0);
    store(1, 5, LB_DROPPED);
    store(1, 6, 1);
    assert_int_equal(answer(1, 6), 1);
    assert_int_equal(answer(2, 5), UNKNOWN);
    assert_int_equal(answer(2, 6), UNKNOWN);
    lb_flow_cache_clear(&cache);
}

static void a_table_that_matches_on_ports_is_asked_for_each(void **state)
{
    (void)state;
    reset_for((lb_flow){.in_port = 1, .output = 2}, 0);
    store(1, 5, 2);
    assert_int_equal(answer(1, 5), 2);
    assert_int_equal(answer(3, 5), UNKNOWN);
    lb_flow_cache_clear(&cache);
}

static void a_change_of_the_table_empties_it(void **state)
{
    (void)state;
    reset_for((lb_flow){.output = 2}, 0);
    for (unsigned host = 0; host < 1000; host++)
        store(1, host, 2 + host % 9);
    for (unsigned host = 0; host < 1000; host++)
        assert_int_equal(answer(1, host), 2 + host % 9);
    reset_for((lb_flow){.output = 3}, 0);
    assert_int_equal(answer(1, 5), UNKNOWN);
    lb_flow_cache_clear(&cache);
}

static void with_a_group_an_answer_holds_for_one_connection(void **state)
{
    (void)state;
    reset_for((lb_flow){.group = 1}, 0);
    lb_packet *packet = tcp_packet((segment_spec){.to = 5});
    uint32_t out_port = 0;
    lb_flow_cache_store(&cache, 1, packet, 2);
    assert_true(lb_flow_cache_find(&cache, 1, packet, &out_port));
    size_t hashed[] = {5, packet->ip + LB_IP_PROTOCOL, packet->ip + LB_IP_SOURCE + 3,
                       packet->tcp + 1, packet->tcp + 3};
    for (size_t i = 0; i < sizeof hashed / sizeof *hashed; i++) {
        packet->bytes[hashed[i]]++;
        assert_false(lb_flow_cache_find(&cache, 1, packet, &out_port));
        packet->bytes[hashed[i]]--;
    }
    lb_packet_release(packet);
    lb_flow_cache_clear(&cache);
}

static void expect_nothing_is_kept(void)
{
    store(1, 5, 2);
    assert_int_equal(answer(1, 5), UNKNOWN);
}

static void a_table_of_another_kind_is_not_cached(void **state)
{
    (void)state;
    expect_nothing_is_kept();
    reset_for((lb_flow){.output = FLOOD}, 0);
    expect_nothing_is_kept();
    reset_for((lb_flow){.output = 2}, 10);
    expect_nothing_is_kept();
    lb_flow_cache_reset(&cache, (lb_bytes){(const uint8_t *)"cut short", 9}, (lb_bytes){0});
    expect_nothing_is_kept();
    static const uint8_t group_of_all[] = {0, 8, 0, 0, 0, 0, 0, 1};
    lb_flow_cache_reset(&cache, (lb_bytes){0}, (lb_bytes){group_of_all, sizeof group_of_all});
    expect_nothing_is_kept();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(with_a_group_an_answer_holds_for_one_connection),
        cmocka_unit_test(an_answer_holds_for_every_port_but_the_one_that_it_names),
        cmocka_unit_test(a_drop_or_a_turn_back_holds_only_for_its_own_port),
        cmocka_unit_test(a_table_that_matches_on_ports_is_asked_for_each),
        cmocka_unit_test(a_change_of_the_table_empties_it),
        cmocka_unit_test(a_table_of_another_kind_is_not_cached),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
