/* A permit says whose a job is, and on which hosts it may have processes. The scheduler keeps one
 * as a file from the job's placement until it is killed. Init checks it before it starts a command
 * for a member of a class, and a host's daemon before it lets a rank join. Neither has to ask the
 * scheduler, whose answer would wait for the clock. */
#pragma once

#include "scheduler/protocol.h"

/* Writes or removes the job's permit in the scheduler's folder, as its record requires. */
void lb_permit_update(const char *folder, const lb_gang_job_record *job);

/* `host` is a name, or NULL for the head node, which every job may use. */
bool lb_permit_allows(const char *folder, uint32_t job, uid_t user, const char *host);
