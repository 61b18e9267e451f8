#include "debugger/attach.h"

#include <poll.h>
#include <signal.h>

#include "common/log.h"
#include "common/memory.h"
#include "debugger/gdb_events.h"

static void choose_thread(lb_debugger *session, size_t rank)
{
    for (size_t i = 0; i < session->thread_count; i++) {
        lb_rank_thread thread = session->threads[i];
        if (thread.rank == rank && lb_gdb_kernel_id(lb_gdb_of(session, rank), thread.number) ==
                                       session->ranks[rank].initial_thread)
            session->ranks[rank].thread = thread.number;
    }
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
    if (debuggee->initial_thread && debuggee->initial_thread != debuggee->process)
        choose_thread(session, rank);
    return true;
}

static bool start_gdbs(lb_debugger *session, size_t count, lb_error *error)
{
    session->gdbs = lb_calloc(count, sizeof *session->gdbs);
    session->gdb_count = count;
    for (size_t i = 0; i < count; i++) {
        pid_t process = count == session->size ? session->ranks[i].process : 0;
        session->gdbs[i] = (lb_gdb){
            .signals = session->signals, .context = session, .on_event = lb_debugger_take_event};
        if ((process || count < session->size) &&
            !lb_gdb_start(&session->gdbs[i], lb_channel_fd(session->scheduler), process, error))
            return false;
    }
    return true;
}

static bool attach(lb_debugger *session, size_t gdb_count, lb_error *error)
{
    lb_info("attaching %zu GDBs to %zu ranks", gdb_count, session->size);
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

bool lb_debugger_attach(lb_debugger *session, lb_error *error)
{
    return attach(session, 1, error);
}

void lb_debugger_detach(lb_debugger *session)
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
    lb_debugger_detach(session);
    return attach(session, session->size, error);
}
