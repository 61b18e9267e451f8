/* Running ranks, in the job's turns only, until all have stopped again. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "common/memory.h"
#include "runtime/debugger/session.h"

#define REPEAT_AFTER LB_SECOND

typedef struct {
    lb_session *session;
    bool *running;   /* as the scheduler knows it */
    bool halts;      /* all are to stop */
    bool is_patient; /* for as long as it takes */
    lb_time left;    /* of the patience, in the job's turns; LB_NEVER until a rank has stopped */
    lb_time again;
} run;

static void want(const run *self)
{
    json_t *ranks = json_array();
    for (size_t rank = 0; rank < self->session->size; rank++)
        json_array_append_new(ranks, json_boolean(self->running[rank]));
    lb_session_tell(self->session, lb_gang_with(lb_gang_message("want", self->session->job), "{so}",
                                                "ranks", ranks));
}

/* Returns whether any still runs. */
static bool follow_running(const run *self)
{
    bool any = false;
    bool changed = false;
    for (size_t rank = 0; rank < self->session->size; rank++) {
        bool runs = lb_session_runs(self->session, rank);
        changed |= runs != self->running[rank];
        any |= self->running[rank] = runs;
    }
    if (changed)
        want(self);
    return any;
}

static long number_from(lb_session *session, const char *command, long thread, const char *outer,
                        const char *key)
{
    json_t *reply = lb_gdb_call(&session->gdb, &(lb_error){0}, NULL, "%s --thread %ld --frame 0",
                                command, thread);
    long number = lb_mi_number(outer ? json_object_get(reply, outer) : reply, key);
    json_decref(reply);
    return number;
}

static long depth_of(lb_session *session, long thread)
{
    return number_from(session, "-stack-info-depth", thread, NULL, "depth");
}

static long line_of(lb_session *session, long thread)
{
    return number_from(session, "-stack-info-frame", thread, "frame", "line");
}

/* For a thread at a breakpoint that is not for it. GDB has forgotten the step that it was in, so it
 * returns to that step's frame, and then does the rest of the line. False if the step is over. */
static bool go_on(lb_session *session, lb_thread thread)
{
    lb_debuggee *rank = &session->ranks[thread.rank];
    const char *action = "continue";
    long above = 0;
    if (rank->step.action && rank->thread == thread.number) {
        above = depth_of(session, thread.number) - rank->step.depth;
        rank->step.detour = above > 0 && strcmp(rank->step.action, "step") != 0;
        action = rank->step.detour ? "finish" : "next";
        if (!rank->step.detour &&
            (above != 0 || line_of(session, thread.number) != rank->step.line))
            return false;
    }
    return lb_gdb_done(lb_gdb_call(&session->gdb, &(lb_error){0}, NULL,
                                   "-exec-%s --thread %ld --frame %ld", action, thread.number,
                                   MAX(above - 1, 0)));
}

static void judge_hits(const run *self)
{
    lb_session *session = self->session;
    for (size_t i = 0; i < session->thread_count && (session->has_turn || self->halts); i++) {
        lb_thread thread = session->threads[i];
        char why[sizeof session->ranks->why];
        session->threads[i].hit = 0;
        if (!thread.hit || session->ranks[thread.rank].by_event)
            continue;
        if (lb_breakpoint_stops(session, thread, why, sizeof why))
            lb_session_note_stop(session, thread, why);
        else if (!self->halts && !go_on(session, thread))
            lb_session_note_stop(session, thread, "stopped");
    }
}

static bool has_hits(const lb_session *session)
{
    for (size_t i = 0; i < session->thread_count; i++)
        if (session->threads[i].hit)
            return true;
    return false;
}

/* The other threads go first, or one that had finished its step would be resumed with them. A rank
 * that was interrupted inside MPI steps out of that call. */
static bool resume(lb_session *session, size_t rank, const char *action, lb_error *error)
{
    lb_debuggee *debuggee = &session->ranks[rank];
    lb_gdb *gdb = &session->gdb;
    bool steps = strcmp(action, "continue") != 0;
    lb_stack stack = steps ? lb_stack_of(session, rank, debuggee->thread) : (lb_stack){0};
    size_t frame = stack.own < json_array_size(stack.frames) ? stack.own : 0;
    json_decref(stack.frames);
    *debuggee = (lb_debuggee){debuggee->process, debuggee->thread, .why = "interrupted"};
    if (!steps)
        return lb_gdb_done(
            lb_gdb_call(gdb, error, NULL, "-exec-continue --thread-group i%zu", rank + 1));
    long own = debuggee->thread;
    for (size_t i = 0; i < session->thread_count; i++)
        if (session->threads[i].rank == rank && session->threads[i].number != own &&
            !session->threads[i].runs)
            lb_gdb_done(lb_gdb_call(gdb, error, NULL, "-exec-continue --thread %ld",
                                    session->threads[i].number));
    if (frame > 0 && strcmp(action, "finish") != 0) {
        action = "finish";
        frame--;
    }
    bool returns = strcmp(action, "finish") == 0;
    debuggee->step.action = action;
    debuggee->step.depth = depth_of(session, own) - (returns ? (long)frame + 1 : 0);
    debuggee->step.line = returns ? -1 : line_of(session, own);
    return lb_gdb_done(
        lb_gdb_call(gdb, error, NULL, "-exec-%s --thread %ld --frame %zu", action, own, frame));
}

