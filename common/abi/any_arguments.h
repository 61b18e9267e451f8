/* For wrappers of functions in other libraries. */
#pragma once

/* A wrapper that knows nothing of a function's types passes on this many words. No wrapped function
 * has more arguments, or a floating-point one. */
#define LB_ANY_PARAMETERS                                                                          \
    long a, long b, long c, long d, long e, long f, long g, long h, long i, long j, long k,        \
        long l, long m
#define LB_ANY_ARGUMENTS a, b, c, d, e, f, g, h, i, j, k, l, m
