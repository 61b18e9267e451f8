/* Finds the function that one of our wrappers stands before. */
#pragma once

#include "clock/preload/self.h"

/* A wrapper that knows nothing of a function's types passes on this many words. No wrapped function
 * has more arguments, or a floating-point one. */
#define LB_ANY_PARAMETERS                                                                          \
    long a, long b, long c, long d, long e, long f, long g, long h, long i, long j, long k,        \
        long l, long m
#define LB_ANY_ARGUMENTS a, b, c, d, e, f, g, h, i, j, k, l, m

/* `caller` is an address in the code that called the wrapper. It ends the process if there is no
 * such function, as the loader would have done. */
void *lb_next_function(const char *name, void *caller);

#define LB_NEXT(name)                                                                              \
    ({                                                                                             \
        static void *_Atomic found;                                                                \
        if (!found)                                                                                \
            found = lb_next_function(#name, __builtin_return_address(0));                          \
        (__typeof__(&name))found;                                                                  \
    })
