/* All of TCP that depends on time. It does no I/O.
 *
 * The hosts run Linux's own TCP, but the kernel's timers keep real time. So the hosts have them
 * turned off or set to minutes, and this module stands in for them in emulated time:
 *   - it offers a lost frame again once the sender has heard that a later one arrived, as RACK
 *     does, or after the probe and retransmission timeouts, and finally resets;
 *   - it delays a bare acknowledgement briefly, so that it can ride on a reply;
 *   - it narrows the advertised window to the congestion window, and to what the path can hold;
 *   - it measures the round trip and the delivery rate that TCP_INFO reports.
 * Sequence numbers, buffers, reassembly and flow control stay Linux's. */
#pragma once

#include "clock/keeper/nic.h"
#include "clock/page.h"

typedef struct lb_tcp lb_tcp;

typedef struct {
    void *context;
    /* Hands a packet straight back to the host that sends on `directed_link`. */
    void (*reset)(void *context, uint32_t directed_link, lb_packet *packet);
    /* The NIC by which the host of `last` would now send to the address. */
    lb_nic *(*route)(void *context, lb_nic *last, uint32_t address);
} lb_tcp_io;

lb_tcp *lb_tcp_new(lb_event_queue *event_queue, lb_tcp_io io);
void lb_tcp_free(lb_tcp *tcp);

/* Takes a TCP packet of the host's own. */
void lb_tcp_send(lb_tcp *tcp, lb_nic *nic, lb_packet *packet, lb_time now);

/* Call before a TCP packet is handed to its destination. It may change the packet. */
void lb_tcp_deliver(lb_tcp *tcp, lb_packet *packet, lb_path_cost cost, lb_time now);

/* Applies the query's user timeout, if it has one, and fills in the rest. */
void lb_tcp_answer(lb_tcp *tcp, lb_tcp_query *query);

/* In a class, the user whose connection it is; LB_NO_USER if there is no such connection. */
uid_t lb_tcp_user(lb_tcp *tcp, lb_tcp_ends ends);

/* The last of the timeouts for which lost frames wait, or 0. One that has grown beyond a second
 * does not count, since its path may be cut for good. */
lb_time lb_tcp_repairs_until(const lb_tcp *tcp);

/* Segments that a kernel sent again, which only one of its real timers can cause. */
uint64_t lb_tcp_real_timeouts(const lb_tcp *tcp);
