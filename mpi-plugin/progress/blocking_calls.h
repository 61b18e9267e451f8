/* Detects whether a thread is in a blocking MPI call. Open MPI asks a BTL for progress in the
 * same way from MPI_Recv as from MPI_Test, and only the stack tells them apart. */
#pragma once

#include <stdbool.h>

/* Whether the function with this name, such as "MPI_Recv", is known to wait. */
bool lb_is_blocking_call(const char *name);

/* The name of the MPI function that this thread is in, if that is known to wait; or NULL. Takes a
 * few microseconds. */
const char *lb_blocking_caller(void);
