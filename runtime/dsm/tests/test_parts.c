#include <stdlib.h>

#include "common/tests/unit.h"
#include "runtime/dsm/space.h"
#include "runtime/dsm/tests/world.h"

#define PAGE LAMBDABED_DSM_PAGE

static lb_stall start(lb_access_kind kind, int line, uint32_t offset, uint32_t size, void *bytes)
{
    return lb_cache_start(&world.ranks[1].cache,
                          (lb_access){kind, size, address_of(line) + offset, bytes, 0});
}

/* Figures 7 and 8 of the paper. */
static void the_buffer_merges_answers_waits_and_overlays(void **state)
{
    (void)state;
    char words[LINE + 1] = "";
    world_begin((setup){3, true, 2, 1, {0, 0}, NO_BUG});
    memset(world.memory[0], '.', LINE);
    assert_int_equal(start(LB_ACCESS_STORE, 0, 0, 4, "aaaa"), LB_DONE);
    assert_int_equal(start(LB_ACCESS_STORE, 0, 8, 8, "bbbbcccc"), LB_DONE);
    assert_int_equal(start(LB_ACCESS_STORE, 0, 8, 4, "dddd"), LB_DONE);
    assert_int_equal(world.counts[1][0], 1);
    assert_int_equal(start(LB_ACCESS_LOAD, 0, 10, 4, words), LB_DONE);
    assert_string_equal(words, "ddcc");
    lb_cache_receive(&world.ranks[1].cache,
                     (lb_dsm_message){LB_DSM_INVALIDATE, 2, address_of(0), NULL});
    assert_int_equal(world.letters[1][2][0].type, LB_DSM_INVALIDATED);
    assert_int_equal(start(LB_ACCESS_LOAD, 0, 0, LINE, words), LB_STALL_READ);
    world_deliver(1, 0, 0);
    world_deliver(0, 1, 0);
    assert_string_equal(words, "aaaa....ddddcccc");
}

static void a_store_stalls_only_when_it_cannot_be_buffered(void **state)
{
    (void)state;
    world_begin((setup){3, true, 1, 2, {0, 0}, NO_BUG});
    assert_int_equal(start(LB_ACCESS_STORE, 0, 0, 4, "aaaa"), LB_DONE);
    assert_int_equal(start(LB_ACCESS_STORE, 1, 0, 4, "aaaa"), LB_DONE); /* in the same slot */
    assert_int_equal(start(LB_ACCESS_STORE, 1, 1, 2, "aa"), LB_STALL_WRITE);
    world_begin((setup){3, true, 2, 1, {0, 0}, NO_BUG});
    assert_int_equal(start(LB_ACCESS_STORE, 0, 0, 4, "aaaa"), LB_DONE);
    assert_int_equal(start(LB_ACCESS_STORE, 1, 0, 4, "aaaa"), LB_STALL_FULL);
    world_begin((setup){3, false, 2, 2, {0, 0}, NO_BUG});
    assert_int_equal(start(LB_ACCESS_STORE, 0, 0, 4, "aaaa"), LB_STALL_WRITE);
}

static void every_line_has_one_place_at_one_home(void **state)
{
    (void)state;
    uint64_t seed = 9;
    for (int round = 0; round < 300; round++) {
        uint32_t ranks = 1 + unit_random(&seed) % 7;
        uint64_t size = 1 + unit_random(&seed) % (20 * PAGE);
        int placement = (int)(unit_random(&seed) % 3) - 2;
        size_t lines = 0;
        for (uint32_t rank = 0; rank < ranks; rank++) {
            lb_space space = {rank, ranks, 512, .most_pages = 20};
            uint64_t base = lb_space_add(&space, size, placement, &(lb_error){0});
            const lb_allocation *made = lb_space_find(&space, base, size);
            assert_null(lb_space_find(&space, base + 1, size));
            assert_null(lb_space_find(&space, base - 1, 1));
            assert_null(lb_space_find(&space, base + 1, UINT64_MAX));
            for (uint64_t line = base; line < base + size; line += 512) {
                assert_in_range(lb_space_home(&space, made, line), 0, ranks - 1);
                if (lb_space_home(&space, made, line) == rank && ++lines)
                    assert_int_equal(++*lb_space_line(&space, made, line).data, 1);
            }
            assert_int_equal(lb_space_add(&space, SIZE_MAX, placement, &(lb_error){0}), 0);
            lb_space_remove(&space, made);
            assert_int_equal(space.pages[0], 0);
            free(space.regions);
        }
        assert_int_equal(lines, (size + 511) / 512);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_buffer_merges_answers_waits_and_overlays),
        cmocka_unit_test(a_store_stalls_only_when_it_cannot_be_buffered),
        cmocka_unit_test(every_line_has_one_place_at_one_home),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
