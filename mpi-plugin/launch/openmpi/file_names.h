/* Open MPI's files in a state folder. */
#pragma once

#define LB_OPENMPI_HOST_FILE "hostfile"
#define LB_OPENMPI_PARAMETER_FILE "openmpi.conf"
#define LB_OPENMPI_PRELOAD "launcher.so" /* from mpirun_preload.c */
