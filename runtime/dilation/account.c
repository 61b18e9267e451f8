#include "runtime/dilation/account.h"

#include <errno.h>
#include <linux/sockios.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "runtime/dilation/interpose.h"
#include "runtime/dilation/waking.h"

#define BRIEF (200 * LB_MICROSECOND) /* of CPU time */
/* In real time. A sleep costs about this much, so a thread may be this far ahead, and to be this
 * far behind is no lateness. */
#define GRAIN (20 * LB_MICROSECOND)
/* Nobody can tell how far ahead a thread is that only reads its clock. */
#define LEAD (2 * LB_MILLISECOND)
/* In emulated time. Were a thread to sleep before each look, it would do all of its work with cold
 * caches, and be charged for that. */
#define LOOKING_LEAD (10 * LB_MICROSECOND)
/* In real time: too short for the thread to have left its core, so the kernel need not be asked. */
#define UNBROKEN (10 * LB_MICROSECOND)
/* Of CPU time. The way from a poll that has slept to the read of what it found is part of waiting:
 * a thread that polls, as on a real host, would be there already. */
#define LONGEST_WAKING (100 * LB_MICROSECOND)

lb_page *lb_dilation_page;
lb_page_host *lb_dilation_host;
const lb_slots *lb_dilation_slots;
_Atomic bool lb_account_free_of_charge;
_Atomic lb_time lb_account_late;

static LB_THREAD_LOCAL struct {
    lb_time position;
    lb_time lapped, cpu; /* the real and the CPU clock at the last lap, */
    long sleeps;         /* and the kernel's count of the thread's waits */
    lb_time behind;      /* at the call under way */
    lb_time confessed;   /* the part of being behind that has been counted as lateness */
    lb_time owed;   /* lateness in learning something, which matters if the thread passes it on */
    lb_time waking; /* what is left of LONGEST_WAKING */
    bool woken;     /* since it last told anything */
    volatile bool busy, in_call;
} self;

static lb_time read_clock(clockid_t id)
{
    struct timespec now;
    REAL(clock_gettime)(id, &now);
    return lb_time_of(&now);
}

