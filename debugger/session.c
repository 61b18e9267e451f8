/* Attaching to a job, waiting for news of it, and letting it go. */
#include "debugger/session.h"

#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "common/memory.h"

#define OWN_FAILURE 125

void lb_debugger_tell(lb_debugger *session, json_t *message)
{
    lb_channel_send(session->scheduler, message, &(lb_error){0}); /* Its end shows in reading. */
    json_decref(message);
}

static bool hear_scheduler(lb_debugger *session, lb_error *error)
{
    for (json_t *message = NULL; lb_channel_receive(session->scheduler, 0, &message, error);) {
        if (!message)
            return true;
        const char *op = lb_json_text(message, "op");
        if (strcmp(op, "turn") == 0)
            session->has_turn = json_is_true(json_object_get(message, "on"));
        if (strcmp(op, "idle") == 0 && !session->idle)
            session->idle = json_incref(message);
        session->is_out_of_patience |= strcmp(op, "reminder") == 0;
        session->has_turn |= strcmp(op, "end") == 0; /* GDB has to see the ranks die. */
        json_decref(message);
    }
    return lb_fail(error, "the scheduler has gone, and the job with it");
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
    bool ok = !watched[SCHEDULER].revents || hear_scheduler(session, error);
    for (size_t i = 0; i < session->gdb_count && ok; i++)
        ok = !watched[FIRST_GDB + i].revents || lb_gdb_listen(&session->gdbs[i], error);
    free(watched);
    return ok;
}

static void choose_thread(lb_debugger *session, size_t rank)
{
    char *name = lb_format("LWP %d", session->ranks[rank].first_choice);
    for (size_t i = 0; i < session->thread_count; i++) {
        if (session->threads[i].rank != rank)
            continue;
        long number = session->threads[i].number;
        json_t *info =
            lb_gdb_call(lb_gdb_of(session, rank), &(lb_error){0}, NULL, "-thread-info %ld", number);
        const char *found = strstr(
            lb_json_text(json_array_get(json_object_get(info, "threads"), 0), "target-id"), name);
        if (found && strchr(")", found[strlen(name)]))
            session->ranks[rank].thread = number;
        json_decref(info);
    }
    free(name);
}

static bool finish_attaching(lb_debugger *session, size_t rank, lb_error *error)
{
    lb_gdb *gdb = lb_gdb_of(session, rank);
    const lb_debuggee *debuggee = &session->ranks[rank];
    while (lb_debugger_runs(session, rank)) {
        poll(&(struct pollfd){gdb->output.fd, POLLIN, 0}, 1, -1);
        if (!lb_gdb_listen(gdb, error))
            return false;
    }
    if (debuggee->first_choice && debuggee->first_choice != debuggee->process)
        choose_thread(session, rank);
    return true;
}

static bool start_gdbs(lb_debugger *session, size_t count, lb_error *error)
{
    session->gdbs = lb_calloc(count, sizeof *session->gdbs);
    session->gdb_count = count;
    for (size_t i = 0; i < count; i++) {
        pid_t process = count == session->size ? session->ranks[i].process : 0;
        session->gdbs[i] =
            (lb_gdb){.signals = session->signals, .context = session, .notice = lb_debugger_notice};
        if ((process || count < session->size) &&
            !lb_gdb_start(&session->gdbs[i], lb_channel_fd(session->scheduler), process, error))
            return false;
    }
    return true;
}

static bool attach(lb_debugger *session, size_t gdb_count, lb_error *error)
{
    bool shared = gdb_count < session->size;
    if (!start_gdbs(session, gdb_count, error) ||
        (shared && !lb_gdb_await_start(session->gdbs, error)))
        return false;
    for (size_t rank = 0; rank < session->size; rank++) {
        lb_gdb *gdb = lb_gdb_of(session, rank);
        pid_t process = session->ranks[rank].process;
        if (shared && rank > 0 && !lb_gdb_done(lb_gdb_call(gdb, error, NULL, "-add-inferior")))
            return false;
        if (process && !((shared ? lb_gdb_done(lb_gdb_call(gdb, error, NULL,
                                                           "-target-attach --thread-group i%zu %d",
                                                           rank + 1, process))
                                 : lb_gdb_await_start(gdb, error)) &&
                         finish_attaching(session, rank, error)))
            return lb_fail(error, "cannot attach to rank %zu: %s", rank, error->text);
    }
    return session->is_attached = true;
}

