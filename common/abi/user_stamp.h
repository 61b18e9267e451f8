/* In a class, a frame that opens a TCP connection or begins a UDP datagram names the user whose
 * socket sent it. This stamp takes the place of its Ethernet source: the prefix, and then the
 * user's id in network byte order, or LB_NO_USER if the kernel sent it without a socket.
 *
 * The nodes' kernels write and check stamps (testbed/init/socket_filter.h). Switches may rewrite
 * that address, so the timekeeper carries the stamp beside the frame. */
#pragma once

#define LB_STAMP_PREFIX 0x0600 /* of a local address that no NIC has */

enum { /* offsets in a frame */
    LB_STAMP_AT = 6,
    LB_STAMP_USER_AT = 8,
};
