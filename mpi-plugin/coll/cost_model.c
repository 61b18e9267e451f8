#include "mpi-plugin/coll/cost_model.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "common/memory.h"

#define KIB UINT64_C(1024)

/* Bytes a second at which a host copies or reduces data that is not in its caches. It cannot feed a
 * circuit any faster. */
#define MEMORY_RATE 5e9

/* A step takes a rendezvous and an acknowledgement, and a new circuit also a TCP connection. */
#define STEP_OVERHEAD 40e-6
#define LATENCIES_PER_STEP 3
#define CONTROL_BYTES 150 /* of each of those messages */

#define MIN_GAIN 1.1 /* of the estimate over the tree's bound */

/* Where the communicator's ranks are. Hosts and leaves are numbered as in the cluster. */
typedef struct {
    const lb_coll_resources *resources;
    const lb_lease_network *network;
    uint32_t ranks;
    uint32_t *hosts, *leaves; /* of each rank */
    uint32_t limit;           /* above the number of every host and leaf */
    uint32_t host_count, leaf_count;
    uint32_t budget; /* its share, as the job's other communicators may be at work too */
} layout;

static uint32_t count_distinct(const uint32_t *numbers, size_t count, uint32_t limit)
{
    bool *seen = lb_calloc(limit, sizeof *seen);
    uint32_t distinct = 0;
    for (size_t i = 0; i < count; i++) {
        distinct += !seen[numbers[i]];
        seen[numbers[i]] = true;
    }
    free(seen);
    return distinct;
}

static layout layout_of(uint32_t ranks, const lb_coll_resources *resources)
{
    const lb_lease_network *network = resources->network;
    layout where = {resources, network, ranks, .hosts = lb_calloc(ranks, sizeof(uint32_t)),
                    .leaves = lb_calloc(ranks, sizeof(uint32_t))};
    for (size_t rank = 0; rank < network->ranks; rank++)
        where.limit = MAX(where.limit, MAX(network->hosts[rank], network->leaves[rank]) + 1);
    for (uint32_t rank = 0; rank < ranks; rank++) {
        where.hosts[rank] = network->hosts[resources->members[rank]];
        where.leaves[rank] = network->leaves[resources->members[rank]];
    }
    where.host_count = count_distinct(where.hosts, ranks, where.limit);
    where.leaf_count = count_distinct(where.leaves, ranks, where.limit);
    uint32_t all_hosts = count_distinct(network->hosts, network->ranks, where.limit);
    where.budget = MAX(1, resources->budget * where.host_count / MAX(all_hosts, 1));
    return where;
}

/* The least that the busiest of the groups, which are hosts or leaves, has to receive. */
static double bytes_into_busiest(const lb_collective *call, const layout *where,
                                 const uint32_t *group_of, uint32_t groups)
{
    double result = (double)call->units * (double)call->unit_size;
    if (groups == 1)
        return 0;
    if (call->kind == LB_BROADCAST)
        return result;
    if (call->kind == LB_ALLREDUCE)
        return 2 * result * (groups - 1) / groups;
    uint32_t *sizes = lb_calloc(where->limit, sizeof *sizes);
    for (uint32_t rank = 0; rank < call->ranks; rank++)
        sizes[group_of[rank]]++;
    double blocks = 0;
    for (uint32_t rank = 0; rank < call->ranks; rank++) {
        double inside = sizes[group_of[rank]];
        blocks = fmax(blocks, (call->ranks - inside) * (call->kind == LB_ALLTOALL ? inside : 1));
    }
    free(sizes);
    return blocks * (double)call->unit_size;
}

static double time_for(double bytes, double rate)
{
    return bytes > 0 ? bytes / rate : 0;
}

static double seconds_of(lb_time time)
{
    return (double)time / LB_SECOND;
}

static double tree_bound(const lb_collective *call, const layout *where)
{
    return seconds_of(where->network->latency) +
           fmax(time_for(bytes_into_busiest(call, where, where->hosts, where->host_count),
                         where->network->host_rate),
                time_for(bytes_into_busiest(call, where, where->leaves, where->leaf_count),
                         where->network->uplink_rate));
}

/* What one step asks of the network. Times are in seconds. */
typedef struct {
    double on_tree, on_circuits; /* without any set-up */
    double work;                 /* that follows it on the hosts */
    uint32_t circuits, ports;    /* in all, and at one host */
    uint32_t wavelengths;        /* between two leaves, where there is a limit */
    bool is_large;               /* its messages reach the threshold */
} step_load;

typedef struct {
    uint64_t hosts; /* the sender's in the upper half */
    double bytes;
    uint64_t leaves; /* likewise; 0 inside a leaf */
} transfer;

static int compare_transfers(const void *one, const void *other)
{
    uint64_t a = ((const transfer *)one)->hosts;
    uint64_t b = ((const transfer *)other)->hosts;
    return (a > b) - (a < b);
}

