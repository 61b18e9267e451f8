/* The Distributed Queue Tree of Hori and others. It decides on which hosts a job runs, and which
 * jobs have a time slice. It does no I/O, and leaves the switch itself to switching.h.
 *
 * The hosts form a binary tree of partitions, each with a queue of jobs. In one round, a partition
 * gives a slice to each runnable job in its queue, and then delegates: its two halves run side by
 * side until each has finished a round of its own. Two invariants hold:
 *   - While a partition has a current entry, none below it has one. So chosen jobs share no host.
 *   - Every runnable job gets a slice in each round of the root. So none starves. */
#pragma once

#include <sys/queue.h>

#include "topologies/model/topology.h"

typedef struct lb_partition lb_partition;

/* A job's place in a queue. */
typedef struct lb_queue_entry {
    TAILQ_ENTRY(lb_queue_entry) next;
    lb_partition *partition; /* NULL while it is in none */
    lb_time until; /* the slice's end; LB_NEVER when chosen, until the caller begins the slice */
    bool runnable;
    bool served; /* in this round */
} lb_queue_entry;

struct lb_partition {
    uint32_t first, count;   /* hosts */
    lb_partition *halves[2]; /* NULL for one host */
    TAILQ_HEAD(, lb_queue_entry) queue;
    lb_queue_entry *current;
    bool delegates;          /* its own queue has been served, and the halves run */
    bool has_finished_round; /* since its parent began to delegate */
};

/* Halves the hosts again and again, each time between the highest switches that divide them. */
lb_partition *lb_partitions_new(const lb_topology *topology);
void lb_partitions_free(lb_partition *root);

/* Returns the least loaded of the partitions that have enough hosts while their halves do not, or
 * NULL. The load is the number of jobs on the partition's busiest host. */
lb_partition *lb_partition_choose(lb_partition *root, uint32_t hosts, uint32_t *load);

void lb_queue_entry_add(lb_queue_entry *entry, lb_partition *partition);
void lb_queue_entry_remove(lb_queue_entry *entry);

/* Call it after any change of the entries, and when a slice is over. */
void lb_time_slices_choose(lb_partition *root, lb_time now);

static inline bool lb_queue_entry_is_chosen(const lb_queue_entry *entry)
{
    return entry->partition && entry->partition->current == entry;
}

static inline bool lb_partitions_overlap(const lb_partition *a, const lb_partition *b)
{
    return a->first < b->first + b->count && b->first < a->first + a->count;
}
