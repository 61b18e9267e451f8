/* A rank's part of the shared memory, with the thread that stands for the protocol processor. There
 * is one in a process. Unless it says otherwise, a function here needs the lock. */
#pragma once

#include <pthread.h>

#include "dsm/batching.h"
#include "dsm/cache.h"
#include "dsm/heartbeat.h"
#include "dsm/locks_and_barriers.h"
#include "dsm/settings.h"
#include "dsm/space.h"

#define LB_DSM_PREFETCH 256 /* lines at a time */

enum {
    LB_STALL_MEETING = LB_STALL_COUNT
};

typedef struct {
    lb_cache_counters cache;
    uint64_t stalls[LB_STALL_MEETING + 1];
    lb_time stalled[LB_STALL_MEETING + 1];
    uint64_t messages;   /* to other ranks */
    uint64_t most_pages; /* at home here at one time */
} lb_dsm_counters;

typedef struct {
    bool is_up, is_submitted;
    uint32_t rank, ranks;
    lb_dsm_settings settings;
    lb_transport *transport;
    lb_endpoint_address cards[LB_DSM_MAX_RANKS];
    lb_peer *peers[LB_DSM_MAX_RANKS];
    pthread_t processor;
    pthread_mutex_t flushing; /* taken before the lock; keeps batches in order */

    pthread_mutex_t lock; /* for the rest */
    pthread_cond_t progress;
    lb_space space;
    lb_cache cache;
    lb_home home;
    lb_meeting meeting;
    lb_life life;
    uint64_t *locks; /* that the program holds */
    size_t lock_count;
    lb_dsm_counters counters;
    lb_batch *batches[LB_DSM_MAX_RANKS];
    uint64_t unsent;     /* a bit for each other rank that has a batch */
    lb_time waits_since; /* of the program; or 0 */
    lb_time last_turn;   /* when the program was last known not to be ahead of the clock */
    bool will_flush;     /* the processor has been woken for that */
    bool is_copying;     /* The program is charged for its call, except while it waits. */
    const char *meets;   /* in words, the lock or barrier that the program waits for; or NULL */
    uint64_t outcome;    /* of that */
    lb_stall stall;      /* of the access that it waits for */
    bool is_unblocked;
    bool is_ending, is_over;
} lb_dsm_node;

extern lb_dsm_node lb_node_of_dsm;
extern lb_error lb_dsm_failure; /* for lambdabed_dsm_error */

/* node.c. These three do not need the lock. Opening makes this rank's card, and starting needs all.
 */
bool lb_dsm_open(lb_error *error);
bool lb_dsm_start(lb_error *error);
void lb_dsm_close(void);

/* Prints the message, and ends the process with status 1. */
_Noreturn void lb_dsm_die(const char *format, ...) LB_PRINTF(1, 2);

/* The process ends if a second thread begins a call between these. They do not need the lock. */
void lb_dsm_begin_call(void);
void lb_dsm_end_call(void);

/* The same, but they also take the lock, and give it back after seeing to the messages that have
 * been made. Computation between the two is free. */
void lb_dsm_enter(void);
void lb_dsm_leave(void);

/* Each returns when it is done. The second gives what dsm/locks_and_barriers.h describes. */
lb_stall lb_dsm_access(lb_access access);
uint64_t lb_dsm_meet(lb_dsm_type type, uint32_t peer, uint64_t address);

/* counters.c */
json_t *lb_dsm_counters_json(void);
