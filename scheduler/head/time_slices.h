/* The Distributed Queue Tree of Hori and others: where a job runs, and whose turn it is. No I/O. */
#pragma once

#include <sys/queue.h>

#include "topologies/model/topology.h"

typedef struct lb_partition lb_partition;

/* A job's place in a queue. */
typedef struct lb_ticket {
    TAILQ_ENTRY(lb_ticket) next;
    lb_partition *partition; /* NULL while it is in none */
    lb_time until; /* LB_NEVER when it is chosen; the caller sets it once the turn has begun */
    bool runnable;
    bool served; /* in this round */
} lb_ticket;

struct lb_partition {
    uint32_t first, count;   /* hosts */
    lb_partition *halves[2]; /* NULL for one host */
    TAILQ_HEAD(, lb_ticket) queue;
    lb_ticket *current;
    bool delegates; /* its own queue has been through, and the halves run */
    bool lapped;    /* it has finished a round since its parent began to delegate */
};

/* Halves the hosts again and again, each time between the highest switches that divide them. */
lb_partition *lb_partitions_new(const lb_topology *topology);
void lb_partitions_free(lb_partition *root);

/* The least loaded among those that have so many hosts while their halves do not; or NULL. A load
 * is the number of jobs on the partition's busiest host. */
lb_partition *lb_partition_choose(lb_partition *root, uint32_t hosts, uint32_t *load);

void lb_ticket_add(lb_ticket *ticket, lb_partition *partition);
void lb_ticket_remove(lb_ticket *ticket);

/* Call it after any change, and when a turn is over. Then no two chosen tickets share a host. */
void lb_turns_choose(lb_partition *root, lb_time now);

static inline bool lb_ticket_is_chosen(const lb_ticket *ticket)
{
    return ticket->partition && ticket->partition->current == ticket;
}

static inline bool lb_partitions_overlap(const lb_partition *a, const lb_partition *b)
{
    return a->first < b->first + b->count && b->first < a->first + a->count;
}
