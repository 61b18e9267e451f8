/* The file in which ranks collect a traffic profile. While jobs are profiled, the variable lists
 * such files, divided by colons. Each begins with LB_PROFILE_HEADING. Every rank appends a line
 * LB_PROFILE_BEGAN at MPI_Init, and at MPI_Finalize its rows and a line LB_PROFILE_ENDED. From
 * those two lines the reader can tell which ranks a profile lacks. */
#pragma once

#define LB_PROFILE_VARIABLE "LAMBDABED_PROFILE"

/* The number is a size in bytes. Only messages at least that large can begin a new phase. */
#define LB_PROFILE_THRESHOLD "# threshold "
#define LB_PROFILE_HEADING LB_PROFILE_THRESHOLD "%llu\nsrc,dst,size,count,phase\n"

#define LB_PROFILE_BEGAN "# began among " /* and the number of its job's ranks */
#define LB_PROFILE_ENDED "# ended as "    /* and its rank */
