#include "common/log.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/abi/virtual_time.h"
#include "common/memory.h"

#define MAX_LINE 2048

static const char *const level_names[] = {
    [LB_LOG_OFF] = "off", [LB_LOG_INFO] = "info", [LB_LOG_DEBUG] = "debug"};

static const lb_time *own_clock;

void lb_log(const char *format, ...)
{
    char text[MAX_LINE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    fprintf(stderr, "%s: %s\n", program_invocation_short_name, text);
}

/* The compiler names every file by the same path to the top of the sources. */
static const char *from_top(const char *file)
{
    size_t prefix = strlen(__FILE__) - strlen("common/log.c");
    return strncmp(file, __FILE__, prefix) == 0 ? file + prefix : file;
}

static bool apply_entry(char *entry, const char *file, lb_log_level *level, lb_error *error)
{
    const char *part = strchr(entry, '=') ? strsep(&entry, "=") : "";
    for (lb_log_level each = LB_LOG_OFF; each <= LB_LOG_DEBUG; each++) {
        if (strcmp(entry, level_names[each]) != 0)
            continue;
        if (strncmp(file, part, strlen(part)) == 0)
            *level = each;
        return true;
    }
    return lb_bad_input(error,
                        LB_LOG_VARIABLE ": '%s' is not a level; write off, info or debug, "
                                        "as in info,transport/relay=debug",
                        entry);
}

bool lb_log_level_of(const char *list, const char *file, lb_log_level *level, lb_error *error)
{
    char *copy = lb_strdup(list ? list : "");
    char *rest = NULL;
    bool ok = true;
    *level = LB_LOG_OFF;
    for (char *entry = strtok_r(copy, ", ", &rest); entry && ok;
         entry = strtok_r(NULL, ", ", &rest))
        ok = apply_entry(entry, file, level, error);
    free(copy);
    return ok;
}

void lb_log_use_clock(const lb_time *emulated)
{
    own_clock = emulated;
}

/* The command has refused a bad list before any other program reads it. */
bool lb_log_shows(_Atomic lb_log_level *cached, lb_log_level level, const char *file)
{
    if (*cached == LB_LOG_UNDECIDED) {
        lb_log_level wanted = LB_LOG_OFF;
        lb_log_level_of(getenv(LB_LOG_VARIABLE), from_top(file), &wanted, &(lb_error){0});
        *cached = wanted >= level ? wanted : LB_LOG_OFF;
    }
    return *cached >= level;
}

void lb_log_write(lb_log_level level, const char *file, const char *format, ...)
{
    int cause = errno;
    const lb_virtual_time_table *clock = lb_virtual_time();
    clock->enter_library("the log");
    char text[MAX_LINE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    char emulated[32] = "-";
    if (own_clock || clock->is_on())
        snprintf(emulated, sizeof emulated, "%.9f",
                 (double)(own_clock ? *own_clock : lb_now()) / LB_SECOND);
    const char *part = from_top(file);
    lb_log("real %.6f emulated %s %s %.*s: %s", (double)clock->real_now() / LB_SECOND, emulated,
           level_names[level], (int)strcspn(part, "."), part, text);
    clock->leave_library();
    errno = cause;
}
