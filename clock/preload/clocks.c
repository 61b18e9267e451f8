#include "clock/preload/clocks.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/timeb.h>
#include <sys/times.h>

#include "clock/preload/meter.h"
#include "clock/preload/vdso.h"
#include "clock/preload/waits.h"

/* A thread's own time is early if it has had to share its core. So after this much work since its
 * last reading, or this much in all, a reading waits for the common clock. */
#define MAX_WORK_BETWEEN_READINGS (20 * LB_MICROSECOND)
#define MAX_WORK_UNCHECKED (500 * LB_MICROSECOND)

/* With free computation, a reading takes a nanosecond, and more once it is part of a loop. */
#define QUICK_READINGS 64
#define LOOP_READING_TIME 100

/* Inside MPI, so many readings with no turn and no work between them wait for time to pass. */
#define STALLED_READINGS 4096

/* MPI_Init and MPI_Finalize wait by short sleeps. If those end on one grid, the ranks take their
 * steps together, on all processors, and leave MPI_Init at the same instant in every run. */
#define LAUNCH_STEP LB_MILLISECOND

#define CPU_CLOCK_OF_THREAD 4      /* a bit of the ids that pthread_getcpuclockid makes */
#define TICK (10 * LB_MILLISECOND) /* of times() */

static LB_THREAD_LOCAL struct {
    lb_time work;
    uint64_t turn;
    unsigned in_a_row;
} readings;

bool lb_is_emulated_clock(clockid_t id)
{
    return id >= 0 && id < LB_CLOCK_IDS && id != CLOCK_PROCESS_CPUTIME_ID &&
           id != CLOCK_THREAD_CPUTIME_ID && id != CLOCK_TAI - 1;
}

lb_time lb_deadline_at(clockid_t id, const struct timespec *reading)
{
    return lb_time_of(reading) - lb_process.page->offsets[id];
}

/* MPI's own code is free, so a loop there that waits for the clock would never end. Drivers have
 * such loops, to calibrate the cycle counter. */
static void let_time_pass_in_library(void)
{
    static LB_THREAD_LOCAL struct {
        lb_time cpu_time;
        uint64_t turn;
        unsigned readings;
    } stall;
    if (stall.cpu_time != lb_self.cpu_time || stall.turn != lb_self.turns)
        stall.readings = 0;
    if (++stall.readings > STALLED_READINGS)
        lb_spend(LOOP_READING_TIME);
    stall.cpu_time = lb_self.cpu_time;
    stall.turn = lb_self.turns;
}

static void let_time_pass(void)
{
    if (lb_process.role != LB_ROLE_PROGRAM)
        return;
    if (lb_is_in_library() && !lb_self.work_depth) {
        readings.in_a_row = 0; /* or MPI's readings would carry a loop on across its waits */
        let_time_pass_in_library();
        return;
    }
    if (lb_process.speed > 0)
        return;
    bool continues = readings.turn == lb_self.turns && readings.work == lb_self.work;
    readings.in_a_row = continues ? readings.in_a_row + 1 : 0;
    lb_spend(readings.in_a_row < QUICK_READINGS ? 1 : LOOP_READING_TIME);
}

static lb_time read_time(void)
{
    let_time_pass();
    if (lb_self.work - MAX(readings.work, lb_self.work_at_turn) > MAX_WORK_BETWEEN_READINGS ||
        lb_self.work - lb_self.work_at_turn > MAX_WORK_UNCHECKED)
        lb_take_turn();
    readings.work = lb_self.work;
    readings.turn = lb_self.turns;
    return lb_thread_now();
}

static lb_time read_cpu_time(bool of_thread)
{
    let_time_pass();
    readings.work = lb_self.work;
    readings.turn = lb_self.turns;
    return of_thread ? lb_self.cpu_time + lb_self.waited : lb_process.cpu_time;
}

/* False for a clock that stays the kernel's. */
static bool read_clock(clockid_t id, struct timespec *reading)
{
    pid_t owner = id < 0 ? ~(id >> 3) : 0;
    bool of_thread = id == CLOCK_THREAD_CPUTIME_ID || (id < 0 && id & CPU_CLOCK_OF_THREAD);
    if (lb_process.role == LB_ROLE_LAUNCHER)
        return false;
    if (lb_is_emulated_clock(id))
        *reading = lb_timespec_of(read_time() + lb_process.page->offsets[id]);
    else if (id < LB_CLOCK_IDS && id != CLOCK_TAI - 1 &&
             (!owner || owner == (of_thread ? lb_syscall(SYS_gettid) : lb_process.id)))
        *reading = lb_timespec_of(read_cpu_time(of_thread));
    else
        return false;
    return true;
}

static int get_time(clockid_t id, struct timespec *reading)
{
    if (!lb_enter(0))
        return lb_real_clock(id, reading);
    int result = read_clock(id, reading) ? 0 : lb_real_clock(id, reading);
    lb_leave();
    return result;
}

LB_EXPORTED int clock_gettime(clockid_t id, struct timespec *reading)
{
    int result = get_time(id, reading);
    if (result < 0)
        errno = -result;
    return result < 0 ? -1 : 0;
}

void lb_clocks_prepare(void)
{
    lb_vdso_replace(get_time);
}

LB_EXPORTED int timespec_get(struct timespec *reading, int base)
{
    return base == TIME_UTC && get_time(CLOCK_REALTIME, reading) == 0 ? base : 0;
}

