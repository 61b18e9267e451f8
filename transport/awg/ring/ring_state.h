/* State that the files of the ring protocol share. Nobody else's business. */
#pragma once

#include <sys/queue.h>

#include "transport/awg/ring/ring.h"

/* Numbered cells that a board keeps for others that may lack them. No more are sent until the
 * oldest has reached everyone. */
#define LB_CELL_LOG_SIZE 1024

#define LB_MEMBER_SIZE 16 /* bytes about each board in a gather or commit */

typedef struct lb_queued_cell {
    STAILQ_ENTRY(lb_queued_cell) next;
    lb_cell *cell; /* until it is sent, `due` is when it is ready */
    uint32_t port;
} lb_queued_cell;
typedef STAILQ_HEAD(lb_cell_queue, lb_queued_cell) lb_cell_queue;

/* Where the token is must not depend on when the ring formed or a program began. So it parks at the
 * leader if it laps unused after a forming, a claim or a release, until any cell is ready. */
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
        bool leading;      /* its gather or commit has not come back */
        uint64_t history;  /* the ring whose history the copy has, or 0 for none */
        bool has_been_out; /* since it last took on a lineage */
        uint64_t up_to_date;  /* hosts that brought this ring's history with them, as bits */
        uint8_t table[LB_AWG_MAX_HOSTS * LB_MEMBER_SIZE];
        bool copying; /* this board brings the others up to date */
        uint32_t copied;
    } membership;

    lb_cell *log[LB_CELL_LOG_SIZE]; /* by number */
    uint64_t have;             /* it has all numbers below this, */
    uint64_t stable;           /* and so have all boards below this; */
    uint64_t top;              /* numbers below this are in use, */
    uint64_t own_top;          /* and its own are below this */
    lb_cell_queue arriving;         /* in order, until they are due */
    lb_cell_queue own;              /* submitted, until they are confirmed */
    lb_queued_cell *unsent;         /* the first such among those */
    size_t backlog;

    lb_time line_free, last_due;
    /* When each line, from its own on, will have carried the cells that this board has sent. */
    lb_time lines_ahead[LB_AWG_MAX_HOSTS];
    uint64_t random;
    struct {
        bool held, requested;
        uint64_t serial;
        uint32_t min_hops;
        lb_token_motion motion;
        lb_time due;    /* when it is or was here, unless a batch has begun since; */
        uint32_t batch; /* the cells of that */
        lb_cell passed; /* as last sent on, or of type 0 */
    } token;

    lb_time retry_at; /* or LB_NEVER */
    unsigned retries;
};

/* ring.c */
void lb_line_send_untimed(lb_ring *ring, lb_cell cell);
/* Puts a cell on the line, no earlier than its `due`, and returns it as sent. */
lb_cell lb_line_send_timed(lb_ring *ring, lb_cell cell);
void lb_ring_reset_retries(lb_ring *ring);
void lb_cell_queue_append(lb_cell_queue *cells, lb_queued_cell item);
void lb_cell_queue_drop_first(lb_cell_queue *cells);
static inline bool lb_ring_is_back(const lb_ring *ring, const lb_cell *cell)
{
    return cell->hops + 1U >= ring->tuning.count;
}

/* order.c */
bool lb_sequencing_has_room(const lb_ring *ring);
/* Numbers a cell, takes it in and sends it, no earlier than its `due`. */
void lb_sequencing_originate(lb_ring *ring, lb_cell *cell);
void lb_sequencing_receive(lb_ring *ring, const lb_cell *cell, lb_time now);
void lb_sequencing_raise_stable(lb_ring *ring, uint64_t stable, lb_time when);
void lb_repair_send_check(lb_ring *ring, lb_time now);
void lb_repair_receive_check(lb_ring *ring, const lb_cell *cell, lb_time now);
void lb_sequencing_forget_from(lb_ring *ring, uint64_t number);

/* token.c */
lb_time lb_token_advance(lb_ring *ring, lb_time now);
void lb_token_receive(lb_ring *ring, const lb_cell *cell, lb_time now);
/* Returns whether this board has the token, and will send it to the cell's origin. */
bool lb_token_take_request(lb_ring *ring, const lb_cell *cell);
void lb_token_send_again(lb_ring *ring, lb_time now);

/* forming.c */
void lb_membership_lead(lb_ring *ring);
void lb_membership_receive(lb_ring *ring, const lb_cell *cell, lb_time now);
lb_time lb_membership_copy(lb_ring *ring, lb_time now);
void lb_membership_settle(lb_ring *ring, const lb_cell *cell);
