/* Sees every message of a rank, for its profile, its trace and the report's traffic matrix. It
 * wraps Open MPI's point-to-point layer, ob1, and the functions that wait for requests. There it
 * also sees the messages inside collectives and one-sided calls, for any language and any BTL. */
#pragma once

void lb_pml_observer_begin(void);
void lb_pml_observer_end(void);
