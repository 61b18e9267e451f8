/* Clocks, sleeps and timers. CPU-time clocks stay as they are: they are emulated time already. */
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/timerfd.h>
#include <sys/times.h>
#include <threads.h>
#include <unistd.h>

#include "runtime/dilation/account.h"
#include "runtime/dilation/interpose.h"

#define PAGE lb_dilation_page

static bool is_dilated(clockid_t id)
{
    return PAGE && id >= 0 && id < LB_CLOCK_IDS && id != CLOCK_PROCESS_CPUTIME_ID &&
           id != CLOCK_THREAD_CPUTIME_ID;
}

static bool is_valid(const struct timespec *time)
{
    return time && time->tv_sec >= 0 && time->tv_nsec >= 0 && time->tv_nsec < LB_SECOND;
}

static lb_time shrink(lb_time real)
{
    return (lb_time)((double)real / PAGE->factor);
}

const struct timespec *lb_real_duration(const struct timespec *duration, struct timespec *real)
{
    if (!PAGE || !is_valid(duration))
        return duration;
    *real = lb_timespec_of(lb_page_stretch(PAGE, lb_time_of(duration)));
    return real;
}

static lb_time real_monotonic(clockid_t id, const struct timespec *deadline)
{
    return lb_page_real(PAGE, lb_time_of(deadline) - PAGE->offsets[id]);
}

const struct timespec *lb_real_deadline(clockid_t id, const struct timespec *deadline,
                                        struct timespec *real)
{
    if (!is_dilated(id) || !is_valid(deadline))
        return deadline;
    lb_time then = real_monotonic(id, deadline) + PAGE->offsets[id];
    *real = lb_timespec_of(then > 0 ? then : 1); /* to a timer, 0 means "off" */
    return real;
}

clockid_t lb_clock_of(const struct timespec *deadline)
{
    return PAGE && is_valid(deadline) &&
                   lb_time_of(deadline) < PAGE->epoch + PAGE->offsets[CLOCK_REALTIME] / 2
               ? CLOCK_MONOTONIC
               : CLOCK_REALTIME;
}

LB_EXPORT int clock_gettime(clockid_t id, struct timespec *now)
{
    if (!is_dilated(id))
        return REAL(clock_gettime)(id, now);
    *now = lb_timespec_of(lb_page_emulated(PAGE, lb_account_position()) + PAGE->offsets[id]);
    return 0;
}

LB_EXPORT int gettimeofday(struct timeval *now, void *zone)
{
    struct timespec exact;
    int result = REAL(gettimeofday)(now, zone);
    struct timeval *volatile wanted = now; /* declared never NULL, but programs pass that */
    if (wanted && clock_gettime(CLOCK_REALTIME, &exact) == 0)
        TIMESPEC_TO_TIMEVAL(now, &exact);
    return result;
}

LB_EXPORT time_t time(time_t *copy)
{
    struct timespec now = {0};
    clock_gettime(CLOCK_REALTIME, &now);
    if (copy)
        *copy = now.tv_sec;
    return now.tv_sec;
}

LB_EXPORT int timespec_get(struct timespec *now, int base)
{
    return base == TIME_UTC && clock_gettime(CLOCK_REALTIME, now) == 0 ? base : 0;
}

LB_EXPORT clock_t times(struct tms *used)
{
    clock_t real = REAL(times)(used);
    return PAGE ? lb_page_emulated(PAGE, lb_account_position()) / (LB_SECOND / sysconf(_SC_CLK_TCK))
                : real;
}

LB_EXPORT int clock_nanosleep(clockid_t id, int flags, const struct timespec *time,
                              struct timespec *left)
{
    if (!is_dilated(id) || !is_valid(time) || !lb_account_enter(LB_CALL_WAITS, -1))
        return REAL(clock_nanosleep)(id, flags, time, left);
    bool absolute = flags & TIMER_ABSTIME;
    lb_time until = absolute ? real_monotonic(id, time)
                             : lb_account_reached() + lb_page_stretch(PAGE, lb_time_of(time));
    int result = lb_account_sleep_until(until);
    if (result == EINTR && left && !absolute)
        *left = lb_timespec_of(shrink(until - lb_account_reached()));
    lb_account_leave(LB_LEARNT_NOTHING);
    return result;
}

