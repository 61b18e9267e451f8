#include "common/log.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

void lb_log(const char *format, ...)
{
    char text[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    fprintf(stderr, "%s: %s\n", program_invocation_short_name, text);
}
