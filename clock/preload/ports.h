/* TCP's ports, where a program leaves them to the system. Linux chooses them at random, and under
 * ECMP they decide a connection's path. So there the library chooses, from the topology's seed.
 *
 * Each rank of a host counts through its own share of the ports, so the order in which the ranks
 * start does not matter. Launchers keep real time, and so get their ports from the kernel. */
#pragma once

#include "clock/preload/self.h"

long lb_on_bind(const lb_call *call);
long lb_on_listen(const lb_call *call);
void lb_ports_before_connect(const lb_call *call);
