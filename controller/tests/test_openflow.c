/* The OpenFlow encoders and decoders, against known bytes and mutations of them. */
#include "common/memory.h"
#include "controller/tests/fixtures.h"

/* `ovs-ofctl ofp-print` reads these as their names say. */
#define CHANGE(size, command, priority)                                                            \
    "040e" size "00000007 0000000000000000 0000000000000000 00" command "0000 0000" priority       \
    "ffffffff ffffffff ffffffff 0000 0000"
#define ENTRY(size, table, timeouts)                                                               \
    size table "00 00000001 00000002 0064" timeouts                                                \
               "0000 00000000 0000000000000000 0000000000000003 0000000000000004"
#define PORT_2 "0001 000c 80000004 00000002 00000000"
#define HOST_1 "0001 0012 80000a02 0800 80001804 0a000001 000000000000"
#define NETWORK "0001 0016 80000a02 0800 80001908 0a000000 ffff0000 0000"
#define ANY_IPV4 "0001 000a 80000a02 0800 000000000000"
#define DSCP_TO_HOST_1 "0001 0017 80000a02 0800 80001804 0a000001 80001001 06 00"
#define TO_PORT_3 "0004 0018 00000000 0000 0010 00000003 0000 000000000000"
#define NETWORK_ENTRY ENTRY("0060", "00", "00000000") NETWORK TO_PORT_3
#define PORT_ENTRY                                                                                 \
    "00000005 00000000 0000000000000001 0000000000000002 0000000100000003 0000000000000004"        \
    "0000000000000005 ffffffffffffffff 0000000000000007 0000000000000008 0000000000000009"         \
    "000000000000000a 000000000000000b 000000000000000c 0000000d 0000000e"

static struct evbuffer *buffer;

static lb_bytes from_hex(const char *hex)
{
    evbuffer_drain(buffer, evbuffer_get_length(buffer));
    add_hex(buffer, hex);
    return bytes_in(buffer);
}

static void flow_changes_are_encoded(void **state)
{
    (void)state;
    lb_of_put_add(buffer, 7, &(lb_flow){300, .in_port = 2, .output = 3});
    expect_hex(buffer, CHANGE("0058", "00", "012c") PORT_2 TO_PORT_3);
    lb_of_put_add(buffer, 7, &(lb_flow){200, 0, 0x0a000001, UINT32_MAX, .output = 3});
    expect_hex(buffer, CHANGE("0060", "00", "00c8") HOST_1 TO_PORT_3);
    lb_of_put_delete(buffer, 7, &(lb_flow){100, 0, 0x0a000000, 0xffff0000, .output = 3});
    expect_hex(buffer, CHANGE("0048", "04", "0064") NETWORK);
}

static void our_flows_are_recognised(void **state)
{
    (void)state;
    lb_bytes body = from_hex(NETWORK_ENTRY ENTRY("0058", "00", "00000000") PORT_2 TO_PORT_3);
    const lb_flow flows[] = {{100, 0, 0x0a000000, 0xffff0000, .output = 3},
                             {100, 2, 0, 0, .output = 3}};
    lb_of_flow_entry entry;
    for (size_t i = 0; i < LB_COUNT(flows); i++) {
        assert_true(lb_of_take_flow(&body, &entry));
        assert_true(entry.ordinary);
        assert_memory_equal(&entry.flow, &flows[i], sizeof(lb_flow));
    }
    assert_false(lb_of_take_flow(&body, &entry));
}

static void a_flow_that_does_more_or_less_is_not_ours(void **state)
{
    (void)state;
    const char *entries[] = {
        ENTRY("0060", "01", "00000000") HOST_1 TO_PORT_3,
        ENTRY("0060", "00", "00000009") HOST_1 TO_PORT_3,
        ENTRY("0060", "00", "00000000") DSCP_TO_HOST_1 TO_PORT_3,
        ENTRY("0058", "00", "00000000") ANY_IPV4 TO_PORT_3,
        ENTRY("0048", "00", "00000000") HOST_1,
        ENTRY("0068", "00", "00000000") HOST_1 TO_PORT_3 "0001 0008 01000000",
    };
    for (size_t i = 0; i < LB_COUNT(entries); i++) {
        lb_bytes body = from_hex(entries[i]);
        lb_of_flow_entry entry;
        assert_true(lb_of_take_flow(&body, &entry));
        assert_false(entry.ordinary);
        assert_int_equal(body.size, 0);
    }
}