static struct timespec date(void)
{
    struct timespec now = {0};
    get_time(CLOCK_REALTIME, &now);
    return now;
}

static struct timeval in_microseconds(struct timespec time)
{
    return (struct timeval){time.tv_sec, time.tv_nsec / LB_MICROSECOND};
}

LB_EXPORTED int gettimeofday(struct timeval *restrict reading, void *restrict zone)
{
    struct timeval *volatile given = reading; /* It may be NULL, whatever the header says. */
    if (given)
        *given = in_microseconds(date());
    if (zone)
        *(struct timezone *)zone = (struct timezone){0};
    return 0;
}

LB_EXPORTED time_t time(time_t *reading)
{
    time_t now = date().tv_sec;
    if (reading)
        *reading = now;
    return now;
}

LB_EXPORTED int ftime(struct timeb *reading)
{
    struct timespec now = date();
    *reading = (struct timeb){now.tv_sec, (unsigned short)(now.tv_nsec / LB_MILLISECOND), 0, 0};
    return 0;
}

long lb_on_clock(const lb_call *call)
{
    bool is_date = call->number != SYS_clock_gettime;
    struct timespec now;
    long result = lb_pass_on(call, false);
    void *destination = call->arguments[!is_date].pointer;
    if (result < 0 || !read_clock(is_date ? CLOCK_REALTIME : (int)call->arguments[0].value, &now))
        return result;
    if (destination && call->number == SYS_gettimeofday)
        *(struct timeval *)destination = in_microseconds(now);
    else if (destination)
        memcpy(destination, &now, is_date ? sizeof now.tv_sec : sizeof now);
    return call->number == SYS_time ? now.tv_sec : 0;
}

/* All of a thread's emulated CPU time counts as the user's. */
long lb_on_usage(const lb_call *call)
{
    long result = lb_pass_on(call, false);
    if (result < 0 || lb_process.role == LB_ROLE_LAUNCHER)
        return result;
    if (call->number == SYS_times) {
        struct tms *usage = call->arguments[0].pointer;
        if (usage) {
            usage->tms_utime = read_cpu_time(false) / TICK;
            usage->tms_stime = 0;
        }
        return read_time() / TICK;
    }
    int who = (int)call->arguments[0].value;
    struct rusage *usage = call->arguments[1].pointer;
    if (who != RUSAGE_CHILDREN) {
        usage->ru_utime = in_microseconds(lb_timespec_of(read_cpu_time(who == RUSAGE_THREAD)));
        usage->ru_stime = (struct timeval){0};
    }
    return result;
}

void lb_clocks_restamp(struct msghdr *message)
{
    struct timespec now =
        lb_timespec_of(lb_self.turn_began + lb_process.page->offsets[CLOCK_REALTIME]);
    struct timeval coarse = in_microseconds(now);
    for (struct cmsghdr *note = CMSG_FIRSTHDR(message); note; note = CMSG_NXTHDR(message, note)) {
        int type = note->cmsg_type;
        if (note->cmsg_level != SOL_SOCKET || note->cmsg_len < CMSG_LEN(sizeof now))
            continue;
        if (type == SO_TIMESTAMP_OLD || type == SO_TIMESTAMP_NEW)
            memcpy(CMSG_DATA(note), &coarse, sizeof coarse);
        if (type == SO_TIMESTAMPNS_OLD || type == SO_TIMESTAMPNS_NEW ||
            type == SO_TIMESTAMPING_OLD || type == SO_TIMESTAMPING_NEW)
            memcpy(CMSG_DATA(note), &now, sizeof now);
    }
}

void lb_align_with_launch(lb_time at_least)
{
    lb_take_turn();
    lb_blocking blocking = {.deadline =
                                ((lb_thread_now() + at_least) / LAUNCH_STEP + 1) * LAUNCH_STEP};
    while (lb_block(&blocking) != LB_TIMED_OUT && lb_thread_now() < blocking.deadline)
        continue;
}

long lb_on_sleep(const lb_call *call)
{
    bool is_plain = call->number == SYS_nanosleep;
    clockid_t id = is_plain ? CLOCK_MONOTONIC : (clockid_t)call->arguments[0].value;
    bool is_absolute = !is_plain && call->arguments[1].value & TIMER_ABSTIME;
    const struct timespec *asked = call->arguments[is_plain ? 0 : 2].pointer;
    struct timespec *left = call->arguments[is_plain ? 1 : 3].pointer;
    if (!lb_is_emulated_clock(id) || !asked || asked->tv_sec < 0 || asked->tv_nsec < 0 ||
        asked->tv_nsec >= LB_SECOND)
        return lb_pass_on(call, false);
    if (!is_absolute)
        lb_take_turn();
    lb_blocking blocking = {.deadline =
                                is_absolute ? lb_deadline_at(id, asked) : lb_deadline_after(asked)};
    if (lb_process.is_launching)
        blocking.deadline = roundup(blocking.deadline, LAUNCH_STEP);
    lb_awakening outcome = LB_AWAKE;
    while (outcome < LB_TIMED_OUT)
        outcome = lb_block(&blocking);
    if (outcome == LB_TIMED_OUT)
        return 0;
    if (left && !is_absolute)
        *left = lb_timespec_of(blocking.deadline - lb_thread_now());
    return -EINTR;
}
