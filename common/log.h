/* Diagnostics. All go to standard error, one whole line at a time, and any thread may write them.
 *
 * lb_log is for users and always shows. The two levels below it are for finding faults, and show
 * only where LAMBDABED_LOG asks for them. That is a list such as "info,transport/relay=debug", in
 * which a part is the beginning of a source file's path and the last match counts. */
#pragma once

#include <stdatomic.h>

#include "common/clock.h"
#include "common/error.h"

#define LB_LOG_VARIABLE "LAMBDABED_LOG"

typedef enum {
    LB_LOG_UNDECIDED,
    LB_LOG_OFF,
    LB_LOG_INFO,  /* changes of state: a connection, a plan, a daemon's start */
    LB_LOG_DEBUG, /* single requests and frames */
} lb_log_level;

/* Writes "PROGRAM: text". */
void lb_log(const char *format, ...) LB_PRINTF(1, 2);

/* These write "PROGRAM: real SECONDS emulated SECONDS LEVEL PART: text". Where the level is off,
 * they cost one comparison and do not evaluate their arguments. */
#define lb_info(...) LB_LOG_AT(LB_LOG_INFO, __VA_ARGS__)
#define lb_debug(...) LB_LOG_AT(LB_LOG_DEBUG, __VA_ARGS__)

/* The level that a list gives to a source file. Fails for a list with an unknown level. */
bool lb_log_level_of(const char *list, const char *file, lb_log_level *level, lb_error *error);

/* For the timekeeper, which knows the emulated time without being on the clock. */
void lb_log_use_clock(const lb_time *emulated);

/* For the macros. */
bool lb_log_shows(_Atomic lb_log_level *cached, lb_log_level level, const char *file);
void lb_log_write(lb_log_level level, const char *file, const char *format, ...) LB_PRINTF(3, 4);

#define LB_LOG_AT(level, ...)                                                                      \
    ({                                                                                             \
        static _Atomic lb_log_level cached_level;                                                  \
        (void)(cached_level != LB_LOG_OFF && lb_log_shows(&cached_level, level, __FILE__) &&       \
               (lb_log_write(level, __FILE__, __VA_ARGS__), true));                                \
    })
