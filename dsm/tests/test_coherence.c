/* Three ranks make every choice of accesses to two lines, in every order that the network allows.
 * Each writes rising numbers to a word of its own. Usage: test_coherence [ACCESSES], the most that
 * all make together. */
#include <stdio.h>
#include <stdlib.h>

#include "common/memory.h"
#include "common/tests/unit.h"
#include "dsm/tests/world.h"

enum {
    LOAD,
    STORE,
    LOAD_ANOTHERS,
    GET,
    UNBUFFERED, /* an atomic on the first line, and a part of a word on the second */
    KINDS
};

static int accesses = 3;

static int steps_taken(void)
{
    return world.ranks[0].steps + world.ranks[1].steps + world.ranks[2].steps;
}

/* A load of its own word goes to the first register, and is checked against the second. */
static bool move(int rank, int choice)
{
    rank_state *self = &world.ranks[rank];
    int line = choice % LINES;
    int kind = choice / LINES;
    if (steps_taken() == accesses ||
        (kind >= LOAD_ANOTHERS && kind <= GET && line != kind - LOAD_ANOTHERS))
        return false;
    self->steps++;
    self->addend = self->operand = self->registers[0] = self->registers[1] = 0;
    uint64_t address =
        address_of(line) + (kind == LOAD_ANOTHERS ? 3 : (uint64_t)rank) * LB_DSM_WORD;
    lb_access access = {LB_ACCESS_LOAD, LB_DSM_WORD, address, self->registers, 0};
    if (kind == LOAD) {
        self->registers[1] = self->written[line];
    } else if (kind == STORE) {
        self->operand = ++self->written[line];
        access = (lb_access){LB_ACCESS_STORE, LB_DSM_WORD, address, &self->operand, 0};
    } else if (kind == UNBUFFERED && line) {
        self->operand = ++self->written[line];
        access = (lb_access){LB_ACCESS_STORE, 1, address, &self->operand, 0};
    } else if (kind == UNBUFFERED) {
        self->written[line]++;
        self->addend = UINT64_C(1) << rank % 2 * 32;
        access = (lb_access){LB_ACCESS_ADD, 8, address & ~UINT64_C(7), &self->addend, 0};
    } else if (kind == GET) {
        for (size_t each = 0; each < world_setup.slots; each++)
            lb_cache_prefetch(&self->cache, address_of((int)each));
        access = (lb_access){.kind = LB_ACCESS_ARRIVALS};
    }
    lb_cache_start(&self->cache, access);
    return true;
}

/* Whether the line has each rank's last write, but for those that are still on their way. */
static bool is_current(const uint8_t *data, int line)
{
    for (int rank = 0; rank < world_setup.ranks; rank++) {
        const lb_cache *cache = &world.ranks[rank].cache;
        uint32_t last = world.ranks[rank].written[line];
        bool pending =
            lb_transaction_buffer_find(&cache->buffer, address_of(line)) != LB_NO_ENTRY ||
            cache->access.kind == LB_ACCESS_STORE || cache->access.kind == LB_ACCESS_ADD;
        if (pending ? world_word(data, rank) > last : world_word(data, rank) != last)
            return false;
    }
    return true;
}

static const char *check_line(int line)
{
    int copies = 0;
    int owners = 0;
    for (int rank = 0; rank < world_setup.ranks; rank++) {
        copies += world_copy(rank, line) != NULL;
        owners += world_owns(rank, line);
    }
    if (owners > 0 && copies > 1)
        return "a writer is not alone";
    for (int rank = 0; rank < world_setup.ranks; rank++)
        if (world_copy(rank, line) && !is_current(world_copy(rank, line), line))
            return "a write is lost";
    return world_is_quiet() && !is_current(world_latest(line), line) ? "a write is lost" : NULL;
}

static const char *check(void)
{
    for (const rank_state *rank = world.ranks; rank < world.ranks + world_setup.ranks; rank++)
        if (!rank->cache.access.kind && rank->registers[0] != rank->registers[1])
            return "a rank does not read its own write";
    return check_line(0) ? check_line(0) : check_line(1);
}

static const char *run(setup chosen, size_t *states)
{
    world_begin(chosen);
    return explore(&(rules){KINDS * LINES, move, check, NULL}, states);
}

/* With one slot the lines evict each other, and with one entry the buffer fills. */
static void one_writer_no_lost_write_and_no_deadlock(void **state)
{
    (void)state;
    const setup setups[] = {{3, true, 1, 2, {0, 1}, NO_BUG},  {3, true, 2, 2, {0, 1}, NO_BUG},
                            {3, true, 1, 2, {0, 0}, NO_BUG},  {3, true, 1, 1, {0, 1}, NO_BUG},
                            {3, false, 1, 1, {0, 1}, NO_BUG}, {3, false, 2, 1, {0, 0}, NO_BUG}};
    size_t total = 0;
    for (size_t i = 0; i < LB_COUNT(setups); i++) {
        size_t states = 0;
        const char *fault = run(setups[i], &states);
        if (fault)
            fail_msg("setup %zu: %s", i, fault);
        total += states;
    }
    printf("%zu states with %d accesses\n", total, accesses);
}

static void planted_bugs_are_caught(void **state)
{
    (void)state;
    const struct {
        bug planted;
        const char *fault;
    } cases[] = {{REPLY_BEFORE_ACKNOWLEDGEMENTS, "a writer is not alone"},
                 {PAIR_OUT_OF_ORDER, "a writer is not alone"},
                 {BUFFERED_WORDS_NOT_LAID_OVER, "a write is lost"},
                 {WRITE_BACK_LOSES_ITS_DATA, "a write is lost"},
                 {NO_ACKNOWLEDGEMENT_WHILE_BUFFERED, "deadlock"},
                 {OWNER_KEEPS_WRITING, "a writer is not alone"}};
    for (size_t i = 0; i < LB_COUNT(cases); i++) {
        const char *fault = run((setup){3, true, 1, 2, {0, 1}, cases[i].planted}, &(size_t){0});
        assert_string_equal(fault ? fault : "nothing", cases[i].fault);
    }
}

int main(int argc, char **argv)
{
    accesses = argc > 1 ? (int)strtol(argv[1], NULL, 10) : accesses;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_writer_no_lost_write_and_no_deadlock),
        cmocka_unit_test(planted_bugs_are_caught),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
