#include "debugger/control.h"

#include <string.h>

#include "common/memory.h"
#include "debugger/attach.h"
#include "debugger/gdb_events.h"
#include "debugger/inspect.h"
#include "debugger/mpi_errors.h"
#include "debugger/scheduler_link.h"
#include "debugger/stack.h"
#include "debugger/waiting.h"
#include "scheduler/ranges.h"

#define INTERRUPT_AGAIN_AFTER LB_SECOND

typedef struct {
    lb_debugger *session;
    bool *running;   /* by rank, as the scheduler has been told */
    bool halts;      /* All are to stop. */
    bool is_patient; /* A step is not cut short when another rank has stopped. */
    lb_time interrupt_again;
} run;

static void report_running(const run *self)
{
    lb_debugger *session = self->session;
    lb_debugger_tell(session, LB_GANG_MESSAGE(LB_GANG_RUNNING, session->job,
                                              .running = {self->running, session->size}));
}

/* Tells the scheduler of any change, and returns whether a rank still runs. */
static bool follow_running(const run *self)
{
    bool any = false;
    bool changed = false;
    for (size_t rank = 0; rank < self->session->size; rank++) {
        bool runs = lb_debugger_runs(self->session, rank);
        changed |= runs != self->running[rank];
        any |= self->running[rank] = runs;
    }
    if (changed)
        report_running(self);
    return any;
}

/* A rank inside MPI steps out of that call, and one with no source lines left runs on. The other
 * threads are resumed before the one that steps: it could otherwise finish its step first, and be
 * resumed with them. GDB cannot step through Python's lines. */
static bool resume(lb_debugger *session, size_t rank, const char *action, lb_error *error)
{
    lb_debuggee *debuggee = &session->ranks[rank];
    lb_gdb *gdb = lb_gdb_of(session, rank);
    lb_stack stack =
        strcmp(action, "continue") ? lb_stack_of(session, rank, debuggee->thread) : (lb_stack){0};
    size_t from = strcmp(action, "finish") == 0 ? stack.selected : stack.own;
    while (from < stack.count && stack.frames[from]->is_python)
        from = lb_stack_caller(&stack, from);
    long frame = lb_frame_level(stack.frames[from]);
    bool steps = from < stack.count;
    bool is_in_call = frame > 0 && (strcmp(action, "finish") != 0 || from == stack.own);
    lb_stack_clear(&stack);
    lb_catch_mpi_errors(session, rank);
    *debuggee = (lb_debuggee){debuggee->process, .thread = debuggee->thread,
                              .error_breakpoint = debuggee->error_breakpoint, .why = "interrupted"};
    if (!steps)
        return lb_gdb_done(lb_gdb_call(gdb, error, NULL, "-exec-continue --all"));
    long own = debuggee->thread;
    for (size_t i = 0; i < session->thread_count; i++)
        if (session->threads[i].rank == rank && session->threads[i].number != own &&
            !session->threads[i].runs)
            lb_gdb_done(lb_gdb_call(gdb, error, NULL, "-exec-continue --thread %ld",
                                    session->threads[i].number));
    if (is_in_call) {
        action = "finish";
        frame--;
    }
    return lb_gdb_done(
        lb_gdb_call(gdb, error, NULL, "-exec-%s --thread %ld --frame %ld", action, own, frame));
}

static lb_rank_thread *next_to_stop(const run *self)
{
    for (size_t i = 0; i < self->session->thread_count; i++) {
        lb_rank_thread *thread = &self->session->threads[i];
        if (thread->runs && !thread->told_to_stop &&
            (self->halts || self->session->ranks[thread->rank].by_event))
            return thread;
    }
    return NULL;
}

/* A rank stops as a whole. GDB can miss a request to interrupt, so that is repeated. */
static void stop_those_due(run *self)
{
    lb_debugger *session = self->session;
    if (lb_now() >= self->interrupt_again) {
        self->interrupt_again = lb_now() + INTERRUPT_AGAIN_AFTER;
        for (size_t i = 0; i < session->thread_count; i++)
            session->threads[i].told_to_stop = false;
    }
    for (lb_rank_thread *thread = NULL; (thread = next_to_stop(self));) {
        thread->told_to_stop = true;
        lb_gdb_done(lb_gdb_call(lb_gdb_of(session, thread->rank), &(lb_error){0}, NULL,
                                "-exec-interrupt --thread %ld", thread->number));
    }
}

/* Outside the job's time slices the ranks are frozen on the clock, which GDB does not notice. */
static bool await_stops(run *self, lb_error *error)
{
    lb_debugger *session = self->session;
    for (unsigned events = 0;;) {
        if (session->events != events && !self->is_patient)
            lb_debugger_tell(session, LB_GANG_MESSAGE(LB_GANG_REMIND, session->job,
                                                      .remind.after = session->patience));
        events = session->events;
        self->halts |= session->crashed || session->has_mpi_error ||
                       session->idle.op == LB_GANG_IDLE || session->is_out_of_patience;
        stop_those_due(self);
        if (!follow_running(self))
            return true;
        lb_time deadline = session->events != events ? 0 : self->interrupt_again;
        if (!lb_debugger_wait(session, NULL, deadline, &self->halts, error))
            return false;
    }
}

void lb_debugger_report_idle(lb_debugger *session, lb_gang_waits waits, bool deadlock)
{
    if (deadlock)
        session->exit_status = LB_EXIT_DEADLOCK;
    puts(deadlock ? "The job is deadlocked: every rank waits, and no message is on its way."
                  : "The ranks that ran cannot go on without the others.");
    lb_ranges_print_groups(stdout, waits.texts, waits.count);
}

/* What the scheduler has said of an earlier run must not be taken to be about this one. */
static bool forget_last_run(lb_debugger *session, lb_error *error)
{
    if (!lb_debugger_sync(session, LB_NEVER, error))
        return false;
    lb_gang_clear(&session->idle);
    session->has_slice = session->crashed = session->has_mpi_error = session->is_out_of_patience =
        false;
    session->events = 0;
    return true;
}

bool lb_debugger_resume(lb_debugger *session, const bool *set, const char *action, lb_error *error)
{
    run self = {.session = session,
                .running = lb_calloc(session->size, sizeof(bool)),
                .is_patient = strcmp(action, "continue") != 0};
    bool ok = lb_debugger_split(session, error) && forget_last_run(session, error);
    for (size_t rank = 0; rank < session->size; rank++)
        self.running[rank] = set[rank] && session->ranks[rank].process;
    report_running(&self);
    while (ok && !session->has_slice && !self.halts && lb_debugger_is_alive(session))
        ok = lb_debugger_wait(session, NULL, LB_NEVER, &self.halts, error);
    bool resumed = true;
    for (size_t rank = 0; rank < session->size && ok && resumed && !self.halts; rank++)
        if (self.running[rank] && session->ranks[rank].process &&
            !(resumed = resume(session, rank, action, error)))
            lb_bad_input(error, "rank %zu: %s", rank, error->text);
    self.halts |= !resumed;
    ok = ok && await_stops(&self, error);
    free(self.running);
    if (ok && resumed) {
        if (session->has_mpi_error)
            lb_note_mpi_errors(session);
        if (session->idle.op == LB_GANG_IDLE)
            lb_debugger_report_idle(session, session->idle.idle.waits, session->idle.idle.deadlock);
        lb_print_stops(session, set);
    }
    return ok && resumed;
}
