#include "controller/optical/draining.h"

/* A NIC hands its link up to a millisecond of frames at a time. */
#define MIN_SILENCE (2 * LB_MILLISECOND)

bool lb_draining_is_needed(const lb_circuit_table *table, const lb_circuit *circuit)
{
    /* Ranks give a lease up only after its last message. */
    return lb_circuit_is_routed_over(table, circuit) && table->senders.remain &&
           table->senders.remain(table->senders.context, circuit);
}

static uint64_t bytes_sent(const lb_circuit_table *table, const lb_circuit *circuit)
{
    const lb_topology *topology = table->topology;
    uint64_t bytes = 0;
    for (size_t end = 0; end < 2; end++) {
        const lb_link *link =
            lb_topology_optical_link(topology, circuit->hosts[end], circuit->ports[end]);
        bytes += table->senders.counters[2 * (link - topology->links)].bytes;
    }
    return bytes;
}

/* No frame was sent in this time only if no frame or answer is on its way. */
static lb_time silence_of(const lb_topology *topology)
{
    const lb_link_parameters *link = &topology->optical.parameters;
    lb_time frame = (lb_time)(topology->mtu * lb_link_byte_time(link));
    return MIN_SILENCE + 4 * (link->delay + link->jitter + frame);
}

bool lb_draining_is_over(const lb_circuit_table *table, lb_circuit *circuit, lb_time now)
{
    if (lb_circuit_is_cut(table, circuit) ||
        !table->senders.remain(table->senders.context, circuit))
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