lb_time lb_real_now(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

static long count_sleeps(void)
{
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nvcsw;
}

typedef struct {
    lb_time used; /* CPU time */
    bool waited;
} lap;

/* Another job's turn is no time to catch up on, nor one to sleep off a lead in. */
static void skip_pause(void)
{
    if (!lb_dilation_slots)
        return;
    lb_time ended = lb_dilation_slots->pause_ended;
    if (self.position && self.position < ended)
        self.position = ended + MAX(self.position - lb_dilation_slots->pause_began, 0);
}

/* What the thread has done since the last lap. The child of a vfork has its parent's account but a
 * CPU clock of its own, which starts at 0 and is passed over. */
static lap take_lap(void)
{
    lb_time now = lb_real_now();
    lb_time took = now - self.lapped;
    if (took < UNBROKEN) {
        self.cpu += took;
        self.lapped = now;
        return (lap){.used = took};
    }
    long sleeps = count_sleeps();
    lb_time cpu = read_clock(CLOCK_THREAD_CPUTIME_ID);
    lap done = {.used = MAX(MIN(cpu - self.cpu, took), 0), .waited = sleeps != self.sleeps};
    self.cpu = cpu > self.cpu / 2 ? cpu : self.cpu;
    self.sleeps = sleeps;
    self.lapped = lb_real_now();
    skip_pause();
    return done;
}

void lb_account_open(void)
{
    self.lapped = self.cpu = self.confessed = self.owed = self.waking = 0;
    take_lap();
    self.position = self.lapped;
}

static void charge(lap done)
{
    if (lb_account_free_of_charge) {
        self.position = MAX(self.position, self.lapped);
        return;
    }
    lb_time waived = MIN(done.used, self.waking);
    self.waking -= waived;
    done.used -= waived;
    /* It has waited where we do not see, such as on a futex. When is unknown: say, first. */
    if (done.waited)
        self.position = MAX(self.position, self.lapped - done.used);
    self.position = lb_cores_book(lb_dilation_host->cores, lb_dilation_page->slots, self.position,
                                  lb_page_stretch(lb_dilation_page, done.used), done.used < BRIEF);
}

static int sleep_until(lb_time real)
{
    struct timespec until = lb_timespec_of(real);
    return syscall(SYS_clock_nanosleep, CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL) ? errno : 0;
}

/* False where the account must be left alone, as in the middle of its own upkeep. */
static bool settle(lb_time lead)
{
    if (!lb_dilation_page || self.busy)
        return false;
    self.busy = true;
    int cause = errno;
    if (!self.position)
        lb_account_open();
    lap done = take_lap();
    charge(self.in_call ? (lap){.waited = done.waited} : done);
    while (self.position - self.lapped > lead) {
        while (sleep_until(self.position) == EINTR)
            continue;
        take_lap();
    }
    self.behind = self.lapped - self.position;
    self.confessed = MAX(MIN(self.confessed, self.behind), 0);
    errno = cause;
    self.busy = false;
    return true;
}

static lb_time fresh_lateness(void)
{
    lb_time late = MAX(self.behind - GRAIN - self.confessed, 0);
    self.confessed += late;
    return late;
}

static bool has_backlog(int fd)
{
    int unsent = 0;
    return ioctl(fd, SIOCOUTQNSD, &unsent) == 0 && unsent > 0;
}

/* It is no harm to be late with data that would only have waited behind other data. */
static void confess(int fd)
{
    int cause = errno;
    lb_time late = self.owed + (self.woken ? lb_waking_delay() : 0);
    lb_time behind = self.behind - GRAIN - self.confessed;
    if (late + MAX(behind, 0) > 0 && (fd < 0 || !has_backlog(fd))) {
        late += fresh_lateness();
        late = lb_account_free_of_charge ? 0 : late;
        lb_account_late += late;
        lb_dilation_host->late += late;
    }
    self.owed = 0;
    self.woken = false;
    errno = cause;
}

bool lb_account_enter(lb_call_kind kind, int fd)
{
    bool looks = kind == LB_CALL_LOOKS && lb_dilation_page;
    if (!looks)
        self.waking = 0;
    if (!settle(looks ? MAX(lb_page_stretch(lb_dilation_page, LOOKING_LEAD), GRAIN) : GRAIN))
        return false;
    self.in_call = true;
    if (kind == LB_CALL_TELLS)
        confess(fd);
    return true;
}

void lb_account_leave(lb_call_outcome outcome)
{
    self.busy = true;
    bool waited = take_lap().waited;
    if (waited) { /* so it was early for what it has learnt, however late before */
        self.owed = 0;
        self.woken = true;
    } else if (outcome != LB_LEARNT_NOTHING) { /* which may have been there all along */
        self.owed += lb_account_free_of_charge ? 0 : fresh_lateness();
    }
    if (outcome != LB_LEARNT_NOTHING || waited) {
        self.position = MAX(self.position, self.lapped);
        self.confessed = 0;
    }
    if (outcome == LB_LEARNT_DATA)
        self.waking = 0;
    else if (outcome == LB_LEARNT_READINESS && waited)
        self.waking = LONGEST_WAKING;
    self.in_call = false;
    self.busy = false;
}

void lb_account_abandon_call(void)
{
    self.busy = false;
    if (self.in_call)
        lb_account_leave(LB_LEARNT_NOTHING);
}

void lb_account_publish(void)
{
    if (lb_account_enter(LB_CALL_TELLS, -1))
        lb_account_leave(LB_LEARNT_NOTHING);
}

lb_time lb_account_position(void)
{
    return settle(LEAD) ? self.position : MAX(self.position, lb_real_now());
}

int lb_account_sleep_until(lb_time real)
{
    struct timespec until = lb_timespec_of(real);
    int result = REAL(clock_nanosleep)(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL);
    take_lap();
    self.position = MAX(self.position, result ? self.lapped : real);
    return result;
}

lb_time lb_account_reached(void)
{
    return self.position;
}

lb_time lb_account_lead(void)
{
    return MAX(-self.behind, 0);
}

void lb_account_waive(void)
{
    if (!lb_dilation_page || self.busy)
        return;
    self.busy = true;
    take_lap();
    self.busy = false;
}

void lb_account_tick(void)
{
    if (!self.in_call)
        settle(GRAIN);
}
