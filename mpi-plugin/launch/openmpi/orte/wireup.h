/* Keeps the addresses of all daemons out of the message that launches a job. Each daemon would
 * store each address, at a cost that grows with the square of the hosts. Daemons that talk to
 * mpirun alone never use them. */
#pragma once

/* Call it once, before the first job is launched. */
void lb_wireup_omit(void);
