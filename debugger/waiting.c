#include "debugger/waiting.h"

#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>

#include "common/memory.h"
#include "debugger/scheduler_link.h"

bool lb_debugger_watch_signals(lb_debugger *session, lb_error *error)
{
    sigset_t watched;
    sigemptyset(&watched);
    sigaddset(&watched, SIGINT);
    sigaddset(&watched, SIGTERM);
    sigaddset(&watched, SIGHUP);
    (void)signal(SIGPIPE, SIG_IGN);
    return (sigprocmask(SIG_BLOCK, &watched, NULL) == 0 &&
            (session->signals = signalfd(-1, &watched, SFD_CLOEXEC | SFD_NONBLOCK)) >= 0) ||
           lb_fail(error, "cannot watch signals");
}

bool lb_debugger_wait(lb_debugger *session, lb_lines *input, lb_time deadline, bool *interrupted,
                      lb_error *error)
{
    enum {
        SCHEDULER,
        SIGNALS,
        INPUT,
        FIRST_GDB
    };
    struct pollfd *watched = lb_calloc(FIRST_GDB + session->gdb_count, sizeof *watched);
    watched[SCHEDULER] = (struct pollfd){lb_channel_fd(session->scheduler), POLLIN, 0};
    watched[SIGNALS] = (struct pollfd){session->signals, POLLIN, 0};
    watched[INPUT] = (struct pollfd){input ? input->fd : -1, POLLIN, 0};
    for (size_t i = 0; i < session->gdb_count; i++)
        watched[FIRST_GDB + i] =
            (struct pollfd){session->gdbs[i].pid ? session->gdbs[i].output.fd : -1, POLLIN, 0};
    fflush(stdout);
    poll(watched, FIRST_GDB + session->gdb_count, lb_poll_timeout(lb_now(), deadline));
    struct signalfd_siginfo signal;
    if (watched[SIGNALS].revents && read(session->signals, &signal, sizeof signal) > 0) {
        *interrupted = true;
        session->is_over |= signal.ssi_signo != SIGINT;
    }
    if (watched[INPUT].revents)
        lb_lines_fill(input);
    bool ok = !watched[SCHEDULER].revents || lb_debugger_read_scheduler(session, error);
    for (size_t i = 0; i < session->gdb_count && ok; i++)
        ok = !watched[FIRST_GDB + i].revents || lb_gdb_listen(&session->gdbs[i], error);
    free(watched);
    return ok;
}
