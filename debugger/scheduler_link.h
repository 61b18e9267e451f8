/* The debugger's connection to the gang scheduler, which says when the job has a time slice and
 * when its running ranks are idle. */
#pragma once

#include "debugger/state.h"

/* A broken connection is noticed when it is read. */
void lb_debugger_tell(lb_debugger *session, const lb_gang_message *message);

/* Takes the messages that have arrived. Fails if the scheduler has gone. */
bool lb_debugger_read_scheduler(lb_debugger *session, lb_error *error);

/* Waits until the scheduler has handled all that it has been told, or until the deadline. Whatever
 * it has sent before is discarded. */
bool lb_debugger_sync(lb_debugger *session, lb_time deadline, lb_error *error);
