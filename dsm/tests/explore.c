/* A depth-first search. States are told apart by 64 bits of hash, so among ten million of them two
 * are taken for one with a chance of 3 in a million. */
#include <stdlib.h>
#include <xxhash.h>

#include "common/memory.h"
#include "dsm/tests/world.h"

static struct {
    uint64_t *hashes; /* 0 for none */
    size_t room, count;
} seen;

static bool insert(uint64_t hash)
{
    size_t at = hash & (seen.room - 1);
    while (seen.hashes[at] && seen.hashes[at] != hash)
        at = (at + 1) & (seen.room - 1);
    bool fresh = !seen.hashes[at];
    seen.hashes[at] = hash;
    return fresh;
}

static void make_room(void)
{
    uint64_t *old = seen.hashes;
    size_t old_room = seen.room;
    seen.room = old_room ? 2 * old_room : 1024;
    seen.hashes = lb_calloc(seen.room, sizeof *old);
    for (size_t i = 0; i < old_room; i++)
        if (old[i])
            insert(old[i]);
    free(old);
}

/* What a slot holds under a tag that is not valid can never be read, and would only add states. */
static bool is_new(void)
{
    for (rank_state *rank = world.ranks; rank < world.ranks + world_setup.ranks; rank++)
        for (size_t slot = 0; slot < world_setup.slots; slot++)
            if (rank->tags[slot] & LB_TAG_AWAITED)
                memset(rank->data + slot * LINE, 0xee, LINE);
    if (2 * seen.count >= seen.room)
        make_room();
    uint64_t hash =
        XXH3_64bits(&world, (size_t)((char *)&world.ranks[world_setup.ranks] - (char *)&world));
    bool fresh = insert(hash ? hash : 1);
    seen.count += fresh;
    return fresh;
}

/* Each rank has its moves, and the delivery of a first or a second packet from each rank. */
static bool take_step(const rules *game, int rank, int choice)
{
    if (choice < game->moves)
        return !world.ranks[rank].cache.access.kind && game->move(rank, choice);
    int from = (choice - game->moves) / 2;
    int place = (choice - game->moves) % 2;
    if (world.counts[from][rank] <= place || (place && world_setup.planted != PAIR_OUT_OF_ORDER))
        return false;
    world_deliver(from, rank, place);
    return true;
}

static bool is_deadlocked(void)
{
    for (const rank_state *rank = world.ranks; rank < world.ranks + world_setup.ranks; rank++)
        if (rank->cache.access.kind || rank->cache.buffer.used || rank->directory.waiting_count)
            return world_is_quiet();
    return false;
}

static const char *visit(const rules *game)
{
    if (!is_new())
        return NULL;
    const char *fault = is_deadlocked() ? "deadlock" : game->check();
    const world_state here = world;
    bool is_last = true;
    for (int rank = 0; rank < world_setup.ranks; rank++) {
        for (int choice = 0; choice < game->moves + 2 * world_setup.ranks && !fault; choice++) {
            if (!take_step(game, rank, choice))
                continue;
            is_last = false;
            fault = visit(game);
            world = here;
        }
    }
    if (is_last && !fault && game->finish)
        game->finish();
    return fault;
}

const char *explore(const rules *game, size_t *states)
{
    const char *fault = visit(game);
    *states = seen.count;
    free(seen.hashes);
    seen.hashes = NULL;
    seen.room = seen.count = 0;
    return fault;
}
