/* The allocation of regions in a board's copy of the ring's memory. */
#include "common/tests/unit.h"

#include <stdlib.h>

#include "common/memory.h"
#include "transport/awg/ring/replica.h"

#define MEMORY (1024 * 1024)

static uint8_t *image;
static lb_replica *replica;

static int set_up(void **state)
{
    (void)state;
    image = lb_calloc(lb_replica_image_size(MEMORY), 1);
    replica = lb_replica_new(image, MEMORY);
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    lb_replica_free(replica);
    free(image);
    return 0;
}

static lb_grant claim(lb_claim request, uint32_t port)
{
    return lb_replica_claim(replica, &request, 1, port);
}

static lb_grant release(lb_claim request, uint32_t port)
{
    return lb_replica_release(replica, &request, 1, port);
}

static void regions_fill_the_first_gap_and_belong_to_their_port(void **state)
{
    (void)state;
    assert_int_equal(claim((lb_claim){.size = 100}, 1).region.offset, 0);
    assert_int_equal(claim((lb_claim){.size = 64}, 2).region.offset, 128);
    assert_int_equal(release((lb_claim){.offset = 0}, 2).in_use, 192);
    assert_int_equal(release((lb_claim){.offset = 0}, 1).in_use, 64);
    assert_int_equal(claim((lb_claim){.size = 129}, 1).region.offset, 192);
    assert_int_equal(claim((lb_claim){.size = 128}, 1).region.offset, 0);
    assert_int_equal(claim((lb_claim){.size = MEMORY - 384, .spare = 1}, 1).region.size, 0);
    assert_int_equal(claim((lb_claim){.size = MEMORY - 384}, 1).in_use, MEMORY);
    assert_int_equal(release((lb_claim){.offset = LB_ALL_REGIONS}, 1).in_use, 64);
}

static void a_named_region_is_shared_begins_zeroed_and_outlives_its_users(void **state)
{
    (void)state;
    lb_replica_write(replica, 0, (const uint8_t *)"old", 3);
    assert_int_equal(claim((lb_claim){.name = "a"}, 1).region.size, 0);
    assert_int_equal(claim((lb_claim){.size = 10, .name = "a"}, 1).region.size, 10);
    assert_int_equal(image[0], 0);
    assert_int_equal(claim((lb_claim){.name = "a"}, 2).region.size, 10);
    release((lb_claim){.offset = LB_ALL_REGIONS}, 1);
    assert_true(release((lb_claim){.name = "a"}, 3).open);
    lb_replica_keep_only(replica, 0);
    assert_int_equal(claim((lb_claim){.size = 1}, 1).region.offset, 64);
    assert_int_equal(release((lb_claim){.name = "a"}, 3).region.size, 10);
    assert_int_equal(release((lb_claim){.name = "a"}, 3).region.size, 0);
}

static void the_directory_has_a_limit_and_writes_cannot_reach_it(void **state)
{
    (void)state;
    size_t granted = 0;
    while (claim((lb_claim){.size = 1}, 1).region.size)
        granted++;
    assert_int_equal(granted, LB_MAX_REGIONS - 1);
    lb_replica_write(replica, MEMORY - 2, (const uint8_t[8]){1}, 8);
    assert_int_equal(image[MEMORY - 2], 0);
    assert_true(claim((lb_claim){.size = 1}, 1).crowded);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(regions_fill_the_first_gap_and_belong_to_their_port, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(
            a_named_region_is_shared_begins_zeroed_and_outlives_its_users, set_up, tear_down),
        cmocka_unit_test_setup_teardown(the_directory_has_a_limit_and_writes_cannot_reach_it,
                                        set_up, tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
