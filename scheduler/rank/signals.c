#include "scheduler/rank/signals.h"

#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>

#include "common/memory.h"

/* Faults, and requests to end. Open MPI, Python and Fortran handle these without awaiting them. */
static const int never_awaited[] = {SIGSEGV, SIGBUS,  SIGFPE,  SIGILL, SIGABRT, SIGTRAP, SIGSYS,
                                    SIGPIPE, SIGXCPU, SIGXFSZ, SIGINT, SIGQUIT, SIGTERM, SIGHUP};

static bool is_handled(int number)
{
    struct sigaction action;
    return sigaction(number, NULL, &action) == 0 && action.sa_handler != SIG_DFL &&
           action.sa_handler != SIG_IGN;
}

static bool awaits_any_signal(void)
{
    sigset_t ignored;
    sigemptyset(&ignored);
    for (size_t i = 0; i < LB_COUNT(never_awaited); i++)
        sigaddset(&ignored, never_awaited[i]);
    for (int number = 1; number < NSIG; number++)
        if (!sigismember(&ignored, number) && is_handled(number))
            return true;
    return false;
}

/* A timer that repeats in CPU time is a profiler's. */
static bool has_interval_timer(int which, int number)
{
    struct itimerval timer;
    return getitimer(which, &timer) == 0 && timerisset(&timer.it_value) &&
           (which == ITIMER_REAL || !timerisset(&timer.it_interval)) && is_handled(number);
}

/* The kernel lists them, also those whose times the clock library keeps. */
static bool has_posix_timer(void)
{
    FILE *timers = fopen("/proc/self/timers", "re");
    if (!timers)
        return false;
    bool found = false;
    long id = -1;
    for (char line[128]; !found && fgets(line, sizeof line, timers);) {
        struct itimerspec timer;
        if (strncmp(line, "ID:", strlen("ID:")) == 0)
            id = strtol(line + strlen("ID:"), NULL, 10);
        else if (strncmp(line, "signal:", strlen("signal:")) == 0)
            found = is_handled((int)strtol(line + strlen("signal:"), NULL, 10)) &&
                    syscall(SYS_timer_gettime, id, &timer) == 0 &&
                    (timer.it_value.tv_sec || timer.it_value.tv_nsec);
    }
    (void)fclose(timers);
    return found;
}

/* Asking only for children that have been continued leaves out those that have ended. */
static bool has_living_child(void)
{
    siginfo_t child;
    return waitid(P_ALL, 0, &child, WCONTINUED | WNOHANG | WNOWAIT) == 0;
}

void lb_account_for_signals(lb_probe_answer *answer)
{
    answer->handles_signals = awaits_any_signal();
    if (has_interval_timer(ITIMER_REAL, SIGALRM) || has_interval_timer(ITIMER_VIRTUAL, SIGVTALRM) ||
        has_interval_timer(ITIMER_PROF, SIGPROF) || has_posix_timer() ||
        (answer->handles_signals && has_living_child()))
        *answer = (lb_probe_answer){.state = LB_RANK_BUSY};
}
