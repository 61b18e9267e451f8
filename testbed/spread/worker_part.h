/* A worker's part of a spread cluster, from its start until the lead lets go of it (orders.h). */
#pragma once

#include "testbed/spread/orders.h"
#include "testbed/spread/peer.h"

/* It takes over the machines of the orders. */
bool lb_worker_part_run(lb_worker_orders *orders, const lb_secret *secret, lb_error *error);
