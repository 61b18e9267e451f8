#include "clock/preload/meter.h"

#include <sys/param.h>

#include "clock/preload/vdso.h"

/* Reading a thread's CPU time is a system call. Within so short a time the thread cannot have been
 * off its processor for long, so real time stands in for it. */
#define SHORT_STRETCH (5 * LB_MICROSECOND)

static lb_clock_reader *read_clock;
static lb_time reading_cost;

static LB_THREAD_LOCAL struct {
    bool runs;
    lb_real_time real, known_real; /* at the start, and at the last true reading of CPU time */
    lb_time cpu, known_cpu;
} meter;

int lb_real_clock(clockid_t id, struct timespec *reading)
{
    return read_clock(id, reading);
}

lb_real_time lb_real_now(void)
{
    struct timespec now;
    read_clock(CLOCK_MONOTONIC, &now);
    return (lb_real_time){now.tv_sec * LB_SECOND + now.tv_nsec};
}

lb_time lb_real_cpu_time(void)
{
    struct timespec used;
    lb_syscall(SYS_clock_gettime, CLOCK_THREAD_CPUTIME_ID, &used);
    return used.tv_sec * LB_SECOND + used.tv_nsec;
}

static int ask_kernel(clockid_t id, struct timespec *reading)
{
    return (int)lb_syscall(SYS_clock_gettime, id, reading);
}

void lb_meter_prepare(void)
{
    read_clock = lb_vdso_find() ? *lb_vdso_find() : ask_kernel;
    reading_cost = LB_NEVER;
    for (int i = 0; i < 4; i++) {
        lb_time cost = lb_real_since(lb_real_now());
        reading_cost = MIN(reading_cost, cost);
    }
}

void lb_meter_start(void)
{
    meter.runs = lb_process.speed > 0 && !lb_process.is_launching &&
                 (lb_self.work_depth > 0 || !lb_is_in_library());
    if (!meter.runs)
        return;
    meter.real = lb_real_now();
    if (lb_real_between(meter.known_real, meter.real) > SHORT_STRETCH) {
        meter.known_cpu = lb_real_cpu_time();
        meter.real = meter.known_real = lb_real_now();
    }
    meter.cpu = meter.known_cpu + lb_real_between(meter.known_real, meter.real);
}

void lb_meter_stop(lb_time overhead)
{
    if (!meter.runs)
        return;
    meter.runs = false;
    lb_time used = lb_real_since(meter.real);
    if (used > SHORT_STRETCH) {
        meter.known_cpu = lb_real_cpu_time();
        meter.known_real = lb_real_now();
        used = MIN(used, meter.known_cpu - meter.cpu);
    }
    used -= reading_cost + overhead;
    if (used > 0)
        lb_spend((lb_time)((double)used / lb_process.speed));
}

void lb_meter_forget(void)
{
    meter.known_real = (lb_real_time){0};
}

void lb_spend(lb_time work)
{
    if (lb_self.cpu_time + work > lb_self.credit_ends)
        lb_self.credit = 0;
    lb_time paid = MIN(work, lb_self.credit);
    lb_self.credit -= paid;
    lb_self.work += work - paid;
    lb_self.cpu_time += work;
    lb_process.cpu_time += work;
    if (work > paid && !lb_is_in_library())
        lb_self.may_read_late = false;
}