/* Both ranks of a pair are listed, so each circuit appears once in each direction. */
static void add_circuits(step_load *load, transfer *transfers, size_t count, double rate)
{
    qsort(transfers, count, sizeof *transfers, compare_transfers);
    double bytes = 0;
    uint32_t ports = 0;
    for (size_t i = 0; i < count; i++) {
        bool same_circuit = i > 0 && transfers[i].hosts == transfers[i - 1].hosts;
        bool same_host = i > 0 && transfers[i].hosts >> 32 == transfers[i - 1].hosts >> 32;
        bytes = (same_circuit ? bytes : 0) + transfers[i].bytes;
        ports = (same_host ? ports : 0) + !same_circuit;
        load->circuits += !same_circuit;
        load->ports = MAX(load->ports, ports);
        load->on_circuits = fmax(load->on_circuits, bytes / rate);
    }
    load->circuits /= 2;
}

/* The transfers are sorted by their hosts. */
static uint32_t most_between_leaves(const transfer *transfers, size_t count)
{
    uint32_t most = 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t circuits = 0;
        for (size_t k = 0; k <= i && transfers[i].leaves; k++)
            circuits += transfers[k].leaves == transfers[i].leaves &&
                        (k == 0 || transfers[k].hosts != transfers[k - 1].hosts);
        most = MAX(most, circuits);
    }
    return most;
}

/* Adds bytes to a link, and returns the time that it then needs. */
static double carry(double *link, double bytes, double rate)
{
    *link += bytes;
    return time_for(*link, rate);
}

static step_load load_of(const lb_schedule *schedule, size_t step, const layout *where)
{
    const lb_lease_network *network = where->network;
    struct {
        double host_out, host_in, leaf_out, leaf_in;
    } *links = lb_calloc(where->limit, sizeof *links);
    transfer *transfers = lb_calloc(where->ranks, sizeof *transfers);
    size_t count = 0;
    step_load load = {.is_large = true};
    double largest = 0;
    for (uint32_t from = 0; from < where->ranks; from++) {
        uint32_t to = lb_schedule_partner(schedule, step, from);
        if (to == LB_NO_PARTNER)
            continue;
        uint64_t size = lb_schedule_sent(schedule, step, from) * schedule->call.unit_size;
        double bytes = (double)size;
        largest = fmax(largest, bytes);
        uint32_t here = where->hosts[from];
        uint32_t there = where->hosts[to];
        if (here == there)
            continue;
        transfers[count++] = (transfer){(uint64_t)here << 32 | there, bytes, 0};
        load.is_large &= size == 0 || size >= where->resources->threshold;
        load.on_tree = fmax(load.on_tree, carry(&links[here].host_out, bytes, network->host_rate));
        load.on_tree = fmax(load.on_tree, carry(&links[there].host_in, bytes, network->host_rate));
        here = where->leaves[from];
        there = where->leaves[to];
        if (here == there)
            continue;
        transfers[count - 1].leaves = (uint64_t)here << 32 | there;
        load.on_tree =
            fmax(load.on_tree, carry(&links[here].leaf_out, bytes, network->uplink_rate));
        load.on_tree =
            fmax(load.on_tree, carry(&links[there].leaf_in, bytes, network->uplink_rate));
    }
    add_circuits(&load, transfers, count, network->circuit_rate);
    load.wavelengths = network->wavelengths ? most_between_leaves(transfers, count) : 0;
    load.on_tree = fmax(load.on_tree, largest / MEMORY_RATE);
    load.on_circuits = fmax(load.on_circuits, largest / MEMORY_RATE);
    /* An all-to-all unpacks this step's blocks, and packs the next one's. */
    int passes = schedule->call.kind == LB_ALLTOALL ? 2 : lb_schedule_reduces(schedule, step);
    load.work = passes * largest / MEMORY_RATE;
    free(transfers);
    free(links);
    return load;
}

/* As many steps' circuits as the ports, the budget and the wavelengths hold at once. */
static uint32_t depth_for(const step_load *loads, size_t steps, const layout *where)
{
    uint32_t depth = where->resources->ports;
    for (size_t step = 0; step < steps; step++)
        if (loads[step].circuits > 0)
            depth = MIN(depth, MIN(where->resources->ports / loads[step].ports,
                                   where->budget / loads[step].circuits));
    for (size_t step = 0; step < steps; step++)
        if (loads[step].wavelengths > 0)
            depth = MIN(depth, where->network->wavelengths / loads[step].wavelengths);
    return MAX(depth, 1);
}

/* Each step takes the network on which it ends sooner. Its circuits are set up from the moment at
 * which an earlier step frees their ports, and so during work and during steps on the tree.
 * Circuits that do not fit together take turns. */
