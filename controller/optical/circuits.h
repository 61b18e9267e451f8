/* The circuit table: who holds which optical port, and how far each circuit has come. It does no
 * I/O and is handed the time.
 *
 * It keeps these invariants. No port has two holders, and the circuits that hold ports fit the
 * budget and the wavelengths. A circuit's flows enter the optical switch's program only once its
 * set-up time has passed. Each change to that program has a new revision, and a circuit is up, or
 * gone, only once the switch has confirmed that revision or a later one. A circuit in use drains
 * before its flows go, and the set-up of one that takes its ports or its place in the budget begins
 * after that.
 *
 * A new circuit preempts those of lower priority. In falling order, the priorities are those of
 * fixed circuits, leases that are needed now, those needed next, planned circuits, and idle leases.
 */
#pragma once

#include "controller/openflow/reconcile.h"
#include "controller/planner/traffic_splits.h"
#include "topologies/model/attachment.h"
#include "topologies/model/counters.h"

/* How long a request waits for a switch before it fails. */
#define LB_SWITCH_TIMEOUT (10 * LB_SECOND)

typedef enum {
    LB_CIRCUIT_SETTING_UP,
    LB_CIRCUIT_UP,
    LB_CIRCUIT_TEARING_DOWN,
} lb_circuit_state;

typedef enum {
    LB_ORIGIN_STANDING,
    LB_ORIGIN_USER,
    /* These two can be preempted, and hold nothing while they are torn down. */
    LB_ORIGIN_PLANNED,
    LB_ORIGIN_LEASED,
} lb_circuit_origin;

/* How badly the ranks that lease a circuit need it; see leases.h. */
typedef enum {
    LB_CLAIM_NONE,
    LB_CLAIM_NEXT,
    LB_CLAIM_NOW,
} lb_circuit_claim;

typedef struct {
    uint32_t hosts[2]; /* or switches, where circuits attach to those */
    uint32_t ports[2];
    lb_circuit_state state;
    lb_circuit_origin origin;
    lb_circuit_claim claim;

    /* The table fills in the rest. */
    uint64_t id;
    lb_time set_up_at; /* LB_NEVER while it waits for another to drain */
    bool is_replaced;  /* It is torn down for good, although it was fixed. */
    bool lit;          /* its set-up time has passed */
    bool was_up;       /* before it began to be torn down */
    bool requested;    /* someone waits for it to come up, so it may fail */
    uint64_t revision; /* of the program that brings it to its next state */
    lb_time deadline;  /* for that */
    struct {
        bool is_on; /* It is being torn down, but still has its flows; see draining.h. */
        lb_time look_at, give_up_at, silent_at;
        uint64_t bytes; /* that had been sent into it at the last look */
    } drain;
} lb_circuit;

/* Those who send over circuits. With all zeros, no circuit drains. */
typedef struct {
    bool (*remain)(void *context, const lb_circuit *circuit); /* any that has not left it */
    void *context;
    const lb_link_counters *counters;
} lb_circuit_senders;

/* Anyone may read it. */
typedef struct {
    const lb_topology *topology;
    uint32_t budget;
    lb_circuit *circuits; /* the oldest first */
    size_t count;
    uint64_t revision; /* of the optical switch's program */
    uint64_t last_id;
    lb_circuit_senders senders;
    lb_time ranks_back_at; /* After a restart, unknown ranks may send until then; 0 later. */
    bool (*failed)[LB_MAX_SWITCH_OPTICAL_PORTS]; /* by node: the ports that are down */
    bool *reserved;    /* By node. A rank there wants leases, so no planned circuit is begun. */
    bool is_scheduled; /* A schedule has all ports, so no circuit is begun; see scheduling.h. */
} lb_circuit_table;

typedef enum {
    LB_CIRCUIT_CAME_UP,
    LB_CIRCUIT_WENT_DOWN,
    LB_CIRCUIT_NOT_ADDED,   /* it has left the table */
    LB_CIRCUIT_NOT_DELETED, /* it is as it was before */
} lb_circuit_outcome_kind;

