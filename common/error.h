/* The one error convention: a function that can fail returns false or NULL and fills an lb_error.
 * The text names the thing, the cause and the cure. Whoever stops passing it up prints it, once. */
#pragma once

#include <stdbool.h>

typedef struct {
    char text[1024];
    bool bad_input; /* the user's input is at fault, not the machine or the product */
} lb_error;

#define LB_PRINTF(pattern, first) __attribute__((format(printf, pattern, first)))

/* The arguments may point into error->text, to put context around an earlier message. */
void lb_error_set(lb_error *error, bool bad_input, const char *format, ...) LB_PRINTF(3, 4);

/* Both fill the error and give false: `return lb_fail(error, "...")`. */
#define lb_fail(error, ...) (lb_error_set((error), false, __VA_ARGS__), lb_failed())
#define lb_bad_input(error, ...) (lb_error_set((error), true, __VA_ARGS__), lb_failed())

static inline bool lb_failed(void)
{
    return false;
}
