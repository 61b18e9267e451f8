/* Computation inside an MPI call is free on the clock, since most of it is polling. This module
 * charges the work that is real, under any BTL: the fixed overhead at both ends of each message,
 * copies within a host, and the built-in reductions. It does so by wrapping the functions in
 * Open MPI's tables. */
#pragma once

void lb_time_accounting_begin(void);
void lb_time_accounting_end(void);
