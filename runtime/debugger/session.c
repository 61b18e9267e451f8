/* Attaching to a job, following what becomes of it, and letting it go. */
#include "runtime/debugger/session.h"

#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "common/memory.h"

#define SIGNAL_STATUS 128
#define OWN_FAILURE 125

static lb_thread *thread_of(const lb_session *session, long number)
{
    for (size_t i = 0; i < session->thread_count; i++)
        if (session->threads[i].number == number)
            return &session->threads[i];
    return NULL;
}

/* Of a group such as "i3"; the job's size for one that is no rank. */
static size_t rank_of(const lb_session *session, const char *group)
{
    size_t rank = *group ? strtoul(group + 1, NULL, 10) - 1 : SIZE_MAX;
    return rank < session->size ? rank : session->size;
}

static int signal_named(const char *name)
{
    for (int number = 1; number < NSIG; number++)
        if (sigabbrev_np(number) && strlen(name) > 3 && !strcmp(sigabbrev_np(number), name + 3))
            return number;
    return 0;
}

static void note_signal(lb_session *session, lb_debuggee *rank, int number)
{
    snprintf(rank->why, sizeof rank->why, "got SIG%s (%s)", sigabbrev_np(number),
             sigdescr_np(number));
    session->crashed = true;
    session->trouble = SIGNAL_STATUS + number;
}

void lb_session_note_stop(lb_session *session, lb_thread thread, const char *why)
{
    lb_debuggee *rank = &session->ranks[thread.rank];
    snprintf(rank->why, sizeof rank->why, "%s", why);
    rank->thread = thread.number;
    rank->by_event = true;
    session->events++;
}

static void on_stopped(lb_session *session, const json_t *record)
{
    lb_thread *thread = thread_of(session, lb_mi_number(record, "thread-id"));
    const char *reason = lb_json_text(record, "reason");
    int signal = signal_named(lb_json_text(record, "signal-name"));
    if (!thread)
        return;
    thread->runs = thread->told_to_stop = false;
    lb_debuggee *rank = &session->ranks[thread->rank];
    if (!*reason || rank->by_event || (!signal && strcmp(reason, "signal-received") == 0))
        return;
    if (strcmp(reason, "breakpoint-hit") == 0)
        thread->hit = lb_mi_number(record, "bkptno");
    else if (rank->step.detour && !signal)
        thread->hit = LB_END_OF_DETOUR;
    else
        lb_session_note_stop(session, *thread, "stopped");
    if (signal)
        note_signal(session, rank, signal);
}

static void on_exit_of(lb_session *session, lb_debuggee *rank, const json_t *record)
{
    int status = (int)strtol(lb_json_text(record, "exit-code"), NULL, 8);
    if (json_object_get(record, "exit-code"))
        snprintf(rank->why, sizeof rank->why, "exited with status %d", status);
    else
        snprintf(rank->why, sizeof rank->why, "ended by a signal");
    rank->process = 0;
    if (!session->trouble)
        session->trouble = json_object_get(record, "exit-code") ? status : SIGNAL_STATUS + SIGKILL;
}

static void notice(void *context, const json_t *record)
{
    lb_session *session = context;
    const char *kind = lb_json_text(record, "kind");
    size_t rank = rank_of(
        session, lb_json_text(record, json_object_get(record, "group-id") ? "group-id" : "id"));
    lb_thread *thread = NULL;
    if (strcmp(kind, "*stopped") == 0) {
        on_stopped(session, record);
    } else if (strcmp(kind, "*running") == 0) {
        if ((thread = thread_of(session, lb_mi_number(record, "thread-id"))))
            thread->runs = true;
    } else if (strcmp(kind, "=thread-exited") == 0) {
        if ((thread = thread_of(session, lb_mi_number(record, "id"))))
            *thread = session->threads[--session->thread_count];
    } else if (strcmp(kind, "=thread-created") == 0 && rank < session->size) {
        session->threads =
            lb_realloc(session->threads, session->thread_count + 1, sizeof *session->threads);
        session->threads[session->thread_count++] =
            (lb_thread){lb_mi_number(record, "id"), rank, true, false, 0};
    } else if (strcmp(kind, "=thread-group-exited") == 0 && rank < session->size) {
        on_exit_of(session, &session->ranks[rank], record);
    }
    /* The thread of interest is the rank's first, until another has a reason to be. */
    for (size_t i = 0; strncmp(kind, "=thread-", 8) == 0 && i < session->thread_count; i++)
        if (session->threads[i].rank == rank && !thread_of(session, session->ranks[rank].thread))
            session->ranks[rank].thread = session->threads[i].number;
}

/* One without threads is on its way out. */
bool lb_session_runs(const lb_session *session, size_t rank)
{
    bool has_threads = false;
    bool runs = false;
    for (size_t i = 0; i < session->thread_count; i++) {
        has_threads |= session->threads[i].rank == rank;
        runs |= session->threads[i].rank == rank &&
                (session->threads[i].runs || session->threads[i].hit);
    }
    return session->ranks[rank].process && (runs || !has_threads);
}

bool lb_session_is_alive(const lb_session *session)
{
    for (size_t rank = 0; rank < session->size; rank++)
        if (session->ranks[rank].process)
            return true;
    return false;
}

void lb_session_tell(lb_session *session, json_t *message)
{
    lb_channel_send(session->scheduler, message, &(lb_error){0}); /* Its end shows in reading. */
    json_decref(message);
}

