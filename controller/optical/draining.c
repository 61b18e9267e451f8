#include "controller/optical/draining.h"

#include <sys/param.h>

/* A NIC hands its link up to a millisecond of frames at a time. */
#define MIN_SILENCE (2 * LB_MILLISECOND)
#define MIN_PAUSE (10 * LB_MICROSECOND) /* between two looks at a circuit with packets on it */

bool lb_draining_is_needed(const lb_circuit_table *table, const lb_circuit *circuit)
{
    /* Ranks give a lease up only after its last message. */
    return lb_circuit_is_routed_over(table, circuit) && table->senders.remain &&
           (lb_circuits_are_switched(table->topology) || table->ranks_back_at ||
            table->senders.remain(table->senders.context, circuit));
}

/* Of the directed link from the circuit's end 0 or 1 to the optical switch. */
static const lb_link_counters *counters_at(const lb_circuit_table *table, const lb_circuit *circuit,
                                           size_t end)
{
    const lb_link *link =
        lb_topology_optical_link(table->topology, circuit->hosts[end], circuit->ports[end]);
    return &table->senders.counters[2 * (link - table->topology->links)];
}

static uint64_t bytes_sent(const lb_circuit_table *table, const lb_circuit *circuit)
{
    return counters_at(table, circuit, 0)->bytes + counters_at(table, circuit, 1)->bytes;
}

static lb_time frame_time(const lb_topology *topology)
{
    return (lb_time)(topology->mtu * lb_link_byte_time(&topology->optical.parameters));
}

/* No frame was sent in this time only if no frame or answer is on its way. */
static lb_time silence_of(const lb_topology *topology)
{
    const lb_link_parameters *link = &topology->optical.parameters;
    return MIN_SILENCE + 4 * (link->delay + link->jitter + frame_time(topology));
}

/* When to look again at a circuit that has packets on it; 0 if it has none. */
static lb_time busy_until(const lb_circuit_table *table, const lb_circuit *circuit, lb_time now)
{
    lb_time frame = frame_time(table->topology);
    lb_time until = 0;
    for (size_t end = 0; end < 2; end++) {
        const lb_link_counters *into = counters_at(table, circuit, end);
        if (into->trains > 0)
            until = MAX(until, MAX(into->last_arrival, now + MAX(4 * frame, MIN_PAUSE)));
    }
    return until;
}

/* A rank's frames may wait in the queue of any block, while this circuit is silent. */
static lb_time queues_empty_at(const lb_circuit_table *table, lb_time now)
{
    const lb_optical *optical = &table->topology->optical;
    for (size_t i = 0; i < 2 * optical->link_count; i++)
        now = MAX(now, table->senders.counters[2 * optical->first_link + i].last_arrival);
    return now;
}

/* The clock stands still until the switches have their new flows and the ranks their tables. So
 * nothing is decided at the instant at which the draining begins. */
static bool is_over_at_switches(const lb_circuit_table *table, lb_circuit *circuit, lb_time now)
{
    uint64_t bytes = bytes_sent(table, circuit);
    if (!circuit->drain.give_up_at || bytes != circuit->drain.bytes)
        circuit->drain.silent_at = queues_empty_at(table, now) + silence_of(table->topology);
    circuit->drain.bytes = bytes;
    if (!circuit->drain.give_up_at) {
        circuit->drain.give_up_at = now + LB_SWITCH_TIMEOUT;
        circuit->drain.look_at = now + LB_MICROSECOND;
    }
    if (now + LB_SWITCH_TIMEOUT == circuit->drain.give_up_at)
        return false;
    lb_time busy = busy_until(table, circuit, now);
    bool awaits_ranks =
        now < circuit->drain.silent_at && table->senders.remain(table->senders.context, circuit);
    circuit->drain.look_at = busy ? busy : circuit->drain.silent_at;
    return (!busy && !awaits_ranks) || now >= circuit->drain.give_up_at;
}

bool lb_draining_is_over(const lb_circuit_table *table, lb_circuit *circuit, lb_time now)
{
    if (lb_circuit_is_cut(table, circuit))
        return true;
    if (table->ranks_back_at) {
        circuit->drain.look_at = table->ranks_back_at;
        return false;
    }
    if (lb_circuits_are_switched(table->topology))
        return is_over_at_switches(table, circuit, now);
    if (!table->senders.remain(table->senders.context, circuit))
        return true;
    if (now < circuit->drain.look_at)
        return false;
    uint64_t bytes = bytes_sent(table, circuit);
    if (!circuit->drain.give_up_at)
        circuit->drain.give_up_at = now + LB_SWITCH_TIMEOUT;
    else if (bytes == circuit->drain.bytes || now >= circuit->drain.give_up_at)
        return true;
    circuit->drain.bytes = bytes;
    circuit->drain.look_at = now + silence_of(table->topology);
    return false;
}
