/* The messages of the coherence protocol, which is that of JUMP-1/3-SL.
 *
 * Each line has a home rank, whose directory knows the caches that hold it. A message about a line
 * passes only between that directory and one cache. So the protocol needs messages in order for
 * each pair of ranks, and in no order across pairs. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define LB_DSM_MAX_RANKS 64
#define LB_DSM_WORD 4 /* bytes to a valid bit */

/* The names in brackets are those of JUMP-1/3-SL. */
typedef enum {
    /* To a directory: */
    LB_DSM_READ = 1,
    LB_DSM_READ_EXCLUSIVE, /* (EREQ) */
    LB_DSM_INVALIDATED,    /* (ACKIR) */
    LB_DSM_WRITE_BACK,     /* with the line, which its owner has given up */
    LB_DSM_WRITE_THROUGH,  /* with the line, of which it keeps a shared copy */
    /* To a cache: */
    LB_DSM_SHARED,     /* with the line */
    LB_DSM_EXCLUSIVE,  /* likewise (ERPLY) */
    LB_DSM_INVALIDATE, /* (IR) */
    LB_DSM_RECALL,
    LB_DSM_DOWNGRADE,
    /* Locks, barriers and the heartbeat: */
    LB_DSM_LOCK,
    LB_DSM_UNLOCK,
    LB_DSM_ARRIVE,
    LB_DSM_PROCEED,
    LB_DSM_PING,
    LB_DSM_PONG,
} lb_dsm_type;

typedef struct {
    lb_dsm_type type;
    uint32_t peer;       /* to whom, or from whom */
    uint64_t address;    /* of a line or a lock; at a barrier, a digest of the call */
    const uint8_t *data; /* a line, or NULL */
} lb_dsm_message;

/* How the protocol's parts send. `send` copies the message, and delivers none before it returns,
 * not even to the same rank. */
typedef struct {
    void *context;
    void (*send)(void *context, lb_dsm_message message);
} lb_dsm_sender;

static inline bool lb_dsm_has_line(lb_dsm_type type)
{
    return type >= LB_DSM_WRITE_BACK && type <= LB_DSM_EXCLUSIVE;
}

static inline void lb_dsm_send(const lb_dsm_sender *sender, lb_dsm_type type, uint32_t peer,
                               uint64_t address, const uint8_t *data)
{
    sender->send(sender->context, (lb_dsm_message){type, peer, address, data});
}
