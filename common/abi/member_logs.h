/* In a class, each member has a job log and a launch log of their own, which other members cannot
 * read. Init mounts them over the cluster's logs for that member's commands, so ranks need not
 * know. Readers outside find them in members/UID, beside the cluster's logs. */
#pragma once

#include <sys/types.h>

#include "common/abi/job_log.h"
#include "common/files.h"

#define LB_STATE_MEMBERS "members"

/* `log` is the path of one of the cluster's own logs. */
lb_path lb_member_log(const char *log, uid_t member);

/* The paths of all members' logs of that kind; none unless the cluster is a class's. */
lb_strv lb_member_logs(const char *log);

/* Adds all members' jobs to those of the cluster's job log, and counts `began` from the first of
 * them all. A log that cannot be read is skipped, so that no member can hide the others' jobs. The
 * result is then false. */
bool lb_member_logs_add_jobs(const char *log, lb_job_list *jobs, lb_error *error);
