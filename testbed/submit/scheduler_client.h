/* A cluster's gang scheduler, as a command sees it. */
#pragma once

#include "common/ipc/channel.h"
#include "scheduler/protocol.h"
#include "testbed/cluster/cluster.h"

lb_path lb_scheduler_socket(const lb_cluster *cluster);

/* Starts it if this is its first use. */
lb_channel *lb_scheduler_connect(const lb_cluster *cluster, lb_error *error);

/* One request, which it releases, on a connection of its own. The scheduler is on the cluster's
 * clock, so its answer may take any real time. */
json_t *lb_scheduler_call(const lb_cluster *cluster, json_t *request, lb_error *error);

bool lb_parse_job(const char *text, uint32_t *job, lb_error *error);

/* "h0-h3", "h5", or "" for a job that has no partition. */
lb_path lb_partition_name(const json_t *job);
