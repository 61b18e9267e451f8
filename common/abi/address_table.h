/* The file through which the ranks of a large job tell each other their addresses. All hosts of one
 * machine can map the one copy, whereas Open MPI's modex would keep several on each host.
 *
 * mpirun makes it empty, for its user alone, and names it in this variable. Each rank writes its
 * address at its own index before the first barrier of MPI_Init, and reads the others' after it.
 *
 * Every large job has the variable, and no other job. In a cluster on several machines it is empty.
 * The addresses then go through the modex, as they do if no host can see the file's folder. */
#pragma once

#define LB_ADDRESS_TABLE_VARIABLE "LAMBDABED_ADDRESS_TABLE"
