/* Opens and configures a node's network devices from init, which enters the node's network
 * namespace just for that. `network` is a descriptor of the namespace. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "common/error.h"
#include "common/network_namespace.h"

bool lb_devices_set_up(int network, const char *name, bool up, lb_error *error);

/* Sets the speed that a TAP states to programs, which limits nothing. `rate` is in bits a second,
 * or 0 for unlimited. */
bool lb_devices_state_speed(int network, const char *name, uint64_t rate, lb_error *error);

/* A packet socket for all frames that arrive on an interface, or -1. */
int lb_devices_listen(int network, const char *name, lb_error *error);

/* The other end of a TAP that the driver has made, or -1. With `offloads`, the node leaves TCP's
 * segmentation and checksums to whoever reads it. */
int lb_devices_open_tap(int network, const char *name, bool offloads, lb_error *error);
