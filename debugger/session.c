#include "debugger/session.h"

#include <string.h>

#include "common/memory.h"
#include "common/process.h"
#include "debugger/attach.h"
#include "debugger/breakpoints.h"
#include "debugger/control.h"
#include "debugger/gdb_events.h"
#include "debugger/inspect.h"
#include "debugger/mpi_errors.h"
#include "debugger/scheduler_link.h"
#include "debugger/waiting.h"

static void announce(lb_debugger *session, const lb_gang_held *held)
{
    for (size_t rank = 0; rank < session->size; rank++)
        session->ranks[rank].at_start = held->reason == LB_HOLD_START;
    if (held->reason == LB_HOLD_CRASH && (size_t)held->rank < session->size)
        lb_debugger_note_crash(session, (size_t)held->rank, held->signal);
    if (held->reason == LB_HOLD_MPI_ERROR)
        lb_note_mpi_errors(session);
    printf("Attached to job %u, of %zu rank%s.\n", session->job, session->size,
           session->size == 1 ? "" : "s");
    if (held->reason == LB_HOLD_DEADLOCK)
        lb_debugger_report_idle(session, held->waits, true);
    lb_print_stops(session, session->focus);
}

bool lb_debugger_open(lb_debugger *session, const char *socket, bool quiet, lb_error *error)
{
    lb_gang_message reply;
    TAILQ_INIT(&session->breakpoints);
    session->scheduler = lb_channel_connect(socket, error);
    if (!session->scheduler ||
        !lb_gang_send(session->scheduler, LB_GANG_MESSAGE(LB_GANG_ATTACH, session->job), error) ||
        !lb_gang_await(session->scheduler, LB_GANG_ATTACHED, &reply, error))
        return false;
    session->size = reply.attached.count;
    session->ranks = lb_calloc(session->size, sizeof *session->ranks);
    session->focus = memset(lb_malloc(session->size), true, session->size);
    for (size_t rank = 0; rank < session->size; rank++) {
        lb_debuggee *one = &session->ranks[rank];
        one->process = reply.attached.ranks[rank].process;
        one->initial_thread = reply.attached.ranks[rank].thread;
        snprintf(one->why, sizeof one->why, one->process ? "stopped" : "exited");
    }
    bool ok = lb_debugger_watch_signals(session, error) && lb_debugger_attach(session, error);
    if (ok && !quiet)
        announce(session, &reply.attached.held);
    lb_gang_clear(&reply);
    return ok;
}

/* A job that ends with the debugger is suspended, so that it does not run until it is killed. */
int lb_debugger_close(lb_debugger *session, bool failed)
{
    bool ends_job = session->is_own && lb_debugger_is_alive(session);
    int status = failed ? LB_EXIT_OWN_FAILURE : ends_job ? session->exit_status : LB_EXIT_RELEASED;
    if (ends_job)
        lb_debugger_tell(session, LB_GANG_MESSAGE(LB_GANG_SUSPEND, session->job));
    lb_breakpoint_remove(session, 0);
    lb_debugger_detach(session);
    /* The scheduler may drop the messages that it has not read when a connection closes. */
    if (session->scheduler)
        lb_debugger_sync(session, lb_now() + LB_SHUTDOWN_GRACE, &(lb_error){0});
    lb_channel_close(session->scheduler);
    lb_gang_clear(&session->idle);
    free(session->ranks);
    free(session->threads);
    free(session->focus);
    return status;
}
