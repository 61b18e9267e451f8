/* Lets time pass for a thread that spins on memory while its computation is free, as it is in
 * MPICH's launch, and names one whose spinning is charged. */
#pragma once

#include <ucontext.h>

/* Call at each checkpoint that interrupts the program's own code. */
void lb_follow_spin(ucontext_t *context);
