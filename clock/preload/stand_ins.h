/* A library that calls the program's function back, and hands it no context, needs a wrapper for
 * each such function. So there is a fixed number of them, which are given out as functions come. */
#pragma once

#include <stdatomic.h>
#include <stddef.h>

#define LB_STAND_INS 64

/* X(high, low) for each, whose number is 8 * high + low. */
#define LB_EIGHT(X, n) X(n, 0) X(n, 1) X(n, 2) X(n, 3) X(n, 4) X(n, 5) X(n, 6) X(n, 7)
#define LB_EACH_STAND_IN(X)                                                                        \
    LB_EIGHT(X, 0)                                                                                 \
    LB_EIGHT(X, 1)                                                                                 \
    LB_EIGHT(X, 2) LB_EIGHT(X, 3) LB_EIGHT(X, 4) LB_EIGHT(X, 5) LB_EIGHT(X, 6) LB_EIGHT(X, 7)

/* The function's position in the table, or LB_STAND_INS if that is full. */
static inline size_t lb_stand_in_for(void *_Atomic *table, void *function)
{
    size_t position = 0;
    for (void *known = NULL; position < LB_STAND_INS; position++, known = NULL)
        if (table[position] == function ||
            atomic_compare_exchange_strong(&table[position], &known, function) || known == function)
            break;
    return position;
}