static bool hear_scheduler(lb_session *session, lb_error *error)
{
    for (json_t *message = NULL; lb_channel_receive(session->scheduler, 0, &message, error);) {
        if (!message)
            return true;
        const char *op = lb_json_text(message, "op");
        if (strcmp(op, "turn") == 0)
            session->has_turn = json_is_true(json_object_get(message, "on"));
        if (strcmp(op, "idle") == 0 && !session->idle)
            session->idle = json_incref(message);
        if (strcmp(op, "end") == 0) { /* GDB has to see the ranks die. */
            session->has_turn = true;
            lb_gdb_thaw(&session->gdb);
        }
        json_decref(message);
    }
    return lb_fail(error, "the scheduler has gone, and the job with it");
}

bool lb_session_wait(lb_session *session, lb_lines *input, lb_time deadline, bool *interrupted,
                     lb_error *error)
{
    struct pollfd watched[] = {{session->gdb.output.fd, POLLIN, 0},
                               {lb_channel_fd(session->scheduler), POLLIN, 0},
                               {session->signals, POLLIN, 0},
                               {input ? input->fd : -1, POLLIN, 0}};
    fflush(stdout);
    poll(watched, LB_COUNT(watched), lb_poll_timeout(lb_now(), deadline));
    struct signalfd_siginfo signal;
    if (watched[2].revents && read(session->signals, &signal, sizeof signal) > 0) {
        *interrupted = true;
        session->is_over |= signal.ssi_signo != SIGINT;
    }
    if (watched[3].revents)
        lb_lines_fill(input);
    return (!watched[0].revents || lb_gdb_listen(&session->gdb, error)) &&
           (!watched[1].revents || hear_scheduler(session, error));
}

static void choose_thread(lb_session *session, size_t rank, pid_t wanted)
{
    char *name = lb_format("LWP %d", wanted);
    for (size_t i = 0; i < session->thread_count; i++) {
        if (session->threads[i].rank != rank)
            continue;
        long number = session->threads[i].number;
        json_t *info = lb_gdb_call(&session->gdb, &(lb_error){0}, NULL, "-thread-info %ld", number);
        const char *found = strstr(
            lb_json_text(json_array_get(json_object_get(info, "threads"), 0), "target-id"), name);
        if (found && strchr(")", found[strlen(name)]))
            session->ranks[rank].thread = number;
        json_decref(info);
    }
    free(name);
}

static bool attach(lb_session *session, size_t rank, const json_t *entry, lb_error *error)
{
    pid_t process = (pid_t)json_integer_value(json_array_get(entry, 0));
    pid_t thread = (pid_t)json_integer_value(json_array_get(entry, 1));
    lb_debuggee *debuggee = &session->ranks[rank];
    if (rank > 0 && !lb_gdb_done(lb_gdb_call(&session->gdb, error, NULL, "-add-inferior")))
        return false;
    snprintf(debuggee->why, sizeof debuggee->why, process ? "stopped" : "exited");
    if (!process)
        return true;
    if (!lb_gdb_done(lb_gdb_call(&session->gdb, error, NULL,
                                 "-target-attach --thread-group i%zu %d", rank + 1, process)))
        return lb_fail(error, "cannot attach to rank %zu: %s", rank, error->text);
    debuggee->process = process;
    while (lb_session_runs(session, rank) && !session->is_over)
        if (!lb_session_wait(session, NULL, LB_NEVER, &(bool){false}, error))
            return false;
    if (thread && thread != process)
        choose_thread(session, rank, thread);
    return true;
}

static void announce(lb_session *session, const json_t *job)
{
    lb_hold hold = (lb_hold)lb_json_integer(job, "hold");
    size_t crashed = (size_t)lb_json_integer(job, "rank");
    for (size_t rank = 0; rank < session->size; rank++)
        session->ranks[rank].at_start = hold == LB_HOLD_START;
    if (hold == LB_HOLD_CRASH && crashed < session->size)
        note_signal(session, &session->ranks[crashed], (int)lb_json_integer(job, "signal"));
    printf("Attached to job %u, of %zu rank%s.\n", session->job, session->size,
           session->size == 1 ? "" : "s");
    if (hold == LB_HOLD_DEADLOCK) {
        session->trouble = LB_EXIT_DEADLOCK;
        puts("The job is deadlocked: every rank waits, and no message is on its way.");
        lb_waits_print(stdout, json_object_get(job, "waits"));
    }
    lb_print_stops(session, session->focus);
}

static bool watch_signals(lb_session *session)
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

bool lb_session_open(lb_session *session, const char *socket, bool quiet, lb_error *error)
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
    bool well = json_is_array(ranks)
                    ? watch_signals(session) || lb_fail(error, "cannot watch signals")
                    : lb_fail(error, "job %u has ended", session->job);
    session->gdb = (lb_gdb){.signals = session->signals, .context = session, .notice = notice};
    well = well && lb_gdb_start(&session->gdb, lb_channel_fd(session->scheduler), error) &&
           hear_scheduler(session, error);
    for (size_t rank = 0; rank < session->size && well && !session->is_over; rank++)
        well = attach(session, rank, json_array_get(ranks, rank), error);
    if (well && !quiet)
        announce(session, job);
    json_decref(job);
    return well;
}

/* The ranks are left stopped, for the scheduler to resume in their turn. */
int lb_session_close(lb_session *session, bool failed)
{
    bool alive = lb_session_is_alive(session);
    int status = failed                     ? OWN_FAILURE
                 : alive && session->is_own ? session->trouble
                                            : LB_EXIT_RELEASED;
    if (alive && session->is_own)
        lb_session_tell(session, lb_gang_message("suspend", session->job));
    for (size_t rank = 0; rank < session->size; rank++)
        if (session->ranks[rank].process)
            kill(session->ranks[rank].process, SIGSTOP);
    lb_breakpoint_remove(session, 0);
    lb_gdb_end(&session->gdb);
    lb_channel_close(session->scheduler);
    json_decref(session->idle);
    free(session->ranks);
    free(session->threads);
    free(session->focus);
    return status;
}