static void versions_are_negotiated(void **state)
{
    (void)state;
    const struct {
        const char *hello;
        bool offers;
    } cases[] = {
        {"04000008 00000001", true},
        {"06000008 00000001", true},
        {"01000008 00000001", false},
        {"06000010 00000001 0001 0008 0000007e", true},
        {"06000010 00000001 0001 0008 00000042", false},
        {"06000018 00000001 0063 0005 ff000000 0001 0008 00000040", false},
    };
    for (size_t i = 0; i < LB_COUNT(cases); i++) {
        lb_of_message message;
        assert_true(lb_of_decode(from_hex(cases[i].hello), &message));
        assert_int_equal(message.offers_1_3, cases[i].offers);
    }
}

static void malformed_messages_are_refused(void **state)
{
    (void)state;
    const char *messages[] = {
        "040000",
        "04020009 00000001",
        "04020004 00000001",
        "0400000c 00000001 0063 0000",
        "0401000a 00000001 0005",
        "04060010 00000001 0000000000000001",
        "0413000c 00000001 0001 0000",
    };
    lb_of_message message;
    for (size_t i = 0; i < LB_COUNT(messages); i++)
        assert_false(lb_of_decode(from_hex(messages[i]), &message));
}

static void expect_within(lb_bytes part, lb_bytes whole)
{
    assert_true(part.data >= whole.data && part.data + part.size <= whole.data + whole.size);
}

/* Returns the number of flows that it could read. */
static size_t decode_every_way(lb_bytes bytes)
{
    lb_of_message message;
    lb_of_decode(bytes, &message);
    expect_within(message.body, bytes);
    uint32_t port = 0;
    bool down = false;
    for (lb_bytes rest = message.body; lb_of_take_port_state(&rest, &port, &down);)
        expect_within(rest, bytes);
    size_t flows = 0;
    lb_of_flow_entry flow;
    for (lb_bytes rest = message.body; lb_of_take_flow(&rest, &flow); flows++) {
        expect_within(flow.match, bytes);
        assert_true(flow.match.size >= 8 && flow.match.size % 8 == 0);
    }
    return flows;
}

static void mutants_are_never_read_past_their_end(void **state)
{
    (void)state;
    const char *seeds[] = {
        "04000018 00000001 0063 0005 ff000000 0001 0008 00000010",
        "04010010 00000001 0005 0001 01020304",
        "04060020 00000001 0000000000000001 00000000 fe000000 0000004f 00000000",
        "041300d0 00000001 0001 0001 00000000" NETWORK_ENTRY NETWORK_ENTRY,
        "04130080 00000001 000d 0000 00000000" PORT_ENTRY,
    };
    uint64_t random = 1;
    size_t flows = 0;
    for (size_t i = 0; i < LB_COUNT(seeds); i++) {
        lb_bytes seed = from_hex(seeds[i]);
        for (int round = 0; round < 20000; round++) {
            size_t size = round % 4 ? seed.size : 1 + unit_random(&random) % seed.size;
            uint8_t *mutant = memcpy(lb_malloc(size), seed.data, size);
            for (int edits = round % 7; edits > 0; edits--)
                mutant[unit_random(&random) % size] =
                    (uint8_t)(unit_random(&random) >> 56 >> edits % 3 * 3);
            flows += decode_every_way((lb_bytes){mutant, size});
            free(mutant);
        }
    }
    assert_true(flows > 10000); /* The mutants got beyond the first checks. */
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(flow_changes_are_encoded),
        cmocka_unit_test(our_flows_are_recognised),
        cmocka_unit_test(a_flow_that_does_more_or_less_is_not_ours),
        cmocka_unit_test(versions_are_negotiated),
        cmocka_unit_test(malformed_messages_are_refused),
        cmocka_unit_test(mutants_are_never_read_past_their_end),
    };
    buffer = evbuffer_new();
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    evbuffer_free(buffer);
    return failures;
}
