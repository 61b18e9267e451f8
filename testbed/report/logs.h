/* The records that jobs leave in a cluster, as far as the user may see them. A member of a class
 * gets their own jobs, and the owner everyone's. */
#pragma once

#include "common/abi/job_log.h"
#include "testbed/cluster/cluster.h"

/* As lb_job_log_read, but after a failure the list may still hold the jobs of other logs. */
bool lb_logs_read_jobs(const lb_cluster *cluster, const char *label, lb_job_list *jobs,
                       lb_error *error);

/* The text of the launch logs that may hold the label, or NULL. The caller frees it. */
char *lb_logs_read_launches(const lb_cluster *cluster, const char *label, lb_error *error);

/* Sets *schedule to what lb_history_read gives, or to NULL on a failure. */
bool lb_logs_read_schedule(const lb_cluster *cluster, lb_time since, json_t **schedule,
                           lb_error *error);
