/* The speed that a network interface states, as `ethtool` shows it. No path through it is faster.
 */
#pragma once

#include <net/if.h>
#include <stdint.h>

#include "common/clock.h"

/* What is known of the interface that was last asked about. Starts zeroed. */
typedef struct {
    uint32_t address;
    char name[IF_NAMESIZE];
    double byte_time;
    lb_time expires; /* since a link's speed can change */
} lb_interface_speed;

/* Nanoseconds a byte on the interface of a connected socket, or 0 if that states no speed.
 * `addresses` are the socket's, from lb_socket_addresses. */
double lb_interface_byte_time(lb_interface_speed *known, int fd, uint64_t addresses, lb_time now);
