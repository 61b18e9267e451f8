/* What the kernel counts on a node's interfaces, and OpenFlow does not tell. */
#pragma once

#include <jansson.h>

#include "common/error.h"

/* Where else than in its queues a node may drop packets. */
typedef enum {
    LB_DROPS_OF_QUEUES,
    LB_DROPS_OF_SOCKETS, /* a switch with the userspace datapath */
    LB_DROPS_OF_MODULE,  /* one with the kernel's */
} lb_drops;

/* Reads the network namespace that the descriptor stands for:
 *   {INTERFACE: {"rx_bytes", "rx_packets", "rx_dropped", "tx_bytes", "tx_packets", "tx_dropped",
 *                "queue_drops", "socket_drops", "bucket_rate", "bucket_sent", "bucket_queued"}}
 * "queue_drops" are those of its shaper, whose rate is in bytes a second. "socket_drops" are
 * packets that arrived faster than a switch daemon read them. */
json_t *lb_interface_counters(int network, lb_drops drops, lb_error *error);

/* Packets that the whole machine has dropped because a core's input queue was full. */
long long lb_backlog_drops(void);