static lb_thread *next_to_stop(const run *self)
{
    for (size_t i = 0; i < self->session->thread_count; i++) {
        lb_thread *thread = &self->session->threads[i];
        if (thread->runs && !thread->told_to_stop &&
            (self->halts || self->session->ranks[thread->rank].by_event))
            return thread;
    }
    return NULL;
}

/* A rank stops as a whole. Off the hosts that can wait, unless the user does. GDB can miss such a
 * request, so it is made again. */
static void stop_those_due(run *self)
{
    lb_session *session = self->session;
    if (lb_now() >= self->again) {
        self->again = lb_now() + REPEAT_AFTER;
        for (size_t i = 0; i < session->thread_count; i++)
            session->threads[i].told_to_stop = false;
    }
    for (lb_thread *thread = NULL;
         (session->has_turn || self->halts) && (thread = next_to_stop(self));) {
        thread->told_to_stop = true;
        lb_gdb_done(lb_gdb_call(&session->gdb, &(lb_error){0}, NULL, "-exec-interrupt --thread %ld",
                                thread->number));
    }
}

static void follow_turn(const run *self)
{
    lb_session *session = self->session;
    if (session->has_turn || self->halts) {
        lb_gdb_thaw(&session->gdb);
    } else if (!session->gdb.frozen) {
        lb_gdb_freeze(&session->gdb);
        for (size_t rank = 0; rank < session->size; rank++)
            if (self->running[rank])
                lb_gdb_freeze_process(session->ranks[rank].process);
    }
}

static bool await_stops(run *self, lb_error *error)
{
    lb_session *session = self->session;
    for (unsigned events = 0;;) {
        judge_hits(self);
        if (session->events != events && !self->is_patient)
            self->left = session->patience;
        events = session->events;
        self->halts |= session->crashed || session->idle || self->left <= 0;
        stop_those_due(self);
        if (!follow_running(self))
            return true;
        follow_turn(self);
        lb_time since = lb_now();
        bool counts = session->has_turn && self->left != LB_NEVER && !self->halts;
        bool has_news = session->events != events || (has_hits(session) && !session->gdb.frozen);
        lb_time deadline = has_news ? since : counts ? since + self->left : LB_NEVER;
        if (!lb_session_wait(session, NULL, MIN(deadline, self->again), &self->halts, error))
            return false;
        self->left -= counts ? lb_now() - since : 0;
    }
}

static void report_idleness(lb_session *session)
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
static bool catch_up(lb_session *session, lb_error *error)
{
    lb_session_tell(session, lb_gang_message("settings", session->job));
    for (bool caught_up = false; !caught_up;) {
        json_t *message = NULL;
        if (!lb_channel_receive(session->scheduler, LB_NEVER, &message, error))
            return false;
        caught_up = json_object_get(message, "ok");
        json_decref(message);
    }
    json_decref(session->idle);
    session->idle = NULL;
    session->has_turn = session->crashed = false;
    session->events = 0;
    return true;
}

bool lb_session_resume(lb_session *session, const bool *set, const char *action, lb_error *error)
{
    run self = {.session = session,
                .running = lb_calloc(session->size, sizeof(bool)),
                .is_patient = strcmp(action, "continue") != 0,
                .left = LB_NEVER};
    bool well = catch_up(session, error);
    for (size_t rank = 0; rank < session->size; rank++)
        self.running[rank] = set[rank] && session->ranks[rank].process;
    want(&self);
    while (well && !session->has_turn && !self.halts && lb_session_is_alive(session))
        well = lb_session_wait(session, NULL, LB_NEVER, &self.halts, error);
    bool resumed = true;
    for (size_t rank = 0; rank < session->size && well && resumed && !self.halts; rank++)
        if (self.running[rank] && session->ranks[rank].process &&
            !(resumed = resume(session, rank, action, error)))
            lb_refuse(error, "rank %zu: %s", rank, error->text);
    self.halts |= !resumed;
    well = well && await_stops(&self, error);
    lb_gdb_thaw(&session->gdb);
    free(self.running);
    if (well && resumed) {
        report_idleness(session);
        lb_print_stops(session, set);
    }
    return well && resumed;
}
