/* While jobs are profiled, this variable lists files, divided by colons. Each begins with
 * LB_PROFILE_HEADING, and every rank appends its rows at MPI_Finalize. */
#pragma once

#define LB_PROFILE_VARIABLE "LAMBDABED_PROFILE"

/* The number is the size from which messages tell phases apart. */
#define LB_PROFILE_THRESHOLD "# threshold "
#define LB_PROFILE_HEADING LB_PROFILE_THRESHOLD "%llu\nsrc,dst,size,count,phase\n"