/* The ranks are left stopped, for the scheduler to resume in their turn. */
static void detach(lb_debugger *session)
{
    for (size_t rank = 0; rank < session->size; rank++) {
        if (session->ranks[rank].process)
            kill(session->ranks[rank].process, SIGSTOP);
        session->ranks[rank].thread = 0;
    }
    for (size_t i = 0; i < session->gdb_count; i++)
        lb_gdb_end(&session->gdbs[i]);
    free(session->gdbs);
    session->gdbs = NULL;
    session->gdb_count = session->thread_count = 0;
    session->is_attached = false;
}

bool lb_debugger_split(lb_debugger *session, lb_error *error)
{
    if (session->gdb_count == session->size)
        return true;
    detach(session);
    return attach(session, session->size, error);
}

static void announce(lb_debugger *session, const json_t *job)
{
    lb_hold hold = (lb_hold)lb_json_integer(job, "hold");
    size_t crashed = (size_t)lb_json_integer(job, "rank");
    for (size_t rank = 0; rank < session->size; rank++)
        session->ranks[rank].at_start = hold == LB_HOLD_START;
    if (hold == LB_HOLD_CRASH && crashed < session->size)
        lb_debugger_note_signal(session, crashed, (int)lb_json_integer(job, "signal"));
    printf("Attached to job %u, of %zu rank%s.\n", session->job, session->size,
           session->size == 1 ? "" : "s");
    if (hold == LB_HOLD_DEADLOCK) {
        session->trouble = LB_EXIT_DEADLOCK;
        puts("The job is deadlocked: every rank waits, and no message is on its way.");
        lb_waits_print(stdout, json_object_get(job, "waits"));
    }
    lb_print_stops(session, session->focus);
}

static bool watch_signals(lb_debugger *session)
{
    sigset_t watched;
    sigemptyset(&watched);
    sigaddset(&watched, SIGINT);
    sigaddset(&watched, SIGTERM);
    sigaddset(&watched, SIGHUP);
    (void)signal(SIGPIPE, SIG_IGN);
    return sigprocmask(SIG_BLOCK, &watched, NULL) == 0 &&
           (session->signals = signalfd(-1, &watched, SFD_CLOEXEC | SFD_NONBLOCK)) >= 0;
}

bool lb_debugger_open(lb_debugger *session, const char *socket, bool quiet, lb_error *error)
{
    TAILQ_INIT(&session->breakpoints);
    session->scheduler = lb_channel_connect(socket, error);
    json_t *job = session->scheduler
                      ? lb_channel_call(session->scheduler, lb_gang_message("attach", session->job),
                                        LB_NEVER, error)
                      : NULL;
    if (!job)
        return false;
    const json_t *ranks = json_object_get(job, "ranks");
    session->size = json_array_size(ranks);
    session->ranks = lb_calloc(session->size, sizeof *session->ranks);
    session->focus = memset(lb_malloc(session->size), true, session->size);
    bool ok = json_is_array(ranks)
                  ? watch_signals(session) || lb_fail(error, "cannot watch signals")
                  : lb_fail(error, "job %u has ended", session->job);
    for (size_t rank = 0; rank < session->size; rank++) {
        lb_debuggee *one = &session->ranks[rank];
        json_unpack(json_array_get(ranks, rank), "[ii]", &one->process, &one->first_choice);
        snprintf(one->why, sizeof one->why, one->process ? "stopped" : "exited");
    }
    ok = ok && attach(session, 1, error);
    if (ok && !quiet)
        announce(session, job);
    json_decref(job);
    return ok;
}

int lb_debugger_close(lb_debugger *session, bool failed)
{
    bool alive = lb_debugger_is_alive(session);
    int status = failed                     ? OWN_FAILURE
                 : alive && session->is_own ? session->trouble
                                            : LB_EXIT_RELEASED;
    if (alive && session->is_own)
        lb_debugger_tell(session, lb_gang_message("suspend", session->job));
    lb_breakpoint_remove(session, 0);
    detach(session);
    lb_channel_close(session->scheduler);
    json_decref(session->idle);
    free(session->ranks);
    free(session->threads);
    free(session->focus);
    return status;
}
