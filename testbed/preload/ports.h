/* Preloaded into ovs-vswitchd, whose userspace datapath has a packet socket for each port, and
 * serves them all in one thread. Meters what they receive and send. */
#pragma once

/* Before a poll. A turn of the daemon's loop costs much the same for one packet as for ten, so
 * while packets keep coming, this lets some gather. */
void lb_ports_end_turn(void);
