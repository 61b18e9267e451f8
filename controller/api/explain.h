/* Works out the paths that a message takes, and the reason for each hop. It follows the same
 * forwarding tables that the ranks get, so it cannot disagree with them. It does no I/O. */
#pragma once

#include "controller/awg/rings.h"
#include "controller/optical/forwarding.h"
#include "controller/optical/live_planning.h"

/* For the newest job that runs on both hosts, or else for one on all hosts:
 *   {"from", "to", "size", "plan",
 *    "ways": [{"share", "hops": [{"from", "to", "network", "reason", "links"}], "reply_links"}]}
 * Links are given by name, whether they are up or not. */
json_t *lb_explain(lb_forwarding *forwarding, const lb_live_planning *replanner,
                   const lb_rings *rings, lb_host_pair hosts, uint64_t size);
