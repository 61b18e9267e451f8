/* Where a library's or a program's code is in a rank. Code that is to be hidden is known by its
 * addresses, since it may have been stripped of its names. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "debugger/mi.h"

typedef struct {
    uint64_t first, end;
} lb_code_range;

/* The clock library stands between a rank and MPI, the C library and the kernel, and is hidden from
 * stacks and breakpoints. */
lb_code_range lb_clock_code_of(pid_t process);

lb_code_range lb_code_around(pid_t process, const lb_mi_location *location);
bool lb_code_contains(lb_code_range code, const lb_mi_location *location);
