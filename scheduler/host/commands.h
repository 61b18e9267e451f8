/* Carries out the scheduler's commands: stops and resumes a job's ranks, signals them, answers
 * their calls, and probes them. A command for a job without ranks on this host is ignored. */
#pragma once

#include "scheduler/host/state.h"

void lb_host_daemon_execute(lb_host_daemon *daemon, const lb_gang_message *command);
