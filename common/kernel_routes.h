/* The routing table of a host's kernel, from outside the host. `routes` is a netlink socket, and
 * addresses are IPv4 in host byte order. On failure these set errno. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* `network` is a descriptor of the host's network namespace. -1 on failure. */
int lb_kernel_routes_open(int network);

/* The index of the interface with this name, and of the one that leads to an address; or 0. */
int lb_kernel_routes_interface(int routes, const char *name);
int lb_kernel_routes_find(int routes, uint32_t address);

/* Has the route to the address leave by that interface, and keeps all else about it. */
bool lb_kernel_routes_move(int routes, uint32_t address, int interface);
