/* The state that the files of the ring protocol share, which is private to them. They are
 * layered, and each calls only those that come before it in the list of functions below. ring.c
 * is on top. */
#pragma once

#include "transport/awg/ring/cell_queue.h"
#include "transport/awg/ring/ring.h"

/* Numbered cells that a board keeps for others that may lack them. No more are sent until the
 * oldest has reached everyone. */
#define LB_CELL_LOG_SIZE LB_MAX_CELLS_ON_THE_WAY

#define LB_MEMBER_SIZE 16 /* bytes about each board in a gather or commit */

/* The token's position must not depend on when the ring formed or a program began. So after a
 * change of membership, a claim or a release, a token that makes one unused lap parks at the
 * leader. It starts again as soon as any board has a cell ready. */
typedef enum {
    LB_TOKEN_CIRCULATING,
    LB_TOKEN_PARKING,
    LB_TOKEN_PARKED,
} lb_token_motion;

struct lb_ring {
    lb_ring_setup setup;
    lb_tuning tuning;
    lb_ring_view view;
    struct {
        bool committed;
        bool leading;        /* its gather or commit has not come back */
        uint64_t history;    /* names the ring whose writes the copy has, or 0 for none */
        bool has_been_out;   /* of any ring, since the last commit */
        uint64_t up_to_date; /* hosts that brought this ring's history with them, as bits */
        uint8_t table[LB_AWG_MAX_HOSTS * LB_MEMBER_SIZE];
        bool copying; /* this board brings the others up to date */
        uint32_t copied;
    } membership;

    lb_cell *log[LB_CELL_LOG_SIZE]; /* by number */
    uint64_t have;                  /* this board has all numbers below this */
    uint64_t stable;                /* all boards have all numbers below this */
    uint64_t top;                   /* numbers below this are in use */
    uint64_t own_top;               /* this board retries until `stable` has reached this */
    lb_cell_queue arriving;         /* in order, until they are due */
    /* Submitted cells, until they are confirmed. Until one is sent, `due` is when it is ready. */
    lb_cell_queue own;
    lb_queued_cell *unsent; /* the first of those that is not sent */
    size_t backlog;

    lb_time line_free, last_due;
    /* When each line, from its own on, will have carried the cells that this board has sent. */
    lb_time lines_ahead[LB_AWG_MAX_HOSTS];
    uint64_t random;
    struct {
        bool held, requested;
        uint64_t serial;
        uint32_t min_hops; /* that it must go to reach the boards that have requested it */
        lb_token_motion motion;
        lb_time due;    /* when it is or was here, unless a batch has begun since */
        uint32_t batch; /* cells sent in this visit */
        lb_cell passed; /* as last sent on, or of type 0 */
    } token;

    lb_time retry_at; /* or LB_NEVER */
    unsigned retries;
};

/* Whether the cell has been round the ring. */
static inline bool lb_ring_is_back(const lb_ring *ring, const lb_cell *cell)
{
    return cell->hops + 1U >= ring->tuning.count;
}

static inline void lb_ring_reset_retries(lb_ring *ring)
{
    ring->retry_at = LB_NEVER;
    ring->retries = 0;
}

/* line.c */
void lb_line_send_untimed(lb_ring *ring, lb_cell cell);
/* Puts a cell on the line, no earlier than its `due`, and returns it as sent. */
lb_cell lb_line_send_timed(lb_ring *ring, lb_cell cell);

/* sequencing.c */
bool lb_sequencing_has_room(const lb_ring *ring);
const lb_cell *lb_sequencing_logged(const lb_ring *ring, uint64_t number); /* or NULL */
/* Numbers a cell, takes it in and sends it, no earlier than its `due`. */
void lb_sequencing_originate(lb_ring *ring, lb_cell *cell);
/* Returns whether this board is the first to see that cells before this one are missing. */
bool lb_sequencing_receive(lb_ring *ring, const lb_cell *cell, lb_time now);
void lb_sequencing_raise_stable(lb_ring *ring, uint64_t stable, lb_time when);
void lb_sequencing_forget_from(lb_ring *ring, uint64_t number);

/* token.c */
lb_time lb_token_advance(lb_ring *ring, lb_time now);
void lb_token_receive(lb_ring *ring, const lb_cell *cell, lb_time now);
/* Returns whether this board has the token, and will send it to the cell's origin. */
bool lb_token_take_request(lb_ring *ring, const lb_cell *cell);
void lb_token_send_again(lb_ring *ring, lb_time now);

/* repair.c */
void lb_repair_send_check(lb_ring *ring, lb_time now);
void lb_repair_receive_check(lb_ring *ring, const lb_cell *cell, lb_time now);

/* membership.c */
void lb_membership_lead(lb_ring *ring);
void lb_membership_receive(lb_ring *ring, const lb_cell *cell, lb_time now);
lb_time lb_membership_copy(lb_ring *ring, lb_time now);
void lb_membership_settle(lb_ring *ring, const lb_cell *cell);
