/* What a job on the clock pays inside Open MPI, under any BTL: the fixed overhead at both ends of
 * each message, copies within a host, and the built-in reductions. */
#pragma once

void lb_time_accounting_begin(void);
void lb_time_accounting_end(void);
