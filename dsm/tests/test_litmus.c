/* Litmus tests in every interleaving, from caches that are cold, shared or owned, with one home or
 * two. */
#include <stdio.h>

#include "common/memory.h"
#include "common/tests/unit.h"
#include "dsm/tests/world.h"

typedef enum {
    NOTHING,
    STORE_BARRIER,
    FENCE
} divider;

/* "x2" stores 2 to x, and "x?" loads it. An outcome is the values loaded, and then x and y. */
typedef struct {
    const char *name;
    const char *programs[RANKS];
    const char *weak;
    divider cure; /* the least that forbids it under PSO */
} litmus;

static const litmus tests[] = {
    {"SB", {"x1y?", "y1x?"}, "0011", FENCE},
    {"MP", {"x1y1", "y?x?"}, "1011", STORE_BARRIER},
    {"S", {"x2y1", "y?x1"}, "121", STORE_BARRIER},
    {"2+2W", {"x1y2", "y1x2"}, "11", STORE_BARRIER},
    {"LB", {"x?y1", "y?x1"}, "1111", NOTHING},
    {"CoRR", {"x1", "x?x?"}, "1010", NOTHING},
    {"WRC", {"x1", "x?y1", "y?x?"}, "11011", NOTHING},
    {"IRIW", {"x1", "y1", "x?y?", "y?x?"}, "101011", NOTHING},
};

static const litmus *test;
static divider between;
static bool is_weak;

/* Even steps are accesses, and odd ones what stands between them. */
static bool move(int rank, int choice)
{
    rank_state *self = &world.ranks[rank];
    const char *program = test->programs[rank];
    if (choice || !program || (size_t)self->steps + 1 >= strlen(program))
        return false;
    const char *at = program + self->steps++;
    if (self->steps % 2 == 0) {
        if (between == FENCE)
            lb_cache_start(&self->cache, (lb_access){.kind = LB_ACCESS_FENCE});
        else if (between == STORE_BARRIER && world_setup.planted != STORE_BARRIER_IGNORED)
            lb_cache_store_barrier(&self->cache);
        return true;
    }
    bool loads = at[1] == '?';
    self->operand = loads ? 0 : (uint32_t)(at[1] - '0');
    lb_cache_start(&self->cache,
                   (lb_access){loads ? LB_ACCESS_LOAD : LB_ACCESS_STORE, LB_DSM_WORD,
                               address_of(*at - 'x'),
                               loads ? &self->registers[self->loads++] : &self->operand, 0});
    return true;
}

static const char *check_nothing(void)
{
    return NULL;
}

static void note_outcome(void)
{
    char outcome[16] = "";
    char *at = outcome;
    for (const rank_state *rank = world.ranks; rank < world.ranks + world_setup.ranks; rank++)
        for (size_t i = 0; i < rank->loads; i++)
            *at++ = (char)('0' + rank->registers[i]);
    for (int line = 0; line < LINES; line++)
        *at++ = (char)('0' + world_word(world_latest(line), 0));
    is_weak |= strcmp(outcome, test->weak) == 0;
}

static void perform(int rank, lb_access_kind kind, int line)
{
    lb_cache_start(&world.ranks[rank].cache,
                   (lb_access){kind, LB_DSM_WORD, address_of(line), &world.ranks[rank].operand, 0});
    for (int pair = 0; !world_is_quiet(); pair = (pair + 1) % (RANKS * RANKS))
        if (world.counts[pair / RANKS][pair % RANKS])
            world_deliver(pair / RANKS, pair % RANKS, 0);
}

/* A line is owned by the rank of that number, shared by all, or in no cache. */
static void warm(int line, int how)
{
    for (int rank = 0; rank < world_setup.ranks; rank++)
        if (how == rank || how == world_setup.ranks)
            perform(rank, how == rank ? LB_ACCESS_STORE : LB_ACCESS_LOAD, line);
}

static bool can_be_weak(const litmus *which, bool pso, divider chosen, bug planted)
{
    test = which;
    between = chosen;
    is_weak = false;
    int ranks = test->programs[3] ? 4 : 3;
    for (int start = 0; start < 2 * (ranks + 2) * (ranks + 2); start++) {
        /* Some have one slot, and so evictions, and some of those one entry. */
        world_begin((setup){
            ranks, pso, start % 3 ? 2 : 1, start % 9 ? 2 : 1, {2, start % 2 ? 2 : 0}, planted});
        const int how[] = {start / 2 % (ranks + 2), start / 2 / (ranks + 2)};
        if (ranks == 4 && (how[0] < ranks || how[1] < ranks) && (how[0] != 0 || how[1] != 1))
            continue; /* Four ranks have many states, so there only the writers begin as owners. */
        warm(0, how[0]);
        warm(1, how[1]);
        const char *fault = explore(&(rules){1, move, check_nothing, note_outcome}, &(size_t){0});
        assert_true(planted || !fault);
    }
    return is_weak;
}

static void pso_shows_exactly_its_own_weak_outcomes(void **state)
{
    (void)state;
    for (const litmus *one = tests; one < tests + LB_COUNT(tests); one++)
        for (divider each = NOTHING; each <= one->cure; each++)
            if (can_be_weak(one, true, each, NO_BUG) != (each < one->cure))
                fail_msg("%s with divider %d", one->name, each);
}

static void sequential_consistency_shows_none(void **state)
{
    (void)state;
    for (const litmus *one = tests; one < tests + LB_COUNT(tests); one++)
        if (can_be_weak(one, false, NOTHING, NO_BUG))
            fail_msg("%s", one->name);
}

/* The first is the race that first-in-first-out links leave on paths of several hops. */
static void planted_bugs_show(void **state)
{
    (void)state;
    assert_true(can_be_weak(&tests[1], true, FENCE, REPLY_BEFORE_ACKNOWLEDGEMENTS));
    assert_true(can_be_weak(&tests[6], false, NOTHING, REPLY_BEFORE_ACKNOWLEDGEMENTS));
    assert_true(can_be_weak(&tests[7], false, NOTHING, REPLY_BEFORE_ACKNOWLEDGEMENTS));
    assert_true(can_be_weak(&tests[3], true, STORE_BARRIER, STORE_BARRIER_IGNORED));
}

int main(void)
{
    const struct CMUnitTest all[] = {
        cmocka_unit_test(pso_shows_exactly_its_own_weak_outcomes),
        cmocka_unit_test(sequential_consistency_shows_none),
        cmocka_unit_test(planted_bugs_show),
    };
    return cmocka_run_group_tests(all, NULL, NULL);
}
