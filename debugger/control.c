/* Running ranks, in the job's turns only, until all have stopped again. */
#include <stdlib.h>
#include <string.h>

#include "common/memory.h"
#include "debugger/session.h"

#define REPEAT_AFTER LB_SECOND

typedef struct {
    lb_debugger *session;
    bool *running;   /* as the scheduler knows it */
    bool halts;      /* all are to stop */
    bool is_patient; /* for as long as it takes */
    lb_time again;
} run;

static void want(const run *self)
{
    json_t *ranks = json_array();
    for (size_t rank = 0; rank < self->session->size; rank++)
        json_array_append_new(ranks, json_boolean(self->running[rank]));
    lb_debugger_tell(self->session, lb_gang_with(lb_gang_message("want", self->session->job),
                                                 "{so}", "ranks", ranks));
}

/* Returns whether any still runs. */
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
        want(self);
    return any;
}

/* The other threads go first, or one that had finished its step would be resumed with them. A rank
 * inside MPI steps out of that call, and one with no source lines left runs on. */
static bool resume(lb_debugger *session, size_t rank, const char *action, lb_error *error)
{
    lb_debuggee *debuggee = &session->ranks[rank];
    lb_gdb *gdb = lb_gdb_of(session, rank);
    lb_stack stack =
        strcmp(action, "continue") ? lb_stack_of(session, rank, debuggee->thread) : (lb_stack){0};
    long frame = lb_stack_level(&stack, stack.own);
    bool steps = stack.own < json_array_size(stack.frames);
    json_decref(stack.frames);
    *debuggee = (lb_debuggee){debuggee->process, .thread = debuggee->thread, .why = "interrupted"};
    if (!steps)
        return lb_gdb_done(lb_gdb_call(gdb, error, NULL, "-exec-continue --all"));
    long own = debuggee->thread;
    for (size_t i = 0; i < session->thread_count; i++)
        if (session->threads[i].rank == rank && session->threads[i].number != own &&
            !session->threads[i].runs)
            lb_gdb_done(lb_gdb_call(gdb, error, NULL, "-exec-continue --thread %ld",
                                    session->threads[i].number));
    if (frame > 0) {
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

/* A rank stops as a whole. GDB can miss such a request, so it is made again. */
static void stop_those_due(run *self)
{
    lb_debugger *session = self->session;
    if (lb_now() >= self->again) {
        self->again = lb_now() + REPEAT_AFTER;
        for (size_t i = 0; i < session->thread_count; i++)
            session->threads[i].told_to_stop = false;
    }
    for (lb_rank_thread *thread = NULL; (thread = next_to_stop(self));) {
        thread->told_to_stop = true;
        lb_gdb_done(lb_gdb_call(lb_gdb_of(session, thread->rank), &(lb_error){0}, NULL,
                                "-exec-interrupt --thread %ld", thread->number));
    }
}

/* Outside the job's turns the ranks are frozen on the clock, which GDB does not notice. */
static bool await_stops(run *self, lb_error *error)
{
    lb_debugger *session = self->session;
    for (unsigned events = 0;;) {
        if (session->events != events && !self->is_patient)
            lb_debugger_tell(session, lb_gang_with(lb_gang_message("remind", session->job), "{sI}",
                                                   "after", (json_int_t)session->patience));
        events = session->events;
        self->halts |= session->crashed || session->idle || session->is_out_of_patience;
        stop_those_due(self);
        if (!follow_running(self))
            return true;
        lb_time deadline = session->events != events ? 0 : self->again;
        if (!lb_debugger_wait(session, NULL, deadline, &self->halts, error))
            return false;
    }
}

static void report_idleness(lb_debugger *session)
{
    bool deadlock = json_is_true(json_object_get(session->idle, "deadlock"));
    if (!session->idle)
        return;
    session->trouble = deadlock ? LB_EXIT_DEADLOCK : session->trouble;
    puts(deadlock ? "The job is deadlocked: every rank waits, and no message is on its way."
                  : "The ranks that ran cannot go on without the others.");
    lb_waits_print(stdout, json_object_get(session->idle, "waits"));
}

/* The scheduler's answer to a request comes behind all that it has said of an earlier run. */
static bool catch_up(lb_debugger *session, lb_error *error)
{
    lb_debugger_tell(session, lb_gang_message("settings", session->job));
    for (bool caught_up = false; !caught_up;) {
        json_t *message = NULL;
        if (!lb_channel_receive(session->scheduler, LB_NEVER, &message, error))
            return false;
        caught_up = json_object_get(message, "ok");
        json_decref(message);
    }
    json_decref(session->idle);
    session->idle = NULL;
    session->has_turn = session->crashed = session->is_out_of_patience = false;
    session->events = 0;
    return true;
}

bool lb_debugger_resume(lb_debugger *session, const bool *set, const char *action, lb_error *error)
{
    run self = {.session = session,
                .running = lb_calloc(session->size, sizeof(bool)),
                .is_patient = strcmp(action, "continue") != 0};
    bool ok = lb_debugger_split(session, error) && catch_up(session, error);
    for (size_t rank = 0; rank < session->size; rank++)
        self.running[rank] = set[rank] && session->ranks[rank].process;
    want(&self);
    while (ok && !session->has_turn && !self.halts && lb_debugger_is_alive(session))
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
        report_idleness(session);
        lb_print_stops(session, set);
    }
    return ok && resumed;
}