LB_EXPORT int nanosleep(const struct timespec *duration, struct timespec *left)
{
    int result = clock_nanosleep(CLOCK_MONOTONIC, 0, duration, left);
    if (result)
        errno = result;
    return result ? -1 : 0;
}

LB_EXPORT int thrd_sleep(const struct timespec *duration, struct timespec *left)
{
    int result = clock_nanosleep(CLOCK_MONOTONIC, 0, duration, left);
    return result == 0 ? 0 : result == EINTR ? -1 : -2;
}

LB_EXPORT int usleep(useconds_t microseconds)
{
    struct timespec duration = lb_timespec_of(microseconds * LB_MICROSECOND);
    return nanosleep(&duration, NULL);
}

LB_EXPORT unsigned sleep(unsigned seconds)
{
    struct timespec left = {0};
    return nanosleep(&(struct timespec){.tv_sec = seconds}, &left) ? (unsigned)left.tv_sec : 0;
}

static struct itimerspec real_setting(int flags, const struct itimerspec *setting)
{
    struct timespec real;
    const struct timespec *value = &setting->it_value;
    bool absolute = flags & TIMER_ABSTIME && (value->tv_sec || value->tv_nsec);
    struct itimerspec result = {.it_interval = *lb_real_duration(&setting->it_interval, &real)};
    result.it_value = *(absolute ? lb_real_deadline(lb_clock_of(value), value, &real)
                                 : lb_real_duration(value, &real));
    return result;
}

static int with_shrunk(int result, struct itimerspec *setting)
{
    if (PAGE && setting && result == 0)
        *setting = (struct itimerspec){lb_timespec_of(shrink(lb_time_of(&setting->it_interval))),
                                       lb_timespec_of(shrink(lb_time_of(&setting->it_value)))};
    return result;
}

LB_EXPORT int timerfd_settime(int fd, int flags, const struct itimerspec *setting,
                              struct itimerspec *old)
{
    struct itimerspec real = real_setting(flags, setting);
    return with_shrunk(REAL(timerfd_settime)(fd, flags, &real, old), old);
}

LB_EXPORT int timer_settime(timer_t timer, int flags, const struct itimerspec *setting,
                            struct itimerspec *old)
{
    struct itimerspec real = real_setting(flags, setting);
    return with_shrunk(REAL(timer_settime)(timer, flags, &real, old), old);
}

LB_EXPORT int timerfd_gettime(int fd, struct itimerspec *setting)
{
    return with_shrunk(REAL(timerfd_gettime)(fd, setting), setting);
}

LB_EXPORT int timer_gettime(timer_t timer, struct itimerspec *setting)
{
    return with_shrunk(REAL(timer_gettime)(timer, setting), setting);
}

static struct timeval scaled(struct timeval time, double factor)
{
    lb_time microseconds = (lb_time)(((double)time.tv_sec * 1e6 + (double)time.tv_usec) * factor);
    return (struct timeval){microseconds / 1000000, microseconds % 1000000};
}

static struct itimerval all_scaled(struct itimerval setting, double factor)
{
    return (struct itimerval){scaled(setting.it_interval, factor),
                              scaled(setting.it_value, factor)};
}

LB_EXPORT int setitimer(__itimer_which_t which, const struct itimerval *setting,
                        struct itimerval *old)
{
    if (!PAGE || which != ITIMER_REAL || !setting)
        return REAL(setitimer)(which, setting, old);
    struct itimerval real = all_scaled(*setting, PAGE->factor);
    int result = REAL(setitimer)(which, &real, old);
    if (old && result == 0)
        *old = all_scaled(*old, 1 / PAGE->factor);
    return result;
}

LB_EXPORT int getitimer(__itimer_which_t which, struct itimerval *setting)
{
    int result = REAL(getitimer)(which, setting);
    if (PAGE && which == ITIMER_REAL && result == 0)
        *setting = all_scaled(*setting, 1 / PAGE->factor);
    return result;
}

LB_EXPORT unsigned alarm(unsigned seconds)
{
    struct itimerval old = {0};
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_sec = seconds}, &old);
    return (unsigned)old.it_value.tv_sec + (old.it_value.tv_usec > 0);
}
