#include "common/error.h"

#include <stdarg.h>
#include <stdio.h>

void lb_error_set(lb_error *error, bool bad_input, const char *format, ...)
{
    lb_error fresh = {.bad_input = bad_input};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(fresh.text, sizeof fresh.text, format, arguments);
    va_end(arguments);
    *error = fresh;
}
