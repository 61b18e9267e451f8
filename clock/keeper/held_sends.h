/* Keeps what a thread has written ahead of the clock (clock/preload/early_sends.h) off the link
 * until the thread's own time. One host has one of these. It does no I/O. */
#pragma once

#include <sys/queue.h>

#include "clock/keeper/tcp.h"

typedef struct {
    lb_event event; /* the first packet is due */
    lb_event_queue *event_queue;
    lb_tcp *tcp;
    TAILQ_HEAD(, lb_held) held; /* by time, and then in order of sending */
} lb_held_sends;

void lb_held_sends_init(lb_held_sends *sends, lb_event_queue *event_queue, lb_tcp *tcp,
                        uint32_t host);

/* The time until which a host's notes hold a packet of its own, or 0. One for the present instant
 * does hold it, or the packet could overtake others. */
lb_time lb_held_until(const lb_early_send *notes, lb_packet *packet, lb_time now);

/* Hands a TCP packet of the host's own to lb_tcp_send: when it is due, or now if that is past. */
void lb_held_sends_pass(lb_held_sends *sends, lb_time due, lb_nic *nic, lb_packet *packet,
                        lb_time now);
