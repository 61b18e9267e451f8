/* Keeps the sockets of a class's users apart, with two BPF programs on each interface of a node.
 *
 * The first stamps each SYN, SYN-ACK and UDP datagram that leaves with the user of its socket
 * (common/abi/user_stamp.h). The second finds the socket for which such a packet has arrived, and
 * refuses the packet unless that socket is the same user's. Only these packets can begin an
 * exchange, so the rest of TCP passes unread, as does ICMP. Other protocols, IP options, broadcasts
 * and multicasts could bypass the check, and are dropped. No packet changes its size or its time.
 *
 * nftables cannot do this, as it does not know the user of the socket that will receive a packet.
 */
#pragma once

#include <stdint.h>

#include "common/error.h"

/* `network` is a descriptor of the node's namespace, and `suffix` is the lower half of all of the
 * node's own addresses. The filters go when the namespace does. */
bool lb_socket_filter_attach(int network, uint16_t suffix, lb_error *error);
