/* The speed that a network interface states, as `ethtool` shows it. No path through it is faster.
 */
#pragma once

#include <stdint.h>

#include "common/clock.h"

/* What is known of the interface that was last asked about. Starts zeroed. */
typedef struct {
    int index;
    double byte_time;
    lb_time expires; /* since a link's speed can change */
} lb_interface_speed;

/* The interface by which a connection leaves. It starts with only its addresses. */
typedef struct {
    uint64_t addresses; /* from lb_socket_addresses */
    int index;
    lb_time expires; /* since a route can change */
} lb_way_out;

/* Nanoseconds a byte on that interface, or 0 if it states no speed. `fd` is the connection. */
double lb_interface_byte_time(lb_interface_speed *known, lb_way_out *way, int fd, lb_time now);
