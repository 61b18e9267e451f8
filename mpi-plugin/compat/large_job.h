/* Keeps the ranks of a large job small under Open MPI 4.1, if ob1 has no other network than our
 * BTL.
 *
 * Open MPI then adds a process of another host only at its first use, as it does under stock tcp.
 * If the job also has the table of common/abi/address_table.h, the barrier of MPI_Init collects no
 * data. Whatever ranks have published can still be asked for, and then comes from their daemons.
 * None of this changes an emulated time. */
#pragma once

#include "mpi-plugin/compat/compat.h"

/* Call it when the BTL starts. It does nothing unless mpirun has marked the job as large. */
bool lb_large_job_join(const void *address, size_t size, lb_error *error);

/* These two hold after the barrier. The table has the job's addresses by rank, and is NULL if they
 * are in the modex. The address of a rank that has not joined is all zeros. */
bool lb_large_job_adds_on_demand(void);
const void *lb_large_job_table(void);

/* Open MPI asks for the host of each process that it adds, and would wait for PMIx's thread.
 * `hosts` has the answer for each rank, every `stride` bytes. It is read until this is called with
 * NULL. */
void lb_large_job_name_hosts(const char *hosts, size_t stride);
