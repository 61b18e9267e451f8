/* How a command reaches a cluster's gang scheduler. */
#pragma once

#include "common/files.h"
#include "common/text.h"
#include "scheduler/protocol.h"
#include "testbed/cluster/cluster.h"

lb_path lb_scheduler_socket(const lb_cluster *cluster);

/* Has init start the scheduler and its daemons if this is their first use. */
lb_channel *lb_scheduler_connect(const lb_cluster *cluster, lb_error *error);

/* Makes one request on a connection of its own, and fails unless the reply has the expected op.
 * After a success the reply has to be cleared. */
bool lb_scheduler_call(const lb_cluster *cluster, const lb_gang_message *request,
                       lb_gang_op expected, lb_gang_message *reply, lb_error *error);

bool lb_parse_job(const char *text, uint32_t *job, lb_error *error);

/* "h0-h3", "h5", or "" for no hosts. */
lb_text lb_host_range_name(char *const *hosts, size_t count);
