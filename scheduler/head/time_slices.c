#include "scheduler/head/time_slices.h"

#include <stdlib.h>
#include <sys/param.h>

#include "common/memory.h"

/* How many levels of the topology's tree the path from a host to the previous host climbs. A
 * `shape` has only one level, that of its leaves. */
static uint32_t height_before(const lb_topology *topology, uint32_t host)
{
    if (topology->shape.kind != LB_SHAPE_NONE)
        return lb_topology_leaf(topology, host) != lb_topology_leaf(topology, host - 1);
    uint32_t height = 0;
    for (uint32_t node = host; topology->is_tree && topology->nodes[node].first_host == host;
         node = topology->nodes[node].parent)
        height++;
    return height;
}

/* The size of the first half. The cut is between the highest switches, near the middle. */
static uint32_t cut_of(const lb_topology *topology, uint32_t first, uint32_t count)
{
    uint32_t best = 1;
    for (uint32_t size = 2; size < count; size++) {
        uint32_t height = height_before(topology, first + size);
        uint32_t best_height = height_before(topology, first + best);
        if (height > best_height ||
            (height == best_height && MAX(size, count - size) <= MAX(best, count - best)))
            best = size;
    }
    return best;
}

static lb_partition *divide(const lb_topology *topology, uint32_t first, uint32_t count)
{
    lb_partition *partition = lb_malloc(sizeof *partition);
    *partition = (lb_partition){.first = first, .count = count};
    TAILQ_INIT(&partition->queue);
    if (count > 1) {
        uint32_t cut = cut_of(topology, first, count);
        partition->halves[0] = divide(topology, first, cut);
        partition->halves[1] = divide(topology, first + cut, count - cut);
    }
    return partition;
}

lb_partition *lb_partitions_new(const lb_topology *topology)
{
    return divide(topology, 0, topology->host_count);
}

void lb_partitions_free(lb_partition *root)
{
    if (!root)
        return;
    lb_partitions_free(root->halves[0]);
    lb_partitions_free(root->halves[1]);
    free(root);
}

static uint32_t queue_length(const lb_partition *partition)
{
    uint32_t length = 0;
    const lb_queue_entry *entry = NULL;
    TAILQ_FOREACH (entry, &partition->queue, next)
        length++;
    return length;
}

static uint32_t load_within(const lb_partition *partition)
{
    if (!partition)
        return 0;
    uint32_t loads[] = {load_within(partition->halves[0]), load_within(partition->halves[1])};
    return queue_length(partition) + MAX(loads[0], loads[1]);
}

lb_partition *lb_partition_choose(lb_partition *root, uint32_t hosts, uint32_t *load)
{
    if (!root || root->count < hosts)
        return NULL;
    uint32_t loads[2] = {0, 0};
    lb_partition *found[] = {lb_partition_choose(root->halves[0], hosts, &loads[0]),
                             lb_partition_choose(root->halves[1], hosts, &loads[1])};
    if (!found[0] && !found[1]) {
        *load = load_within(root);
        return root;
    }
    bool second =
        !found[0] || (found[1] && (loads[1] < loads[0] ||
                                   (loads[1] == loads[0] && found[1]->count < found[0]->count)));
    *load = queue_length(root) + loads[second];
    return found[second];
}

void lb_queue_entry_add(lb_queue_entry *entry, lb_partition *partition)
{
    *entry = (lb_queue_entry){.partition = partition};
    TAILQ_INSERT_TAIL(&partition->queue, entry, next);
}

void lb_queue_entry_remove(lb_queue_entry *entry)
{
    lb_partition *partition = entry->partition;
    if (!partition)
        return;
    if (partition->current == entry)
        partition->current = NULL;
    TAILQ_REMOVE(&partition->queue, entry, next);
    entry->partition = NULL;
}

static lb_queue_entry *first_runnable(const lb_partition *partition, bool even_if_served)
{
    lb_queue_entry *entry = NULL;
    TAILQ_FOREACH (entry, &partition->queue, next)
        if (entry->runnable && (even_if_served || !entry->served))
            break;
    return entry;
}

static bool has_work(const lb_partition *partition)
{
    return partition && (first_runnable(partition, true) || has_work(partition->halves[0]) ||
                         has_work(partition->halves[1]));
}

static void begin_round(lb_partition *partition)
{
    lb_queue_entry *entry = NULL;
    TAILQ_FOREACH (entry, &partition->queue, next)
        entry->served = false;
    partition->delegates = false;
}

static void preempt(lb_partition *partition)
{
    if (!partition)
        return;
    partition->current = NULL;
    begin_round(partition);
    preempt(partition->halves[0]);
    preempt(partition->halves[1]);
}

/* Returns whether both halves have finished a round. One that finishes first begins another. */
static bool run_halves(lb_partition *partition, lb_time now)
{
    bool finished = true;
    for (size_t i = 0; i < 2 && partition->halves[i]; i++) {
        lb_partition *half = partition->halves[i];
        half->has_finished_round &= partition->delegates;
        lb_time_slices_choose(half, now);
        finished &= half->has_finished_round || !has_work(half);
    }
    partition->delegates = true;
    return finished;
}

void lb_time_slices_choose(lb_partition *root, lb_time now)
{
    lb_queue_entry *last = root->current;
    if (last && last->runnable && now < last->until)
        return;
    if (last) {
        TAILQ_REMOVE(&root->queue, last, next);
        TAILQ_INSERT_TAIL(&root->queue, last, next);
    }
    root->current = NULL;
    if (!has_work(root)) {
        preempt(root);
        return;
    }
    while (root->delegates || !(root->current = first_runnable(root, false))) {
        if (!run_halves(root, now))
            return;
        root->has_finished_round = true;
        begin_round(root);
    }
    root->current->served = true;
    root->current->until = LB_NEVER;
    preempt(root->halves[0]);
    preempt(root->halves[1]);
}
