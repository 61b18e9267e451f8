/* The C library's own readings of the clock, as in aio_suspend and the resolver.
 *
 * They call no function that could be replaced by name, and make no system call. They go through
 * one pointer into the kernel's vDSO, which the loader keeps. */
#pragma once

#include <time.h>

/* As in the vDSO, it returns 0 or a negated errno. */
typedef int lb_clock_reader(clockid_t id, struct timespec *reading);

/* That pointer, or NULL if the kernel has no vDSO, and so all readings are system calls. */
lb_clock_reader **lb_vdso_find(void);

void lb_vdso_replace(lb_clock_reader *replacement);
