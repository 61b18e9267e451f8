/* The BTL checks its parameters' names, but Open MPI does not load it for a job that selects
 * other BTLs. A misspelt name in a baseline's command line would then pass, and be copied from
 * there. So the hook makes the same check for such jobs. */
#pragma once

/* In a cluster, ends such a job if it has a misspelt parameter of our BTL. */
void lb_btl_parameter_check(void);
