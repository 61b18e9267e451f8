#include "common/signals.h"

#include <sys/signalfd.h>
#include <unistd.h>

#include "common/memory.h"

lb_signals lb_signals_watch(void)
{
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGWINCH};
    sigset_t watched;
    sigemptyset(&watched);
    for (size_t i = 0; i < LB_COUNT(numbers); i++) {
        struct sigaction action;
        if (sigaction(numbers[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            sigaddset(&watched, numbers[i]);
    }
    lb_signals signals = {.fd = signalfd(-1, &watched, SFD_CLOEXEC | SFD_NONBLOCK),
                          .watched = watched};
    /* We hand the terminal back and forth, and must not be stopped for touching it. */
    sigaddset(&watched, SIGTTIN);
    sigaddset(&watched, SIGTTOU);
    sigprocmask(SIG_BLOCK, &watched, &signals.saved_mask);
    return signals;
}

void lb_signals_watch_suspension(const lb_signals *signals)
{
    sigset_t watched = signals->watched;
    sigaddset(&watched, SIGTSTP);
    sigprocmask(SIG_BLOCK, &watched, NULL);
    signalfd(signals->fd, &watched, 0);
}

void lb_signals_suspend(void)
{
    (void)raise(SIGSTOP);
}

lb_signal lb_signals_take(const lb_signals *signals)
{
    struct signalfd_siginfo info;
    if (read(signals->fd, &info, sizeof info) != sizeof info)
        return (lb_signal){0};
    /* A hang-up goes to the session's leader alone, which may be this process. */
    return (lb_signal){(int)info.ssi_signo, info.ssi_code == SI_KERNEL && info.ssi_signo != SIGHUP};
}

bool lb_signal_ends(int number)
{
    return number == SIGINT || number == SIGTERM || number == SIGHUP || number == SIGQUIT;
}
