/* The debugger's hold on a job: state that its few files share.
 *
 * One GDB has all ranks as long as they are only looked at: it reads each file's symbols once,
 * which is most of the cost of attaching. To be run, each rank gets its own, because GDB 13 with
 * several inferiors misreads conditions, and loses threads when one calls vfork. */
#pragma once

#include <sys/queue.h>

#include "common/ipc/channel.h"
#include "debugger/gdb.h"
#include "scheduler/protocol.h"

typedef struct {
    pid_t process;      /* 0 once it has gone */
    pid_t first_choice; /* of a thread, by the kernel's number; or 0 */
    long thread;        /* the one that commands are about, by its GDB's number */
    char why[96];       /* it has stopped, or gone */
    bool by_event;      /* it has stopped by itself, so its innermost frame is of interest */
    bool has_crashed;
    bool at_start; /* before main */
} lb_debuggee;

typedef struct {
    long number;
    size_t rank;
    bool runs, told_to_stop;
} lb_rank_thread;

typedef struct lb_breakpoint {
    TAILQ_ENTRY(lb_breakpoint) next;
    long number;
    char *description;
    long in_gdb[]; /* its number in each rank's, or 0 */
} lb_breakpoint;

typedef struct {
    lb_gdb *gdbs; /* one, with rank r as its inferior r + 1; or one for each rank */
    size_t gdb_count;
    lb_channel *scheduler;
    uint32_t job;
    int signals;
    lb_debuggee *ranks;
    size_t size;
    lb_rank_thread *threads;
    size_t thread_count;
    bool *focus;
    TAILQ_HEAD(, lb_breakpoint) breakpoints;
    long last_breakpoint;
    lb_time patience; /* with ranks that still run, after one has stopped at a breakpoint */

    bool is_attached, has_turn;
    bool is_out_of_patience;
    bool crashed;    /* since the ranks were last resumed */
    unsigned events; /* stops that ranks have made by themselves */
    json_t *idle;    /* the scheduler's word that all which run wait, or NULL */
    int trouble;     /* an exit status for a crash or a deadlock, or 0 */
    bool is_own;     /* the job ends with the debugger, */
    bool is_over;    /* which is now */
} lb_debugger;

static inline lb_gdb *lb_gdb_of(const lb_debugger *session, size_t rank)
{
    return &session->gdbs[session->gdb_count == 1 ? 0 : rank];
}

/* session.c */
bool lb_debugger_open(lb_debugger *session, const char *socket, bool quiet, lb_error *error);
bool lb_debugger_split(lb_debugger *session, lb_error *error); /* gives each rank its own GDB */
int lb_debugger_close(lb_debugger *session, bool failed);      /* returns the exit status */
void lb_debugger_tell(lb_debugger *session, json_t *message);

/* Waits for news from GDB or the scheduler, a signal, the deadline, or `input` unless that is NULL.
 * Sets *interrupted for Ctrl-C. */
bool lb_debugger_wait(lb_debugger *session, lb_lines *input, lb_time deadline, bool *interrupted,
                      lb_error *error);

/* notices.c */
void lb_debugger_notice(void *session, const lb_gdb *from, const json_t *record);
void lb_debugger_note_signal(lb_debugger *session, size_t rank, int number);
bool lb_debugger_runs(const lb_debugger *session, size_t rank);
bool lb_debugger_is_alive(const lb_debugger *session);

/* control.c. `action` is "continue", "next", "step" or "finish". Returns when all have stopped. */
bool lb_debugger_resume(lb_debugger *session, const bool *set, const char *action, lb_error *error);

/* breakpoints.c. The text is "PLACE [if CONDITION]". Removing 0 removes all. */
const lb_breakpoint *lb_breakpoint_add(lb_debugger *session, const bool *set, const char *text,
                                       lb_error *error);
bool lb_breakpoint_remove(lb_debugger *session, long number);

/* clock_code.c. Whether a frame or a breakpoint's location is in the rank's clock library. */
typedef struct {
    uint64_t first, end;
} lb_clock_code;

lb_clock_code lb_clock_code_of(pid_t process);
bool lb_is_clock_code(lb_clock_code code, const json_t *place);

/* frames.c */
typedef struct {
    json_t *frames; /* from the innermost, as GDB has them, but for the clock library's */
    bool is_cut;    /* there are more */
    size_t shown;   /* the first that is not inside MPI */
    size_t own;     /* the first from there that has source lines, or the number of frames */
} lb_stack;

lb_stack lb_stack_of(lb_debugger *session, size_t rank, long thread);
long lb_stack_level(const lb_stack *stack, size_t index); /* GDB's number for it; 0 for none */
void lb_print_stops(lb_debugger *session, const bool *set);
void lb_print_stacks(lb_debugger *session, const bool *set, bool whole, bool all_threads);
bool lb_print_value(lb_debugger *session, const bool *set, const char *expression, lb_error *error);
bool lb_print_command(lb_debugger *session, const bool *set, const char *command, lb_error *error);

/* commands.c */
bool lb_debugger_obey(lb_debugger *session, const char *line, lb_error *error);
