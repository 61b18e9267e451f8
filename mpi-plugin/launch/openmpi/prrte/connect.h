/* Keeps MPI_Comm_spawn, MPI_Comm_connect and MPI_Comm_accept from crashing a daemon.
 *
 * When jobs connect, the daemons gather their ranks' addresses. PRRTE 3.0.8 then frees an element
 * beyond the end of the array into which it has unpacked them. So it is given nothing to unpack,
 * and ranks ask for each address when they need it. */
#pragma once

/* Call it in each daemon. Further calls do nothing. */
void lb_connect_without_addresses(void);
