/* The few functions that MPI calls for every message, replaced by name. This only spares them the
 * way through a signal. Elsewhere they are the C library's, where threads can be cancelled. */
#pragma once

void lb_fast_wrappers_prepare(void);
