/* One task of `run --on slurm` (orders.h). It reports to the command, and watches over a child that
 * runs this machine's part of the cluster. It ends only when all of that has gone. */
#pragma once

#include "testbed/spread/lead_part.h"

/* Does what `run` does, for the lead. */
typedef bool lb_lead_runner(lb_lead_part *lead, int *status, lb_error *error);

/* `port` is the command's. It fails only if it cannot report there, and then ends the others too.
 */
bool lb_spread_task_run(uint16_t port, lb_lead_runner *run, lb_error *error);
