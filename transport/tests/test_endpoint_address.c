/* The choice and the order of a peer's addresses, and the handshake's secret. */
#include "common/tests/unit.h"
#include "transport/wire/handshake.h"

static const lb_name name = {7, 3};

static void lists_take_names_and_subnets(void **state)
{
    (void)state;
    const char *lists[] = {"lo", "127.0.0.0/8", "no-such-nic, 127.0.0.1"};
    for (size_t i = 0; i < sizeof lists / sizeof *lists; i++) {
        lb_endpoint_address endpoint;
        lb_error error;
        assert_true(lb_endpoint_address_make(&endpoint, name, lists[i], NULL, &error));
        assert_int_equal(endpoint.address_count, 1);
        assert_int_equal(endpoint.addresses[0].address, 0x7f000001);
        assert_false(lb_endpoint_address_make(&endpoint, name, "lo", lists[i], &error));
        assert_contains(error.text, "has no IPv4 interface");
    }
}

static void a_malformed_subnet_is_refused(void **state)
{
    (void)state;
    const char *lists[] = {"10.0.0.0/33", "10.0.0/8", "10.0.0.0/", "10.1", "eth0/8"};
    for (size_t i = 0; i < sizeof lists / sizeof *lists; i++) {
        lb_endpoint_address endpoint;
        lb_error error;
        assert_false(lb_endpoint_address_make(&endpoint, name, NULL, lists[i], &error));
        assert_contains(error.text, "malformed subnet");
    }
}

static void a_common_subnet_comes_first_and_an_own_address_last(void **state)
{
    (void)state;
    const lb_address bridge = {0xac110001, 0xffff0000};
    lb_endpoint_address own = {.address_count = 2, .addresses = {bridge, {0x0a000001, 0xffffff00}}};
    lb_endpoint_address peer = {
        .address_count = 3,
        .addresses = {bridge, {0x0a090002, 0xffffff00}, {0x0a000002, 0xffffff00}}};
    uint32_t order[LB_MAX_ADDRESSES];
    assert_int_equal(lb_endpoint_address_candidates(&own, &peer, order), 3);
    const uint32_t expected[] = {0x0a000002, 0x0a090002, 0xac110001};
    assert_memory_equal(order, expected, sizeof expected);
}

static void a_hello_needs_every_bit_of_the_secret(void **state)
{
    (void)state;
    lb_endpoint_address endpoint;
    lb_error error;
    assert_true(lb_endpoint_address_make(&endpoint, name, "lo", NULL, &error));
    uint8_t hello[LB_HELLO_SIZE];
    lb_hello_write(hello, (lb_name){7, 5}, &endpoint, LB_FOR_TREE);
    lb_name client;
    lb_purpose purpose;
    assert_true(lb_hello_read(hello, &endpoint, &client, &purpose));
    assert_int_equal(client.rank, 5);
    assert_int_equal(purpose, LB_FOR_TREE);
    for (int bit = 0; bit < 8 * LB_SECRET_SIZE; bit++) {
        lb_endpoint_address other = endpoint;
        other.secret[bit / 8] ^= 1 << bit % 8;
        assert_false(lb_hello_read(hello, &other, &client, &purpose));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lists_take_names_and_subnets),
        cmocka_unit_test(a_malformed_subnet_is_refused),
        cmocka_unit_test(a_common_subnet_comes_first_and_an_own_address_last),
        cmocka_unit_test(a_hello_needs_every_bit_of_the_secret),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
