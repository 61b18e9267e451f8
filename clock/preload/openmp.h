/* What locks.h does for the C library, for the OpenMP runtimes of GCC and LLVM: their locks, and
 * each way in which they hand work to the first thread that asks. */
#pragma once

/* Only a runtime that the program is linked with is wrapped, since all its users are bound to that
 * one. Python's packages each load their own, and a wrapper could not tell whose call it has. So
 * without such a runtime this hides the wrappers from the loader. */
void lb_openmp_prepare(void);
