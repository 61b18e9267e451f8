/* Adds the pieces of a critical path up by what they waited for, and names the sums. No I/O. */
#pragma once

#include "testbed/trace/critical_path.h"

/* The comments say what a part's subject is. */
typedef enum {
    LB_PART_COMPUTE,        /* a host */
    LB_PART_MPI,            /* a host */
    LB_PART_RELAY,          /* a host */
    LB_PART_LINK,           /* a link */
    LB_PART_RETRANSMISSION, /* a link */
    LB_PART_SETUP,          /* lb_path_pair */
    LB_PART_SLICE,          /* a link */
    LB_PART_RING,
    LB_PART_SCHEDULER,
    LB_PART_OTHER,
} lb_part_kind;

typedef struct {
    lb_part_kind kind;
    uint32_t subject;
    uint32_t directed_link;
    const lb_traced_thread *thread;
    lb_time begin, end;
} lb_path_piece;

static inline lb_path_piece lb_path_piece_of(lb_part_kind kind, uint32_t subject)
{
    return (lb_path_piece){.kind = kind, .subject = subject, .directed_link = LB_NO_DIRECTED_LINK};
}

static inline uint32_t lb_path_pair(uint32_t host, uint32_t other)
{
    return host < other ? host << 16 | other : other << 16 | host;
}

typedef struct lb_path_tally lb_path_tally;

lb_path_tally *lb_path_tally_new(lb_time start, lb_time end, size_t max_steps);

/* Each piece ends where the one before it began. It may be empty. */
void lb_path_tally_add(lb_path_tally *tally, lb_path_piece piece);

/* Frees the tally. */
lb_critical_path lb_path_tally_finish(lb_path_tally *tally, const lb_topology *topology);

/* The few greatest parts of a job's path, as "41% waiting for s0-s4, 22% computing on h5". Where
 * those are less than half of it, the sums by kind follow. The caller frees the text. */
char *lb_path_summary(const lb_logged_job *job);
