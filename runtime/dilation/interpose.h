/* For the files that stand in for the C library's functions. */
#pragma once

#include <dlfcn.h>
#include <sys/time.h>
#include <time.h>

#include "common/clock.h"

#define LB_EXPORT __attribute__((visibility("default")))
/* The usual model may allocate at first use, which a signal handler must not. */
#define LB_THREAD_LOCAL __attribute__((tls_model("initial-exec"))) _Thread_local

/* The C library's own function of that name. */
#define REAL(name)                                                                                 \
    ({                                                                                             \
        static __typeof__(&(name)) found;                                                          \
        found ? found : (found = (__typeof__(&(name)))dlsym(RTLD_NEXT, #name));                    \
    })

/* clocks.c. Each gives its argument back where that is NULL or invalid, or nothing is dilated. */
const struct timespec *lb_real_duration(const struct timespec *duration, struct timespec *real);
const struct timespec *lb_real_deadline(clockid_t id, const struct timespec *deadline,
                                        struct timespec *real);

/* For calls that do not say which clock they mean: the one that is nearer to the deadline. */
clockid_t lb_clock_of(const struct timespec *deadline);
