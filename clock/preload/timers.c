#include "clock/preload/timers.h"

#include <errno.h>
#include <sys/param.h>
#include <sys/time.h>
#include <sys/timerfd.h>

#include "clock/preload/clocks.h"
#include "clock/preload/polls.h"
#include "clock/preload/signals.h"
#include "clock/preload/waits.h"

#define MAX_TIMERS 4096

typedef enum {
    UNUSED,
    ALARM,
    POSIX,     /* The kernel has one too, never armed, which gives it its id. */
    DESCRIPTOR /* It is really an eventfd, which is read in the same way. */
} timer_kind;

typedef struct {
    timer_kind kind;
    int id;
    clockid_t clock;
    lb_time due, interval; /* `due` is 0 while it is not armed */
    unsigned file;         /* Copies of a descriptor share it, and at most one of them is armed. */
    bool has_signalled;
    int overrun;
    int notify, signal;
    pid_t thread;
    union sigval value;
} timer;

static timer timers[MAX_TIMERS];
static timer *const alarm_timer = &timers[0];
static size_t timer_count = 1;
static unsigned files;
static _Atomic lb_time next_due = LB_NEVER;

lb_time lb_timers_next(void)
{
    return next_due;
}

static void review(void)
{
    lb_time next = LB_NEVER;
    for (const timer *one = timers; one < timers + timer_count; one++)
        next = one->due ? MIN(next, one->due) : next;
    next_due = next;
}

/* `pending` has the signals from before this instant, since timers may share one. */
static void expire(timer *one, int64_t times, uint64_t pending)
{
    siginfo_t information = {.si_signo = SIGALRM, .si_code = SI_KERNEL};
    if (one->kind == DESCRIPTOR) {
        lb_syscall(SYS_write, one->id, &times, sizeof times);
        lb_note_activity();
    } else if (one == alarm_timer) {
        lb_signals_send(0, &information);
    } else if (one->has_signalled && pending >> (one->signal - 1) & 1) {
        one->overrun = (int)MIN(one->overrun + times, INT32_MAX);
    } else if (one->notify != SIGEV_NONE) {
        information = (siginfo_t){.si_signo = one->signal, .si_code = SI_TIMER};
        information.si_timerid = one->id;
        information.si_overrun = one->overrun = (int)MIN(times - 1, INT32_MAX);
        information.si_value = one->value;
        lb_signals_send(one->thread, &information);
        one->has_signalled = true;
    }
}

void lb_timers_fire(void)
{
    if (next_due > lb_self.turn_began)
        return;
    uint64_t pending = 0;
    lb_syscall(SYS_rt_sigpending, &pending, sizeof pending);
    for (timer *one = timers; one < timers + timer_count; one++) {
        if (!one->due || one->due > lb_self.turn_began)
            continue;
        int64_t times = one->interval ? (lb_self.turn_began - one->due) / one->interval + 1 : 1;
        one->due = one->interval ? one->due + times * one->interval : 0;
        expire(one, times, pending);
    }
    review();
}

static timer *find(timer_kind kind, int id)
{
    for (timer *one = timers + 1; one < timers + timer_count; one++)
        if (one->kind == kind && (kind == UNUSED || one->id == id))
            return one;
    return NULL;
}

static timer *add(void)
{
    timer *one = find(UNUSED, 0);
    return one || timer_count == MAX_TIMERS ? one : &timers[timer_count++];
}

static bool are_copies(const timer *one, const timer *other)
{
    return one != other && one->kind == DESCRIPTOR && one->file == other->file;
}

static void move_setting(timer *from, timer *to)
{
    if (!from->due)
        return;
    to->due = from->due;
    to->interval = from->interval;
    from->due = 0;
}

void lb_timers_copy_descriptor(int original, int copy)
{
    const timer *known = find(DESCRIPTOR, original);
    timer *one = known ? add() : NULL;
    if (one)
        *one = (timer){DESCRIPTOR, copy, known->clock, .file = known->file};
}

void lb_timers_close_descriptors(int first, int last)
{
    for (timer *one = timers + 1; one < timers + timer_count; one++) {
        if (one->kind != DESCRIPTOR || one->id < first || one->id > last)
            continue;
        for (timer *other = timers + 1; other < timers + timer_count; other++)
            if (are_copies(other, one))
                move_setting(one, other);
        *one = (timer){0};
    }
    review();
}

void lb_timers_forget(void)
{
    for (timer *one = timers; one < timers + timer_count; one++)
        *one = one->kind == DESCRIPTOR ? (timer){DESCRIPTOR, one->id, one->clock, .file = one->file}
                                       : (timer){0};
    review();
}

void lb_timers_save_alarm(void)
{
    lb_self.slot->alarm = alarm_timer->due;
    lb_self.slot->alarm_interval = alarm_timer->interval;
}

void lb_timers_restore_alarm(void)
{
    alarm_timer->due = lb_self.slot->alarm;
    alarm_timer->interval = lb_self.slot->alarm_interval;
    review();
}

static struct itimerspec setting_of(const timer *one)
{
    lb_time left = one->due - lb_thread_now();
    return (struct itimerspec){lb_timespec_of(one->interval),
                               lb_timespec_of(one->due ? MAX(left, 1) : 0)};
}

