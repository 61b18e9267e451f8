/* The shared memory's modules one by one: buffer, batches, cache, heartbeat and space. */
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "common/tests/unit.h"
#include "dsm/batching.h"
#include "dsm/heartbeat.h"
#include "dsm/space.h"
#include "dsm/tests/world.h"

#define PAGE LAMBDABED_DSM_PAGE

static lb_stall start(lb_access_kind kind, int line, uint32_t offset, uint32_t size, void *bytes)
{
    return lb_cache_start(&world.ranks[1].cache,
                          (lb_access){kind, size, address_of(line) + offset, bytes, 0});
}

/* Figures 7 and 8 of the paper on JUMP-1/3-SL. */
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
    assert_int_equal(world.packets[1][2][0].type, LB_DSM_INVALIDATED);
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

/* The inline store runs against this, with a page that faults at the moment of the write. */
lambdabed_dsm_cache lambdabed_dsm_view;
static volatile uint64_t announced;

void lambdabed_dsm_store_miss(lambdabed_dsm_address address, uint64_t bytes, size_t size)
{
    fail_msg("a miss of %zu bytes at %llu: %llu", size, (unsigned long long)address,
             (unsigned long long)bytes);
}

static void on_write(int number)
{
    (void)number;
    announced = lambdabed_dsm_view.writing;
    mprotect(lambdabed_dsm_view.data, PAGE, PROT_READ | PROT_WRITE);
}

static void finish_write(void)
{
    world.ranks[1].data[4] = 'w';
    world.ranks[1].view.writing = 0;
}

static void a_recall_waits_for_a_write_hit_that_is_under_way(void **state)
{
    (void)state;
    world_begin((setup){3, true, 1, 1, {0, 0}, NO_BUG});
    start(LB_ACCESS_STORE, 0, 0, 4, "aaaa");
    world_deliver(1, 0, 0);
    world_deliver(0, 1, 0);
    lambdabed_dsm_view = world.ranks[1].view;
    lambdabed_dsm_view.key_masks[0] = ~(uint64_t)(LINE - 4);
    lambdabed_dsm_view.data = mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = on_write}, NULL);
    lambdabed_dsm_store_u32(address_of(0) + 4, 7);
    assert_int_equal(lambdabed_dsm_view.writing, 0);

    world.ranks[1].view.writing = announced;
    world.ranks[1].cache.pause = finish_write;
    lb_cache_receive(&world.ranks[1].cache,
                     (lb_dsm_message){LB_DSM_RECALL, 0, address_of(0), NULL});
    assert_memory_equal(world.packets[1][0][0].data, "aaaaw", 5);
}

static void note_ping(void *asked, lb_dsm_message message)
{
    *(unsigned *)asked |= 1U << message.peer;
}

static void silence_counts_only_while_the_rank_runs(void **state)
{
    (void)state;
    unsigned asked = 0;
    lb_heartbeat heartbeat = {{&asked, note_ping}, 3, 4, .timeout = 60};
    assert_int_equal(lb_heartbeat_step(&heartbeat, 1, false), -1);
    assert_int_equal(lb_heartbeat_step(&heartbeat, 11, false), -1);
    assert_int_equal(asked, 1);
    assert_int_equal(lb_heartbeat_step(&heartbeat, 9000, true), -1);
    assert_int_equal(asked, 7);
    lb_heartbeat_receive(&heartbeat, (lb_dsm_message){.type = LB_DSM_PONG, .peer = 1});
    for (lb_time now = 9001; now < 9050; now++)
        assert_int_equal(lb_heartbeat_step(&heartbeat, now, false), -1);
    assert_int_equal(lb_heartbeat_step(&heartbeat, 9050, false), 0);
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
            lb_space space = {rank, ranks, 512, .max_pages = 20};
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

static lb_dsm_message next_message(uint64_t *seed, uint64_t before)
{
    lb_dsm_type type = LB_DSM_READ + unit_random(seed) % LB_DSM_PONG;
    return (lb_dsm_message){type, 0, unit_random(seed) % 2 ? before + LINE : unit_random(seed),
                            lb_dsm_has_line(type) ? (const uint8_t *)"0123456789abcdef" : NULL};
}

static void a_batch_comes_back_as_it_went_and_a_damaged_one_stays_within_itself(void **state)
{
    (void)state;
    for (uint64_t round = 0; round < 500; round++) {
        lb_batch *batch = NULL;
        lb_dsm_message sent = {0};
        lb_dsm_message taken = {0};
        for (uint64_t seed = round, i = 0; i < 40; i++)
            lb_batch_add(&batch, sent = next_message(&seed, sent.address), LINE);
        const uint8_t *at = batch->bytes;
        const uint8_t *end = at + batch->send.message.body_size;
        sent.address = 0;
        for (uint64_t seed = round, i = 0; i < 40; i++) {
            sent = next_message(&seed, sent.address);
            assert_true(lb_batch_take(&at, end, LINE, &taken));
            assert_true(taken.type == sent.type && taken.address == sent.address);
            assert_true(sent.data ? memcmp(taken.data, sent.data, LINE) == 0 : !taken.data);
        }
        assert_ptr_equal(at, end);
        batch->bytes[round % 40] = (uint8_t)round;
        for (at = batch->bytes, end -= round % 30; lb_batch_take(&at, end, LINE, &taken);)
            assert_true(at <= end);
        free(batch);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_buffer_merges_answers_waits_and_overlays),
        cmocka_unit_test(a_store_stalls_only_when_it_cannot_be_buffered),
        cmocka_unit_test(a_batch_comes_back_as_it_went_and_a_damaged_one_stays_within_itself),
        cmocka_unit_test(a_recall_waits_for_a_write_hit_that_is_under_way),
        cmocka_unit_test(silence_counts_only_while_the_rank_runs),
        cmocka_unit_test(every_line_has_one_place_at_one_home),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
