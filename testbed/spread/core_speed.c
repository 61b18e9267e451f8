#include "testbed/spread/core_speed.h"

#include <stdlib.h>

#include "common/memory.h"

#define TIMINGS 41
#define TOLERANCE 1.05
#define SIDE 128          /* of a grid that stays in the cache */
#define STREAM (1U << 20) /* numbers that do not */

static lb_time cpu_time(void)
{
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return lb_time_of(&time);
}

static void work(double *numbers)
{
    for (int sweep = 0; sweep < 40; sweep++)
        for (size_t i = SIDE; i < (size_t)SIDE * (SIDE - 1); i++)
            numbers[i] =
                (numbers[i - 1] + numbers[i + 1] + numbers[i - SIDE] + numbers[i + SIDE]) / 4;
    uint64_t state = 1;
    double sum = 0;
    for (int step = 0; step < 400000; step++) {
        state = state * 6364136223846793005U + 1;
        sum += numbers[(state >> 40) % ((size_t)SIDE * SIDE)];
    }
    for (size_t i = 0; i < STREAM; i++)
        numbers[i] = numbers[i] / 2 + 1;
    *(volatile double *)numbers = sum / 400000;
}

static int compare_times(const void *a, const void *b)
{
    return (*(const lb_time *)a > *(const lb_time *)b) -
           (*(const lb_time *)a < *(const lb_time *)b);
}

lb_core_timing lb_core_time(void)
{
    double *numbers = lb_calloc(STREAM, sizeof *numbers);
    lb_time times[TIMINGS];
    work(numbers); /* The first pass makes the pages. */
    for (size_t i = 0; i < TIMINGS; i++) {
        lb_time began = cpu_time();
        work(numbers);
        times[i] = cpu_time() - began;
    }
    free(numbers);
    qsort(times, TIMINGS, sizeof *times, compare_times);
    return (lb_core_timing){times[0], times[3 * TIMINGS / 4]};
}

double lb_core_speed(lb_core_timing own, lb_core_timing lead)
{
    double ratio = (double)lead.fastest / (double)own.fastest;
    bool overlap = own.fastest <= lead.upper_quartile && lead.fastest <= own.upper_quartile;
    return overlap || (ratio < TOLERANCE && ratio > 1 / TOLERANCE) ? 1 : ratio;
}
