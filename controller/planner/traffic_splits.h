/* Traffic splits: a set of circuits, and how each pair's large messages are divided among them
 * and the uplink. A share crosses exactly one circuit, from a relay on the sender's leaf, which
 * may be the sender, to a host on the destination's leaf. Inside a leaf, a share takes the circuit
 * between the pair itself. */
#pragma once

#include "topologies/model/schedule.h"

typedef struct {
    uint32_t from, to, relay;
    double share; /* of the large messages' bytes; what no share names takes the uplink */
} lb_share;

/* Starts as {0}. */
typedef struct {
    lb_host_pair *circuits;
    size_t circuit_count;
    lb_share *shares; /* sorted by their hosts */
    size_t share_count;
    bool shortest_paths;          /* Messages take those, and there are no shares. */
    lb_circuit_schedule schedule; /* in place of all of the above, if it has slices */
} lb_splits;

void lb_splits_add_circuit(lb_splits *splits, lb_host_pair circuit);
void lb_splits_add_share(lb_splits *splits, lb_share share);
void lb_splits_sort(lb_splits *splits);
void lb_splits_clear(lb_splits *splits);

/* A copy without the shares. */
lb_splits lb_splits_circuits_of(const lb_splits *splits);

static inline bool lb_same_hosts(lb_host_pair one, lb_host_pair other)
{
    return (one.a == other.a && one.b == other.b) || (one.a == other.b && one.b == other.a);
}

bool lb_splits_has(const lb_splits *splits, lb_host_pair circuit);

/* Two switches may have several circuits. */
size_t lb_splits_count(const lb_splits *splits, lb_host_pair circuit);

/* Returns the number of a pair's shares. */
size_t lb_splits_shares(const lb_splits *splits, uint32_t from, uint32_t to,
                        const lb_share **first);

/* One direction of a circuit. */
typedef struct {
    uint32_t leaves[2];
    uint32_t entry, exit;
    uint32_t circuit; /* its index */
    uint32_t port;    /* of the entry, counting that host's circuits in order */
} lb_crossing;

typedef struct {
    const lb_topology *topology;
    lb_crossing *all;
    size_t count;
} lb_crossings;

/* Release `all` with free(). */
lb_crossings lb_crossings_of(const lb_topology *topology, const lb_host_pair *circuits,
                             size_t count);

/* Returns the number of those from the one host's leaf to the other's. */
size_t lb_crossings_between(const lb_crossings *crossings, uint32_t from, uint32_t to,
                            const lb_crossing **first);

/* The circuit that a relay takes: that to the destination, or else its first to the destination's
 * leaf if that is another; or NULL. */
const lb_crossing *lb_crossing_from(const lb_crossings *crossings, uint32_t relay, uint32_t to);

/* The circuit that joins these very hosts, or NULL. */
const lb_crossing *lb_crossing_between(const lb_crossings *crossings, uint32_t from, uint32_t to);
