/* While jobs are profiled, this variable lists files, divided by colons. Each begins with
 * LB_PROFILE_HEADING. Every rank appends a line LB_PROFILE_BEGAN at MPI_Init, and at MPI_Finalize
 * its rows and a line LB_PROFILE_ENDED. Those two lines tell which ranks a profile lacks. */
#pragma once

#define LB_PROFILE_VARIABLE "LAMBDABED_PROFILE"

/* The number is the size from which messages tell phases apart. */
#define LB_PROFILE_THRESHOLD "# threshold "
#define LB_PROFILE_HEADING LB_PROFILE_THRESHOLD "%llu\nsrc,dst,size,count,phase\n"

#define LB_PROFILE_BEGAN "# began among " /* and the number of its job's ranks */
#define LB_PROFILE_ENDED "# ended as "    /* and its rank */
