/* A few ranks that run the real cache and directory, over a network that delivers when it is told
 * to. All of it is one plain value, so that it can be copied and hashed. */
#pragma once

#include "dsm/cache.h"
#include "dsm/directory.h"

enum {
    RANKS = 4,
    LINES = 2,
    LINE = 16,
    WORDS = LINE / LB_DSM_WORD,
    MAX_PACKETS = 6, /* on their way from one rank to another, at most */
    REGISTERS = 2
};

typedef enum {
    NO_BUG,
    REPLY_BEFORE_ACKNOWLEDGEMENTS, /* as if one FIFO served all pairs */
    PAIR_OUT_OF_ORDER,
    BUFFERED_WORDS_NOT_LAID_OVER,
    WRITE_BACK_LOSES_ITS_DATA,
    NO_ACKNOWLEDGEMENT_WHILE_BUFFERED,
    OWNER_KEEPS_WRITING,
    STORE_BARRIER_IGNORED,
} bug;

typedef struct {
    int ranks;
    bool pso;
    size_t slots, entries;
    uint32_t homes[LINES];
    bug planted;
} setup;

typedef struct {
    uint8_t type, line, data[LINE];
} packet;

typedef struct {
    lambdabed_dsm_cache view;
    uint64_t tags[LINES], buffered[LINES];
    uint8_t dirty[LINES], data[LINES * LINE], storage[LINES * (LINE + 1)];
    lb_cache cache;
    lb_directory directory;
    lb_directory_request waiting[RANKS * LINES];
    uint64_t addend;
    uint32_t operand, registers[REGISTERS], written[LINES];
    uint8_t steps, loads;
} rank_state;

typedef struct {
    uint8_t memory[LINES][LINE], flags[LINES];
    uint64_t holders[LINES];
    uint8_t counts[RANKS][RANKS];
    packet packets[RANKS][RANKS][MAX_PACKETS];
    rank_state ranks[RANKS];
} world_state;

extern world_state world;
extern setup world_setup;

static inline uint64_t address_of(int line)
{
    return LAMBDABED_DSM_PAGE + (uint64_t)line * LINE;
}

void world_begin(setup chosen);

/* The place is 0, or 1 to overtake. */
void world_deliver(int from, int to, int place);
bool world_is_quiet(void);

/* A rank's readable copy, or NULL; and the owner's, or else the home's. */
const uint8_t *world_copy(int rank, int line);
const uint8_t *world_latest(int line);
bool world_owns(int rank, int line);
uint32_t world_word(const uint8_t *data, int word);

typedef struct {
    int moves;                          /* that a rank may choose from */
    bool (*move)(int rank, int choice); /* false, with nothing changed, if it is not possible */
    const char *(*check)(void);         /* of each state: what is wrong, or NULL */
    void (*finish)(void);               /* for each in which nothing more can happen; or NULL */
} rules;

/* explore.c. Visits every state that can be reached from the world's, and returns the first fault,
 * a deadlock included, or NULL. */
const char *explore(const rules *game, size_t *states);