static bool is_valid(const struct timespec *time)
{
    return time->tv_sec >= 0 && time->tv_nsec >= 0 && time->tv_nsec < LB_SECOND;
}

static long arm(timer *one, const struct itimerspec *setting, bool is_absolute)
{
    if (!is_valid(&setting->it_value) || !is_valid(&setting->it_interval))
        return -EINVAL;
    lb_time due = is_absolute ? lb_deadline_at(one->clock, &setting->it_value)
                              : lb_deadline_after(&setting->it_value);
    one->due = lb_time_of(&setting->it_value) ? MAX(due, 1) : 0;
    one->interval = lb_time_of(&setting->it_interval);
    one->overrun = 0;
    one->has_signalled = false;
    if (one->kind == DESCRIPTOR &&
        lb_syscall(SYS_poll, &((struct pollfd){one->id, POLLIN, 0}), 1, 0) > 0)
        lb_syscall(SYS_read, one->id, &(uint64_t){0}, sizeof(uint64_t));
    review();
    lb_timers_fire();
    return 0;
}

static bool keeps_real_time(void)
{
    return lb_process.role == LB_ROLE_LAUNCHER;
}

long lb_on_alarm(const lb_call *call)
{
    if (keeps_real_time())
        return lb_pass_on(call, false);
    lb_take_turn();
    struct timespec left = setting_of(alarm_timer).it_value;
    arm(alarm_timer, &(struct itimerspec){.it_value.tv_sec = (uint32_t)call->arguments[0].value},
        false);
    return left.tv_sec + (left.tv_nsec >= LB_SECOND / 2 || (!left.tv_sec && left.tv_nsec));
}

static struct timespec finer(struct timeval time)
{
    return (struct timespec){time.tv_sec, time.tv_usec * LB_MICROSECOND};
}

static struct timeval coarser(struct timespec time)
{
    lb_time microseconds = howmany(lb_time_of(&time), LB_MICROSECOND);
    return (struct timeval){microseconds / 1000000, microseconds % 1000000};
}

long lb_on_interval_timer(const lb_call *call)
{
    if (keeps_real_time() || (int)call->arguments[0].value != ITIMER_REAL)
        return lb_pass_on(call, false);
    bool sets = call->number == SYS_setitimer;
    const struct itimerval *given = sets ? call->arguments[1].pointer : NULL;
    struct itimerval *old = call->arguments[1 + sets].pointer;
    lb_take_turn();
    struct itimerspec before = setting_of(alarm_timer);
    struct itimerspec wanted = {0};
    if (given)
        wanted = (struct itimerspec){finer(given->it_interval), finer(given->it_value)};
    long result = sets ? arm(alarm_timer, &wanted, false) : 0;
    if (old && result == 0)
        *old = (struct itimerval){coarser(before.it_interval), coarser(before.it_value)};
    return result;
}

long lb_on_timer_create(const lb_call *call)
{
    clockid_t clock = (clockid_t)call->arguments[0].value;
    const struct sigevent *event = call->arguments[1].pointer;
    if (keeps_real_time() || !lb_is_emulated_clock(clock))
        return lb_pass_on(call, false);
    lb_take_turn();
    timer *one = add();
    long result = one ? lb_pass_on(call, false) : -EAGAIN;
    if (result < 0)
        return result;
    int id = *(const int *)call->arguments[2].pointer;
    *one = (timer){POSIX, id, clock, .signal = SIGALRM, .value.sival_int = id};
    if (event) {
        one->notify = event->sigev_notify;
        one->signal = event->sigev_signo;
        one->thread = event->sigev_notify == SIGEV_THREAD_ID ? event->_sigev_un._tid : 0;
        one->value = event->sigev_value;
    }
    return result;
}

/* The two have the same flags. */
long lb_on_timerfd_create(const lb_call *call)
{
    clockid_t clock = (clockid_t)call->arguments[0].value;
    if (keeps_real_time() || !lb_is_emulated_clock(clock))
        return lb_pass_on(call, false);
    lb_take_turn();
    timer *one = add();
    long fd = one ? lb_syscall(SYS_eventfd2, 0, call->arguments[1].value) : -EMFILE;
    if (fd >= 0)
        *one = (timer){DESCRIPTOR, (int)fd, clock, .file = ++files};
    return fd;
}

long lb_on_timer(const lb_call *call)
{
    long number = call->number;
    bool of_descriptor = number == SYS_timerfd_settime || number == SYS_timerfd_gettime;
    bool sets = number == SYS_timerfd_settime || number == SYS_timer_settime;
    lb_take_turn();
    timer *one = find(of_descriptor ? DESCRIPTOR : POSIX, (int)call->arguments[0].value);
    if (one && number == SYS_timer_delete) {
        *one = (timer){0};
        review();
    }
    if (!one || number == SYS_timer_delete)
        return lb_pass_on(call, false);
    if (number == SYS_timer_getoverrun)
        return one->overrun;
    for (timer *other = timers + 1; other < timers + timer_count; other++)
        if (are_copies(other, one))
            move_setting(other, one);
    struct itimerspec *old = call->arguments[sets ? 3 : 1].pointer;
    struct itimerspec before = setting_of(one);
    long result =
        sets ? arm(one, call->arguments[2].pointer, call->arguments[1].value & TIMER_ABSTIME) : 0;
    if (old && result == 0)
        *old = before;
    return result;
}
