#include "dsm/tests/world.h"

#include <stdlib.h>

world_state world;
setup world_setup;

static int line_at(uint64_t address)
{
    return (int)((address - address_of(0)) / LINE);
}

static void put(int from, int to, packet fresh)
{
    if (world.counts[from][to] == MAX_PACKETS)
        abort();
    world.packets[from][to][world.counts[from][to]++] = fresh;
}

static void send(void *context, lb_dsm_message message)
{
    int from = (int)((rank_state *)context - world.ranks);
    int to = (int)message.peer;
    packet fresh = {message.type, (uint8_t)line_at(message.address), {0}};
    bug planted = world_setup.planted;
    if (message.data)
        memcpy(fresh.data, message.data, LINE);
    if (planted == WRITE_BACK_LOSES_ITS_DATA && fresh.type == LB_DSM_WRITE_BACK)
        memcpy(fresh.data, world.memory[fresh.line], LINE);
    if (planted == REPLY_BEFORE_ACKNOWLEDGEMENTS && fresh.type == LB_DSM_INVALIDATE)
        put(to, from, (packet){LB_DSM_INVALIDATED, fresh.line, {0}});
    bool is_buffered =
        lb_transaction_buffer_find(&world.ranks[from].cache.buffer, message.address) != LB_NO_ENTRY;
    if (fresh.type != LB_DSM_INVALIDATED ||
        !(planted == REPLY_BEFORE_ACKNOWLEDGEMENTS ||
          (planted == NO_ACKNOWLEDGEMENT_WHILE_BUFFERED && is_buffered)))
        put(from, to, fresh);
}

static uint32_t home_of(void *context, uint64_t line)
{
    (void)context;
    return world_setup.homes[line_at(line)];
}

void world_begin(setup chosen)
{
    static lb_cache_counters ignored;
    world_setup = chosen;
    memset(&world, 0, sizeof world);
    for (rank_state *rank = world.ranks; rank < world.ranks + chosen.ranks; rank++) {
        rank->tags[0] = rank->tags[1] = LB_TAG_EMPTY;
        rank->view = (lambdabed_dsm_cache){rank->tags, rank->dirty, rank->data,
                                           (chosen.slots * LINE - 1) << 32 | __builtin_ctz(LINE),
                                           .line_mask = ~(uint64_t)(LINE - 1)};
        rank->cache = (lb_cache){{rank, send},
                                 home_of,
                                 abort,
                                 &rank->view,
                                 &ignored,
                                 {LINE, chosen.entries, 0, rank->buffered, rank->storage},
                                 .buffers_stores = chosen.pso};
        rank->directory = (lb_directory){{rank, send}, LINE, rank->waiting, 0};
    }
}

static void deliver_to_cache(rank_state *rank, lb_dsm_message message)
{
    size_t slot = (size_t)line_at(message.address) % world_setup.slots;
    size_t entry = lb_transaction_buffer_find(&rank->cache.buffer, message.address);
    bool owned = rank->dirty[slot];
    if (world_setup.planted == BUFFERED_WORDS_NOT_LAID_OVER && message.type == LB_DSM_EXCLUSIVE)
        rank->storage[entry * (LINE + 1) + LINE] = 0;
    lb_cache_receive(&rank->cache, message);
    if (world_setup.planted == OWNER_KEEPS_WRITING && message.type == LB_DSM_DOWNGRADE)
        rank->dirty[slot] = owned;
}

void world_deliver(int from, int to, int place)
{
    packet *queue = world.packets[from][to];
    packet taken = queue[place];
    memmove(queue + place, queue + place + 1, (size_t)(MAX_PACKETS - place - 1) * sizeof *queue);
    queue[MAX_PACKETS - 1] = (packet){0};
    world.counts[from][to]--;
    lb_dsm_message message = {taken.type, (uint32_t)from, address_of(taken.line),
                              lb_dsm_has_line(taken.type) ? taken.data : NULL};
    if (taken.type >= LB_DSM_SHARED)
        deliver_to_cache(&world.ranks[to], message);
    else
        lb_directory_receive(&world.ranks[to].directory,
                             (lb_directory_line){world.memory[taken.line],
                                                 &world.holders[taken.line],
                                                 &world.flags[taken.line]},
                             message);
}

bool world_is_quiet(void)
{
    static const uint8_t none[RANKS][RANKS];
    return memcmp(world.counts, none, sizeof none) == 0;
}

const uint8_t *world_copy(int rank, int line)
{
    size_t slot = (size_t)line % world_setup.slots;
    return world.ranks[rank].tags[slot] == address_of(line) ? world.ranks[rank].data + slot * LINE
                                                            : NULL;
}

bool world_owns(int rank, int line)
{
    return world_copy(rank, line) && world.ranks[rank].dirty[(size_t)line % world_setup.slots];
}

const uint8_t *world_latest(int line)
{
    for (int rank = 0; rank < world_setup.ranks; rank++)
        if (world_owns(rank, line))
            return world_copy(rank, line);
    return world.memory[line];
}

uint32_t world_word(const uint8_t *data, int word)
{
    uint32_t value = 0;
    memcpy(&value, data + word * LB_DSM_WORD, sizeof value);
    return value;
}
