/* Attaches GDB to the ranks, and detaches it.
 *
 * One GDB has all ranks as long as they are only looked at: it reads each file's symbols once,
 * which is most of the cost of attaching. To be run, each rank gets its own, because GDB 13 with
 * several inferiors misreads conditions, and loses threads when one calls vfork. */
#pragma once

#include "debugger/state.h"

/* Attaches one GDB to all ranks. */
bool lb_debugger_attach(lb_debugger *session, lb_error *error);

/* Gives each rank its own GDB, unless it has one. */
bool lb_debugger_split(lb_debugger *session, lb_error *error);

/* The ranks are left stopped, for the scheduler to resume in their next time slice. */
void lb_debugger_detach(lb_debugger *session);
