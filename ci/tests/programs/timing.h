/* What the programs that test the clock share. Each prints lines of a name and nanoseconds. */
#pragma once

#include <errno.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define MICROSECOND INT64_C(1000)
#define MILLISECOND INT64_C(1000000)
#define SECOND INT64_C(1000000000)

#define REQUIRE(condition) ((condition) ? (void)0 : give_up(__FILE__, __LINE__, #condition))

static inline _Noreturn void give_up(const char *file, int line, const char *condition)
{
    fprintf(stderr, "%s:%d: not true: %s (errno: %s)\n", file, line, condition, strerror(errno));
    exit(1);
}

static inline int64_t reading_of(clockid_t clock)
{
    struct timespec time;
    REQUIRE(clock_gettime(clock, &time) == 0);
    return time.tv_sec * SECOND + time.tv_nsec;
}

static inline int64_t now(void)
{
    return reading_of(CLOCK_MONOTONIC);
}

static inline struct timespec timespec_of(int64_t time)
{
    return (struct timespec){time / SECOND, time % SECOND};
}

static inline void sleep_for(int64_t time)
{
    struct timespec duration = timespec_of(time);
    REQUIRE(nanosleep(&duration, NULL) == 0);
}

/* Each step needs the one before it. */
static inline void compute(long steps)
{
    volatile double value = 1;
    for (long i = 0; i < steps; i++)
        value = value * 0.999 + 1;
}

/* By the thread's emulated CPU time, so that the amount does not depend on the machine. */
static inline void work_for(int64_t time)
{
    for (int64_t end = reading_of(CLOCK_THREAD_CPUTIME_ID) + time;
         reading_of(CLOCK_THREAD_CPUTIME_ID) < end;)
        compute(200);
}

static inline void show(const char *name, int64_t value)
{
    printf("%s %lld\n", name, (long long)value);
    fflush(stdout);
}

#define TIME(statement)                                                                            \
    do {                                                                                           \
        int64_t began_at = now();                                                                  \
        statement;                                                                                 \
        show(#statement, now() - began_at);                                                        \
    } while (0)
