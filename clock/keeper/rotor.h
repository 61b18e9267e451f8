/* The hosts' optical NICs under a schedule, as in RotorNet. It does no I/O.
 *
 * The optical ports of a host share one queue for each destination. A port sends only during a
 * slice, only to the host that it meets in that slice, and starts no frame that would not finish.
 * The switch is asked about each burst by the slice's tag, and a burst that it sends anywhere else
 * is lost. A port with nothing to send has no event, so an idle rotor costs nothing.
 *
 * In a slice, a port sends first what it holds for others, then its own acknowledgements, and then
 * its connections' data in turn. Under two-hop forwarding it then offers the partner frames for
 * third hosts. The partner takes only as many as fit in one slice beside all else that it has for
 * that destination. So it never has to drop any, and passes all on within a cycle.
 *
 * The destination's NIC puts packets together, and hands over those of one connection in order. */
#pragma once

#include "clock/keeper/links.h"
#include "topologies/model/schedule.h"

typedef struct lb_rotor lb_rotor;

lb_rotor *lb_rotor_new(const lb_topology *topology, lb_event_queue *event_queue, lb_links *links,
                       lb_link_counters *counters);

/* Nothing may be under way. */
void lb_rotor_free(lb_rotor *rotor);

/* Begins a cycle of this schedule, with a set-up time that follows the frames now being sent. For
 * `now` LB_NEVER, it begins with the first packet. Frames for hosts that no longer meet are lost.
 */
void lb_rotor_start(lb_rotor *rotor, const lb_circuit_schedule *schedule, uint32_t bank,
                    lb_time now);

/* Until the next start, no more frames are handed to third hosts. */
void lb_rotor_forward_directly(lb_rotor *rotor);

/* Whether the schedule joins the host that sends on this link to the packet's destination. */
bool lb_rotor_carries(const lb_rotor *rotor, uint32_t directed_link, const lb_packet *packet);

typedef struct {
    uint32_t directed_link;
    const void *connection;       /* that tells it from others; NULL for a bare acknowledgement */
    uint64_t *queued_bytes;       /* counts the packet until its last frame has left; or NULL */
    lb_delivery_tracker *tracker; /* or NULL */
} lb_rotor_sender;

/* Takes a packet that it carries. */
void lb_rotor_send(lb_rotor *rotor, lb_rotor_sender sender, lb_packet *packet, lb_time now);
