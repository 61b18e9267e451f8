/* Finds the function that one of our wrappers stands before. */
#pragma once

#include "clock/preload/self.h"
#include "common/abi/any_arguments.h"

/* `caller` is an address in the code that called the wrapper. It ends the process if there is no
 * such function, as the loader would have done. */
void *lb_next_function(const char *name, void *caller);

#define LB_NEXT(name)                                                                              \
    ({                                                                                             \
        static void *_Atomic found;                                                                \
        if (!found)                                                                                \
            found = lb_next_function(#name, __builtin_return_address(0));                          \
        (__typeof__(&(name)))found;                                                                \
    })
