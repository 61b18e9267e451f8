/* Gathers the spools of a spread cluster into one (common/abi/spool.h). All activities are in the
 * lead's, and the chunks of a thread mean the same anywhere, so the workers' simply follow it. */
#pragma once

#include "testbed/cluster/cluster.h"

/* Replaces the lead's spool by the whole. It does nothing for a cluster on one machine. */
bool lb_spools_gather(const lb_cluster *cluster, int *spool, lb_error *error);
