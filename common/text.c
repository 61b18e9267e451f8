#include "common/text.h"

#include <stdarg.h>
#include <stdio.h>

lb_text lb_sprintf(const char *format, ...)
{
    lb_text result;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(result.text, sizeof result.text, format, arguments);
    va_end(arguments);
    return result;
}
