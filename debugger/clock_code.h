/* Where the clock library's code is in a rank. That library stands between a rank and MPI, the C
 * library and the kernel, and is hidden from stacks and breakpoints. It is known by its addresses,
 * since it may have been stripped of its names. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "debugger/mi.h"

typedef struct {
    uint64_t first, end;
} lb_clock_code;

lb_clock_code lb_clock_code_of(pid_t process);
bool lb_is_clock_code(lb_clock_code code, const lb_mi_location *location);
