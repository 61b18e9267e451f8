/* Preloaded, it makes the machine n2 report four times the CPU time that it has used. The hosts of
 * a cluster have other names, so it misleads only the measurement of that machine's speed.
 * With SLOW_READINGS, that lasts only for so many readings of the clock. */
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <time.h>

int clock_gettime(clockid_t id, struct timespec *time) // NOLINT(readability-inconsistent-*)
{
    int (*real)(clockid_t, struct timespec *) = dlsym(RTLD_NEXT, "clock_gettime");
    int result = real(id, time);
    static long readings;
    const char *limit = getenv("SLOW_READINGS");
    struct utsname names;
    if (id == CLOCK_THREAD_CPUTIME_ID && uname(&names) == 0 && strcmp(names.nodename, "n2") == 0 &&
        (!limit || readings++ < strtol(limit, NULL, 10))) {
        time->tv_sec = 4 * time->tv_sec + 4 * time->tv_nsec / 1000000000;
        time->tv_nsec = 4 * time->tv_nsec % 1000000000;
    }
    return result;
}
