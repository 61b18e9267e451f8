/* Lets time pass for a thread that spins on memory while its computation is free, as it is in
 * MPICH's launch, and for one that loops over calls. Names one whose spinning is charged. */
#pragma once

#include <ucontext.h>

/* Call at each checkpoint that interrupts the program's own code. */
void lb_follow_spin(ucontext_t *context);

/* Call at each system call and call into MPI, for a loop of them while the clock stands still. */
void lb_note_call(void);
