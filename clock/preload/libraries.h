/* The functions of common/abi/virtual_time.h, and what the wrappers of MPI's calls need besides. */
#pragma once

#include "clock/preload/self.h"
#include "common/abi/virtual_time.h"

extern const lb_virtual_time_table lb_virtual_time_functions;

void lb_enter_library(const char *name);
void lb_enter_mpi(lb_mpi_call call, lb_mpi_call_kind kind); /* The same, and it is timed. */
void lb_leave_library(void);
void lb_begin_work(void);
void lb_end_work(void);

/* Around MPI_Init, which `aligns` the ranks first, and MPI_Finalize. */
void lb_set_launching(bool launches, bool aligns);

/* Supplied by the part that knows MPI, for the table. */
void *lb_charged_reduction(void *function);