typedef struct {
    lb_circuit_outcome_kind kind;
    lb_circuit circuit;
    lb_error error; /* of the two failures */
} lb_circuit_outcome;

static inline lb_host_pair lb_circuit_hosts(const lb_circuit *circuit)
{
    return (lb_host_pair){circuit->hosts[0], circuit->hosts[1]};
}

/* Whether it is the user's or a standing one, which nothing preempts. */
static inline bool lb_circuit_is_fixed(const lb_circuit *circuit)
{
    return (circuit->origin == LB_ORIGIN_STANDING || circuit->origin == LB_ORIGIN_USER) &&
           !circuit->is_replaced;
}

/* Whether one of its ports has failed. */
bool lb_circuit_is_cut(const lb_circuit_table *table, const lb_circuit *circuit);

/* Whether it works, and serves more than the two ranks of a lease. */
bool lb_circuit_is_routed_over(const lb_circuit_table *table, const lb_circuit *circuit);

/* The IPv4 address of its end 0 or 1; 0 at a switch. */
uint32_t lb_circuit_address(const lb_topology *topology, const lb_circuit *circuit, size_t end);

/* Counts the ports that work, and that are free or held by a circuit that is not fixed. */
uint32_t lb_circuits_plannable_ports(const lb_circuit_table *table, uint32_t host);

/* Whether the user's and the standing circuits leave a wavelength for this one. */
bool lb_circuits_have_plannable_wavelength(const lb_circuit_table *table, lb_host_pair pair);

/* The part of the budget that the user's and the standing circuits leave. */
uint32_t lb_circuits_plannable_budget(const lb_circuit_table *table);

void lb_circuits_init(lb_circuit_table *table, const lb_topology *topology, uint32_t budget);
void lb_circuits_clear(lb_circuit_table *table);

/* Both begin a change and return the circuit's id, or 0 with an error. Adding takes the lowest
 * free ports, and a standing circuit waits for the switch for ever. Deleting takes the newest. */
uint64_t lb_circuits_add(lb_circuit_table *table, lb_host_pair pair, lb_circuit_origin origin,
                         lb_time now, lb_error *error);
uint64_t lb_circuits_delete(lb_circuit_table *table, lb_host_pair pair, lb_time now,
                            lb_error *error);

/* Begins to make these the fixed circuits. Those that are there already stay as they are. If any
 * is blocked, nothing changes. */
bool lb_circuits_replace(lb_circuit_table *table, const lb_host_pair *pairs, size_t count,
                         lb_time now, lb_error *error);

/* A copy that owns its circuits. */
lb_circuit_table lb_circuits_copy(const lb_circuit_table *table);

/* Begins a leased circuit, unless it is blocked. */
bool lb_circuits_lease(lb_circuit_table *table, lb_host_pair pair, lb_circuit_claim claim,
                       lb_time now);

/* Begins to tear down a circuit that is not fixed. */
void lb_circuits_release(lb_circuit_table *table, lb_circuit *circuit);

/* Begins to tear down the planned circuits that are cut, or neither wanted nor claimed, and to set
 * up those that are wanted and not blocked. Returns whether it has begun anything. */
bool lb_circuits_apply_plan(lb_circuit_table *table, const lb_splits *wanted, lb_time now);

/* Takes back the change that was last begun for a circuit. */
void lb_circuits_undo(lb_circuit_table *table, uint64_t id);

/* Takes in a circuit of an earlier controller. A change that was under way is carried through. */
bool lb_circuits_restore(lb_circuit_table *table, const lb_circuit *saved, lb_time now,
                         lb_error *error);

/* Moves circuits on, up to the next outcome; false if there is none. Call it until then after any
 * change, after progress of the optical switch, and at the deadline. */
bool lb_circuits_next(lb_circuit_table *table, const lb_progress *progress, lb_time now,
                      lb_circuit_outcome *outcome);
lb_time lb_circuits_deadline(const lb_circuit_table *table);

/* The optical switch's program at the table's revision. The caller owns it. */
lb_flow_set lb_circuits_program(const lb_circuit_table *table);
