/* What the kernel counts on a node's interfaces, and OpenFlow does not tell. */
#pragma once

#include <jansson.h>

#include "common/error.h"

/* Reads the network namespace that the descriptor stands for:
 *   {INTERFACE: {"rx_bytes", "rx_packets", "rx_dropped", "tx_bytes", "tx_packets", "tx_dropped",
 *                "queue_drops", "socket_drops", "bucket_rate", "bucket_sent", "bucket_queued"}}
 * "queue_drops" are those of its shaper, whose rate is in bytes a second. "socket_drops" are
 * packets that arrived faster than a switch daemon read them, and are only looked for in a switch.
 */
json_t *lb_interface_counters(int network, bool is_switch, lb_error *error);
