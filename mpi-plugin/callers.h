/* Open MPI asks a BTL for progress in the same way from MPI_Recv as from MPI_Test.
 * Only the stack tells them apart. */
#pragma once

#include <stdbool.h>

/* Whether this thread is inside an MPI function that is known to wait. Takes a few microseconds. */
bool lb_caller_is_blocking(void);
