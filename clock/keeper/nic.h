/* A host's NIC with its queue discipline. It does no I/O.
 *
 * A TAP gives no back-pressure, so whole TCP windows land here, and the NIC does what Linux's fair
 * queueing would. It serves its connections in turn, a packet or a millisecond of one at a time.
 * Bare acknowledgements go first, as on a real host they would wait behind little. All that is not
 * the host's own TCP shares one more queue, which overflows at the link's `queue`.
 *
 * Like a NIC with traffic classes, it serves a higher IP precedence first. Each lower one still
 * gets a turn once it has been passed over for eight times that turn's length. A queue has
 * the precedence of its first packet, so the packets of one connection stay in order. */
#pragma once

#include <sys/queue.h>

#include "clock/keeper/links.h"
#include "clock/keeper/rotor.h"

#define LB_NIC_PRECEDENCES 8

typedef struct lb_nic_queue {
    STAILQ_HEAD(, lb_queued) packets;
    STAILQ_ENTRY(lb_nic_queue) next; /* in one of the NIC's rounds, while it has packets */
    uint64_t bytes;
} lb_nic_queue;

typedef struct {
    lb_event event; /* the link is free for more */
    lb_event_queue *event_queue;
    lb_links *links;
    lb_link_counters *counters;
    lb_rotor *rotor; /* of an optical port, which takes what the schedule carries; or NULL */
    uint32_t directed_link;
    uint32_t connections; /* that it has begun, which numbers them */
    lb_nic_queue acknowledgements, shared;
    STAILQ_HEAD(, lb_nic_queue) rounds[LB_NIC_PRECEDENCES];
    lb_time passed_over[LB_NIC_PRECEDENCES]; /* for higher rounds, since each one's last turn */
    unsigned waiting;                        /* a bit for each round that has a queue */
} lb_nic;

void lb_nic_init(lb_nic *nic, lb_event_queue *event_queue, lb_links *links, uint32_t directed_link,
                 lb_link_counters *counters);
void lb_nic_queue_init(lb_nic_queue *queue);

bool lb_nic_is_idle(const lb_nic *nic, lb_time now);

/* How long so many bytes take on its link. */
lb_time lb_nic_time_of(const lb_nic *nic, uint32_t size);

/* `queue` is a connection's, or one of the NIC's own two. `tracker` may be NULL. */
void lb_nic_send(lb_nic *nic, lb_nic_queue *queue, lb_packet *packet, lb_path_cost so_far,
                 lb_delivery_tracker *tracker, lb_time now);
