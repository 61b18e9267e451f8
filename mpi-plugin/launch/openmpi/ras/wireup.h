/* Keeps the addresses of all daemons out of what mpirun sends them at the start. Each daemon would
 * store each address, at a cost that grows with the square of the hosts. Daemons that talk to
 * mpirun alone never use them. orte/ and prrte/ each implement this. */
#pragma once

/* Call it once, before the first job is launched. */
void lb_wireup_omit(void);