static lb_coll_plan estimate(const lb_schedule *schedule, const layout *where)
{
    size_t steps = lb_schedule_steps(schedule);
    step_load loads[LB_MAX_STEPS];
    for (size_t step = 0; step < steps; step++)
        loads[step] = load_of(schedule, step, where);
    lb_coll_plan plan = {.schedule = *schedule, .depth = depth_for(loads, steps, where)};
    double setup = seconds_of(where->network->setup);
    double latency =
        seconds_of(where->network->latency) +
        time_for(2 * CONTROL_BYTES, where->network->host_rate) +
        time_for(where->leaf_count > 1 ? 2 * CONTROL_BYTES : 0, where->network->uplink_rate);
    double overhead = STEP_OVERHEAD + LATENCIES_PER_STEP * latency;
    double now = log2(where->ranks) * (STEP_OVERHEAD / 2 + latency);
    double start = now; /* once the ranks have agreed */
    double freed[LB_MAX_STEPS] = {0};
    size_t used = 0;
    uint32_t standing = UINT32_MAX; /* the pairing whose circuits are up */
    for (size_t step = 0; step < steps; step++) {
        const step_load *load = &loads[step];
        uint32_t pairing = lb_schedule_pairing(schedule, step);
        uint32_t turns = MAX(howmany(load->circuits, where->budget),
                             howmany(load->ports, where->resources->ports));
        turns = MAX(turns, howmany(load->wavelengths, MAX(where->network->wavelengths, 1)));
        double ready = (used < plan.depth ? start : freed[used - plan.depth]) +
                       (pairing == standing ? 0 : setup);
        double by_circuits = fmax(now, ready) + overhead + load->on_circuits +
                             (turns - 1.0) * (setup + overhead + load->on_circuits);
        double by_tree = now + overhead + load->on_tree;
        plan.on_circuits[step] = load->circuits > 0 && load->is_large && by_circuits < by_tree;
        now = plan.on_circuits[step] ? by_circuits : by_tree;
        if (plan.on_circuits[step]) {
            freed[used++] = now;
            standing = turns == 1 ? pairing : UINT32_MAX;
        }
        now += load->work;
    }
    plan.seconds = used > 0 ? now : INFINITY;
    return plan;
}

/* Collectives repeat, and one that ends with its first circuits spares the next a set-up. */
static double repeated_seconds(const lb_coll_plan *plan, const layout *where)
{
    const lb_schedule *schedule = &plan->schedule;
    size_t last = lb_schedule_steps(schedule) - 1;
    bool keeps = plan->on_circuits[0] && plan->on_circuits[last] &&
                 (schedule->call.kind == LB_ALLTOALL ||
                  lb_schedule_pairing(schedule, 0) == lb_schedule_pairing(schedule, last));
    return plan->seconds - (keeps && plan->depth == 1 ? seconds_of(where->network->setup) : 0);
}

/* A block whose datatype has gaps is packed in one call of Open MPI's convertor, which is not known
 * to work beyond MPI_Pack's limit. Datatypes may differ among the ranks, so the size alone decides.
 * An allreduce packs nothing. */
static bool can_be_packed(const lb_collective *call)
{
    return call->kind == LB_ALLREDUCE ||
           call->unit_size * (call->kind == LB_BROADCAST ? call->units : 1) <= INT32_MAX;
}

lb_coll_plan lb_coll_plan_for(const lb_collective *call, const lb_coll_resources *resources)
{
    layout where = layout_of(call->ranks, resources);
    double bound = tree_bound(call, &where);
    lb_coll_plan best = {.seconds = INFINITY};
    lb_schedule all[LB_MAX_SCHEDULES];
    bool may_pay = resources->ports > 0 && resources->budget > 0 && can_be_packed(call) &&
                   bound > MIN_GAIN * seconds_of(where.network->setup);
    size_t count = may_pay ? lb_schedules_for(call, all) : 0;
    for (size_t i = 0; i < count; i++) {
        lb_coll_plan plan = estimate(&all[i], &where);
        plan.pays = MIN_GAIN * plan.seconds < bound;
        if (plan.pays &&
            (!best.pays || repeated_seconds(&plan, &where) < repeated_seconds(&best, &where)))
            best = plan;
    }
    best.tree_seconds = bound;
    free(where.hosts);
    free(where.leaves);
    return best;
}

/* These are the cases in which the component `tuned` of Open MPI 4.1 picks recursive doubling or
 * Rabenseifner's algorithm, for 32 KiB or more. Both combine neighbours first, after the same fold.
 */
bool lb_coll_groups_alike(const lb_collective *call, bool commutes)
{
    uint64_t bytes = call->units * call->unit_size;
    uint32_t ranks = call->ranks;
    if (ranks == 2)
        return true;
    if (commutes)
        return call->units >= ranks && bytes >= (ranks == 3                    ? 256 * KIB
                                                 : ranks >= 128 && ranks < 256 ? 128 * KIB
                                                                               : 32 * KIB);
    if (ranks == 3)
        return bytes < 128 * KIB;
    if (ranks >= 8 && ranks < 16)
        return bytes < 1024 * KIB;
    return ranks < 128 || ranks >= 512 || (bytes >= 128 * KIB && bytes < 512 * KIB);
}
