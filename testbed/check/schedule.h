/* The optical switch under a schedule: it runs the file's, a datagram reaches just the hosts that
 * its sender meets and does so within a cycle, and a pair gets the rate of its slices. */
#pragma once

#include "testbed/check/probes.h"
#include "testbed/check/suite.h"

/* Returns false if no schedule runs, and the switch's circuits are to be checked. */
bool lb_check_schedule(lb_probes *probes, lb_suite *suite);
