#include "runtime/dilation/account.h"

#include <errno.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "runtime/dilation/interpose.h"

#define BRIEF (200 * LB_MICROSECOND) /* of CPU time */
/* In real time. A sleep costs about this much, so a thread may be this far ahead, and to be this
 * far behind is no lateness. */
#define GRAIN (20 * LB_MICROSECOND)
/* Nobody can tell how far ahead a thread is that only reads its clock. */
#define LEAD (2 * LB_MILLISECOND)

lb_page *lb_dilation_page;
lb_page_host *lb_dilation_host;
_Atomic bool lb_account_free_of_charge;
_Atomic lb_time lb_account_late;

static lb_time reading_cost; /* of the CPU clock itself */

static LB_THREAD_LOCAL struct {
    lb_time position;
    lb_time cpu;       /* paid up to here */
    long sleeps;       /* the kernel's count, when it was last known why */
    lb_time behind;    /* at the call under way */
    lb_time confessed; /* the part of being behind that has been counted as lateness */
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

void lb_account_open(void)
{
    for (int tries = reading_cost ? 0 : 16; tries > 0; tries--) {
        lb_time before = read_clock(CLOCK_THREAD_CPUTIME_ID);
        lb_time cost = read_clock(CLOCK_THREAD_CPUTIME_ID) - before;
        reading_cost = reading_cost ? MIN(reading_cost, cost) : cost;
    }
    self.position = lb_real_now();
    self.sleeps = count_sleeps();
    self.confessed = 0;
    self.cpu = read_clock(CLOCK_THREAD_CPUTIME_ID);
}

/* Returns how far behind real time the thread then is: negative if it is ahead. */
static lb_time charge(lb_time used)
{
    lb_time now = lb_real_now();
    if (lb_account_free_of_charge) {
        self.position = MAX(self.position, now);
        return now - self.position;
    }
    /* It has waited where we do not see, such as on a futex. When is unknown: say, first. */
    if (now - used - self.position > GRAIN && count_sleeps() != self.sleeps)
        self.position = now - used;
    self.position = lb_cores_book(lb_dilation_host->cores, lb_dilation_page->slots, self.position,
                                  lb_page_stretch(lb_dilation_page, used), used < BRIEF);
    return now - self.position;
}

static int sleep_until(lb_time real)
{
    struct timespec until = lb_timespec_of(real);
    return syscall(SYS_clock_nanosleep, CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL) ? errno : 0;
}

/* False where the account must be left alone: in the middle of its own upkeep, or in the child of a
 * vfork, which has its parent's memory but a CPU clock of its own. */
static bool settle(lb_time lead)
{
    if (!lb_dilation_page || self.busy)
        return false;
    if (!self.position)
        lb_account_open();
    self.busy = true;
    lb_time used = read_clock(CLOCK_THREAD_CPUTIME_ID) - self.cpu;
    if (used < 0) {
        self.busy = false;
        return false;
    }
    int cause = errno;
    self.behind = charge(self.in_call ? 0 : MAX(used - reading_cost, 0));
    if (-self.behind > lead) {
        while (sleep_until(self.position) == EINTR)
            continue;
        self.behind = lb_real_now() - self.position;
    }
    self.confessed = MAX(MIN(self.confessed, self.behind), 0);
    self.sleeps = count_sleeps();
    errno = cause;
    return true;
}

static void resume(void)
{
    self.cpu = read_clock(CLOCK_THREAD_CPUTIME_ID);
    self.busy = false;
}

static void confess(void)
{
    lb_time late = self.behind - GRAIN - self.confessed;
    if (late <= 0 || lb_account_free_of_charge)
        return;
    self.confessed += late;
    lb_account_late += late;
    lb_dilation_host->late += late;
}

bool lb_account_enter(lb_call_kind kind)
{
    if (!settle(GRAIN))
        return false;
    if (kind == LB_CALL_TELLS)
        confess();
    self.in_call = true;
    self.busy = false;
    return true;
}

void lb_account_leave(bool learnt)
{
    self.busy = true;
    long sleeps = count_sleeps();
    bool waited = sleeps != self.sleeps;
    if (learnt && !waited) /* what it has learnt may have been there all along */
        confess();
    if (learnt || waited) {
        self.position = MAX(self.position, lb_real_now());
        self.confessed = 0;
    }
    self.sleeps = sleeps;
    self.in_call = false;
    resume();
}

lb_time lb_account_position(void)
{
    if (!settle(LEAD))
        return MAX(self.position, lb_real_now());
    resume();
    return self.position;
}

int lb_account_sleep_until(lb_time real)
{
    struct timespec until = lb_timespec_of(real);
    int result = REAL(clock_nanosleep)(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL);
    self.position = MAX(self.position, result ? lb_real_now() : real);
    self.sleeps = count_sleeps();
    return result;
}

lb_time lb_account_reached(void)
{
    return self.position;
}

void lb_account_waive(void)
{
    if (lb_dilation_page)
        resume();
}

void lb_account_tick(void)
{
    if (!self.in_call && settle(GRAIN))
        resume();
}
