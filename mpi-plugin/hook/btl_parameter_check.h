/* The BTL checks its parameters' names, but Open MPI does not load it for a job that selects
 * others. A mistake in the baseline's line would then pass, and be copied from there. */
#pragma once

/* In a cluster, ends such a job if it has a misspelt parameter of our BTL. */
void lb_btl_parameter_check(void);
