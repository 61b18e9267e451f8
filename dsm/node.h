/* A rank's part of the shared memory. It joins the cache, the directory, locks and barriers, and
 * the heartbeat to the transport. A process has one node.
 *
 * Two threads use it: the program's, inside a call, and the protocol processor, which serves other
 * ranks while the program computes. A function here needs the lock unless it says otherwise. */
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
    LB_STALL_SYNC = LB_STALL_COUNT
};

typedef struct {
    lb_cache_counters cache;
    uint64_t stalls[LB_STALL_SYNC + 1];
    lb_time stalled[LB_STALL_SYNC + 1];
    uint64_t messages;  /* to other ranks */
    uint64_t max_pages; /* the most that have been at home here at one time */
} lb_dsm_counters;

typedef struct {
    bool is_up, is_submitted;
    uint32_t rank, ranks;
    lb_dsm_settings settings;
    lb_transport *transport;
    lb_endpoint_address addresses[LB_DSM_MAX_RANKS];
    lb_peer *peers[LB_DSM_MAX_RANKS];
    pthread_t processor;
    pthread_mutex_t flushing; /* taken before the lock; keeps batches in order */

    pthread_mutex_t lock; /* for the rest */
    pthread_cond_t progress;
    lb_space space;
    lb_cache cache;
    lb_directory directory;
    lb_synchronizer synchronizer;
    lb_heartbeat heartbeat;
    uint64_t *locks; /* that the program holds */
    size_t lock_count;
    lb_dsm_counters counters;
    lb_batch *batches[LB_DSM_MAX_RANKS];
    uint64_t unsent;       /* a bit for each other rank that has a batch */
    lb_time waits_since;   /* when the program's wait began; 0 if it does not wait */
    lb_time last_turn;     /* when the program was last known not to be ahead of the clock */
    bool will_flush;       /* The processor has been woken to send the batches. */
    bool is_copying;       /* The program is charged for its call, except while it waits. */
    const char *sync_wait; /* in words, the lock or barrier that the program waits for; or NULL */
    uint64_t outcome;      /* of the last barrier; see locks_and_barriers.h */
    lb_stall stall;        /* of the access that it waits for */
    bool is_unblocked;
    bool is_ending, is_over;
} lb_dsm_node;

extern lb_dsm_node lb_dsm_this_node;
extern lb_error lb_dsm_failure; /* for lambdabed_dsm_error */

/* These three do not need the lock. Opening fills in this rank's address, and starting needs the
 * addresses of all ranks. */
bool lb_dsm_open(lb_error *error);
bool lb_dsm_start(lb_error *error);
void lb_dsm_close(void);

/* Prints the message, and ends the process with status 1. */
_Noreturn void lb_dsm_die(const char *format, ...) LB_PRINTF(1, 2);

/* The process ends if a second thread begins a call between these. They do not need the lock. */
void lb_dsm_begin_call(void);
void lb_dsm_end_call(void);

/* The same, but the first also takes the lock. The second has the new messages sent, and releases
 * it. Computation between the two takes no emulated time. */
void lb_dsm_enter(void);
void lb_dsm_leave(void);

/* Each returns when it is done. The second is a fence and then a lock, an unlock or a barrier, and
 * returns the barrier's outcome. */
lb_stall lb_dsm_access(lb_access access);
uint64_t lb_dsm_synchronize(lb_dsm_type type, uint32_t peer, uint64_t address);
