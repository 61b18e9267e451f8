/* Background traffic: full UDP datagrams at even intervals, from the discard port of one host to
 * that of another. They cross NICs, links and switches like any others. But no program sends or
 * receives them, so they take no turns and none of a host's cores. It does no I/O. */
#pragma once

#include "clock/control.h"
#include "clock/keeper/event_queue.h"
#include "clock/keeper/packet.h"

typedef void lb_background_sender(void *context, uint32_t host, lb_packet *datagram, lb_time now);

/* The stream frees itself at its end. `number` orders streams that send at one instant. */
void lb_background_start(lb_event_queue *event_queue, lb_keeper_traffic traffic, uint32_t mtu,
                         uint32_t number, lb_background_sender *send, void *context, lb_time now);

bool lb_is_background(const lb_packet *packet);
