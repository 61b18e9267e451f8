/* Counts the packets between an mpirun on a host and its daemons on other hosts. They cross the
 * management network from host to host, as only stray payload does otherwise. */
#pragma once

/* Call once, just before the daemons are told to end. */
void lb_control_packets_keep(void);

/* Call once they have ended. It errs upwards, by a packet or two for each daemon. */
long long lb_control_packets_finish(void);
