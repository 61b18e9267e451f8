#include "common/memory.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/log.h"

static void *checked(void *memory)
{
    if (!memory) {
        lb_log("out of memory; use a smaller job or a machine with more");
        abort();
    }
    return memory;
}

void *lb_malloc(size_t size)
{
    return checked(malloc(size ? size : 1));
}

void *lb_calloc(size_t count, size_t size)
{
    return checked(calloc(count ? count : 1, size ? size : 1));
}

void *lb_realloc(void *old, size_t count, size_t size)
{
    return checked(reallocarray(old, count ? count : 1, size ? size : 1));
}

void *lb_grown(void *old, size_t count, size_t size)
{
    return count & (count - 1) ? old : lb_realloc(old, 2 * count + 1, size);
}

char *lb_strdup(const char *text)
{
    return checked(strdup(text));
}

char *lb_vformat(const char *format, va_list arguments)
{
    char *text = NULL;
    return checked(vasprintf(&text, format, arguments) < 0 ? NULL : text);
}

char *lb_format(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = lb_vformat(format, arguments);
    va_end(arguments);
    return text;
}
