#include "debugger/gdb_events.h"

#include <fnmatch.h>
#include <signal.h>
#include <string.h>

#include "common/memory.h"
#include "common/printable.h"
#include "common/process.h"

static lb_rank_thread *thread_of(const lb_debugger *session, const lb_gdb *gdb, long number)
{
    for (size_t i = 0; i < session->thread_count; i++)
        if (session->threads[i].number == number &&
            lb_gdb_of(session, session->threads[i].rank) == gdb)
            return &session->threads[i];
    return NULL;
}

/* The rank of a thread group such as "i3". Returns the job's size if it is none. */
static size_t rank_of(const lb_debugger *session, const lb_gdb *gdb, const char *group)
{
    size_t inferior = group && *group == 'i' ? strtoul(group + 1, NULL, 10) : 0;
    size_t rank = (size_t)(gdb - session->gdbs) + inferior - 1;
    return inferior && rank < session->size ? rank : session->size;
}

static int signal_named(const char *name)
{
    for (int number = 1; number < NSIG; number++)
        if (sigabbrev_np(number) && strlen(name) > 3 && !strcmp(sigabbrev_np(number), name + 3))
            return number;
    return 0;
}

void lb_debugger_note_crash(lb_debugger *session, size_t rank, int number)
{
    snprintf(session->ranks[rank].why, sizeof session->ranks->why, "got SIG%s (%s)",
             sigabbrev_np(number), sigdescr_np(number));
    session->crashed = session->ranks[rank].has_crashed = true;
    session->exit_status = LB_EXIT_SIGNAL + number;
}

/* A thread that we have interrupted stops with the signal 0, or with any that happened to come. */
static bool is_interruption(const char *signal)
{
    return *signal && fnmatch("SIG@(SEGV|BUS|FPE|ILL|ABRT|TRAP|INT)", signal, FNM_EXTMATCH) != 0;
}

/* GDB reports no old value if that could not be read, and deletes a watchpoint whose scope ends. */
static void note_breakpoint(lb_debuggee *rank, const lb_breakpoint *one, long in_gdb,
                            const lb_mi_record *record)
{
    const lb_mi_change *change = record->change;
    if (in_gdb == lb_mi_number(record->breakpoint_number)) {
        snprintf(rank->why, sizeof rank->why, "at breakpoint %ld", one->number);
    } else if (in_gdb == lb_mi_number(record->ended_watchpoint)) {
        snprintf(rank->why, sizeof rank->why, "left the scope of watchpoint %ld (%s)", one->number,
                 LB_SHOWN(one->watched));
    } else if (change && record->watchpoint && in_gdb == lb_mi_number(record->watchpoint->number)) {
        snprintf(rank->why, sizeof rank->why, "at watchpoint %ld (%s: %s -> %s)", one->number,
                 LB_SHOWN(one->watched), LB_SHOWN(change->before ? change->before : "?"),
                 LB_SHOWN(change->after ? change->after : "?"));
        rank->at_watchpoint = true;
    }
}

static void on_breakpoint_deleted(lb_debugger *session, const lb_gdb *from, long number)
{
    size_t rank = (size_t)(from - session->gdbs);
    lb_breakpoint *one = NULL;
    TAILQ_FOREACH (one, &session->breakpoints, next)
        if (one->in_gdb[rank] == number)
            one->in_gdb[rank] = 0;
}

static void on_stopped(lb_debugger *session, lb_rank_thread *thread, const lb_mi_record *record)
{
    const char *name = record->signal_name ? record->signal_name : "";
    lb_debuggee *rank = &session->ranks[thread->rank];
    thread->runs = thread->told_to_stop = false;
    if (!session->is_attached || rank->by_event || is_interruption(name))
        return;
    snprintf(rank->why, sizeof rank->why, "stopped");
    long hit = lb_mi_number(record->breakpoint_number);
    const lb_breakpoint *one = NULL;
    TAILQ_FOREACH (one, &session->breakpoints, next)
        if (one->in_gdb[thread->rank])
            note_breakpoint(rank, one, one->in_gdb[thread->rank], record);
    session->has_mpi_error |= hit && hit == rank->error_breakpoint;
    if (signal_named(name))
        lb_debugger_note_crash(session, thread->rank, signal_named(name));
    rank->thread = thread->number;
    rank->by_event = true;
    session->events++;
}

static void on_exit_of(lb_debugger *session, lb_debuggee *rank, const lb_mi_record *record)
{
    int status =
        record->exit_code ? (int)strtol(record->exit_code, NULL, 8) : LB_EXIT_SIGNAL + SIGKILL;
    if (record->exit_code)
        snprintf(rank->why, sizeof rank->why, "exited with status %d", status);
    else
        snprintf(rank->why, sizeof rank->why, "ended by a signal");
    rank->process = 0;
    if (!session->exit_status)
        session->exit_status = status;
}

/* If the rank's selected thread does not exist, its first thread is selected. */
static void ensure_selected_thread(lb_debugger *session, size_t rank)
{
    for (size_t i = 0; i < session->thread_count; i++)
        if (session->threads[i].rank == rank &&
            !thread_of(session, lb_gdb_of(session, rank), session->ranks[rank].thread))
            session->ranks[rank].thread = session->threads[i].number;
}

void lb_debugger_take_event(void *context, const lb_gdb *from, const lb_mi_record *record)
{
    lb_debugger *session = context;
    const char *kind = record->kind;
    lb_rank_thread *thread =
        thread_of(session, from, lb_mi_number(*kind == '*' ? record->thread_id : record->id));
    size_t rank = rank_of(session, from, record->group_id ? record->group_id : record->id);
    if (strcmp(kind, "*stopped") == 0 && thread) {
        on_stopped(session, thread, record);
    } else if (strcmp(kind, "*running") == 0 && thread) {
        thread->runs = true;
    } else if (strcmp(kind, "*running") == 0 && !lb_mi_number(record->thread_id)) { /* "all" */
        for (size_t i = 0; i < session->thread_count; i++)
            session->threads[i].runs |= lb_gdb_of(session, session->threads[i].rank) == from;
    } else if (strcmp(kind, "=thread-exited") == 0 && thread) {
        *thread = session->threads[--session->thread_count];
        ensure_selected_thread(session, rank);
    } else if (strcmp(kind, "=thread-created") == 0 && rank < session->size) {
        session->threads =
            lb_realloc(session->threads, session->thread_count + 1, sizeof *session->threads);
        session->threads[session->thread_count++] =
            (lb_rank_thread){lb_mi_number(record->id), rank, .runs = true};
        ensure_selected_thread(session, rank);
    } else if (strcmp(kind, "=breakpoint-deleted") == 0) {
        on_breakpoint_deleted(session, from, lb_mi_number(record->id));
    } else if (strcmp(kind, "=thread-group-exited") == 0 && rank < session->size) {
        on_exit_of(session, &session->ranks[rank], record);
    }
}

/* A rank without threads is being attached to or is exiting, and counts as running. */
bool lb_debugger_runs(const lb_debugger *session, size_t rank)
{
    bool has_threads = false;
    bool runs = false;
    for (size_t i = 0; i < session->thread_count; i++) {
        has_threads |= session->threads[i].rank == rank;
        runs |= session->threads[i].rank == rank && session->threads[i].runs;
    }
    return session->ranks[rank].process && (runs || !has_threads);
}

bool lb_debugger_is_alive(const lb_debugger *session)
{
    for (size_t rank = 0; rank < session->size; rank++)
        if (session->ranks[rank].process)
            return true;
    return false;
}
