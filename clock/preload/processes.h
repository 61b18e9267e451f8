/* The beginnings and ends of threads and processes. A parent claims its child's slot during its own
 * turn, so the clock cannot move on while the child starts. */
#pragma once

#include "clock/preload/self.h"

/* The variables that put a program on the clock, which every exec passes on. */
void lb_processes_prepare(const char *socket_variable, const char *library);

long lb_on_clone(const lb_call *call);
long lb_on_exec(const lb_call *call);
long lb_on_exit(const lb_call *call);
long lb_on_wait(const lb_call *call);
long lb_on_affinity(const lb_call *call);

/* All that the child of a vfork does before its exec. */
long lb_on_call_after_vfork(const lb_call *call);
