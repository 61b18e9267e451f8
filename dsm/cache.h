/* A rank's side of the coherence protocol: a direct-mapped cache and the Transaction Buffer. It
 * does no I/O and allocates nothing, so that dsm/tests can explore every order of messages.
 *
 * One thread at a time may call these functions, while the program's thread may be in one of the
 * inline hits of lambdabed/dsm.h. That is safe because a slot's data is replaced only while its tag
 * is invalid, and a line is given away only after any write hit on it has finished. */
#pragma once

#include "dsm/lambdabed/dsm.h"
#include "dsm/transaction_buffer.h"

#define LB_TAG_EMPTY UINT64_MAX
#define LB_TAG_AWAITED 8 /* added to the address of a line that the slot is kept for */

typedef enum {
    LB_ACCESS_NONE,
    LB_ACCESS_LOAD,
    LB_ACCESS_STORE,
    LB_ACCESS_ADD, /* These three take 64 bits, and give the old ones back in their place. */
    LB_ACCESS_SWAP,
    LB_ACCESS_COMPARE_SWAP,
    LB_ACCESS_FENCE,
    LB_ACCESS_ARRIVALS, /* waits for the lines that have been prefetched */
} lb_access_kind;

/* An access lies within one line. */
typedef struct {
    lb_access_kind kind;
    uint32_t size;
    uint64_t address;
    void *bytes;
    uint64_t expected;
} lb_access;

typedef enum {
    LB_DONE,
    LB_STALL_READ,
    LB_STALL_WRITE,
    LB_STALL_FULL,
    LB_STALL_FENCE,
    LB_STALL_COUNT
} lb_stall;

typedef struct {
    uint64_t read_misses, write_misses; /* requests for a line */
    uint64_t buffer_reads, buffer_merges, evictions, write_backs, invalidations;
} lb_cache_counters;

typedef struct {
    lb_dsm_sender sender;
    uint32_t (*home_of)(void *context, uint64_t line); /* gets the sender's context */
    void (*pause)(void);                               /* while the program finishes a write hit */
    lambdabed_dsm_cache *view;
    lb_cache_counters *counters;
    lb_transaction_buffer buffer;
    bool buffers_stores; /* as under PSO */
    size_t reads_open;
    lb_access access; /* the one under way */
} lb_cache;

/* Returns LB_DONE, or why the access stalls. A later message finishes a stalled access, and then
 * cache->access.kind becomes LB_ACCESS_NONE. */
lb_stall lb_cache_start(lb_cache *cache, lb_access access);

void lb_cache_store_barrier(lb_cache *cache);

/* Asks for a line ahead of its use. The next access must be LB_ACCESS_ARRIVALS. */
void lb_cache_prefetch(lb_cache *cache, uint64_t line);

void lb_cache_receive(lb_cache *cache, lb_dsm_message message);

/* Drops the lines of memory that has been freed, dirty or not. */
void lb_cache_forget(lb_cache *cache, uint64_t from, uint64_t to);
