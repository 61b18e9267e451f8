/* Captures what a function writes to a FILE, for comparing with the expected lines. */
#pragma once

#include <stdio.h>

/* described(lb_x_describe(x, out)) is the text. It is valid until that line runs again. */
#define described(call)                                                                            \
    ({                                                                                             \
        static char captured[4096];                                                                \
        captured[0] = '\0';                                                                        \
        FILE *out = fmemopen(captured, sizeof captured, "w");                                      \
        call;                                                                                      \
        fclose(out);                                                                               \
        (const char *)captured;                                                                    \
    })
