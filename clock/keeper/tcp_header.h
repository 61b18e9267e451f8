/* Reads and rewrites the header of a packet that is known to be TCP. */
#pragma once

#include "clock/keeper/packet.h"
#include "clock/page.h"

static inline uint8_t *lb_tcp_header(lb_packet *packet)
{
    return packet->bytes + packet->tcp;
}

/* As its sender sees them. */
lb_tcp_ends lb_tcp_ends_of(lb_packet *packet);

static inline lb_tcp_ends lb_tcp_reversed(lb_tcp_ends ends)
{
    return (lb_tcp_ends){ends.remote, ends.local, ends.remote_port, ends.local_port};
}

/* Returns the option's value, or NULL. `length` includes the two bytes before the value. */
uint8_t *lb_tcp_option(lb_packet *packet, uint8_t kind, size_t length);

/* Returns how many bytes the selective acknowledgements covered. */
uint32_t lb_tcp_remove_sack(lb_packet *packet);

/* Makes it look as if the peer had sent it. */
void lb_tcp_turn_around(lb_packet *packet);
