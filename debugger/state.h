/* What the debugger knows of a job, its ranks and their threads. The modules that act on this state
 * call each other in one direction only:
 *
 *   main -> line_editor -> commands, session -> control
 *        -> breakpoints, inspect, mpi_errors, waiting -> attach, stack -> python_stack
 *        -> gdb_events -> gdb, scheduler_link */
#pragma once

#include <sys/queue.h>

#include "debugger/gdb.h"
#include "scheduler/protocol.h"

typedef struct {
    pid_t process;         /* 0 once it has gone */
    pid_t initial_thread;  /* the one to select on attaching, by the kernel's number; or 0 */
    long thread;           /* the one that commands are about, by its GDB's number */
    long error_breakpoint; /* GDB's number for the one at fatal MPI errors, or 0 */
    size_t frames_up;      /* how far `up` has gone, in frames with source lines */
    char why[256];         /* it has stopped, or gone */
    bool by_event;         /* It has stopped by itself, so its innermost frame is of interest. */
    bool has_crashed;
    bool at_watchpoint;
    bool at_start; /* before main */
} lb_debuggee;

typedef struct {
    long number; /* in its rank's GDB */
    size_t rank;
    bool runs, told_to_stop;
} lb_rank_thread;

typedef struct lb_breakpoint {
    TAILQ_ENTRY(lb_breakpoint) next;
    long number;
    char *description;
    char *watched; /* a watchpoint's expression, or NULL */
    long in_gdb[]; /* its number in each rank's GDB, or 0 */
} lb_breakpoint;

typedef struct {
    lb_gdb *gdbs; /* one, with rank r as its inferior r + 1; or one for each rank */
    size_t gdb_count;
    lb_channel *scheduler;
    uint32_t job;
    int signals; /* a signalfd */
    lb_debuggee *ranks;
    size_t size;
    lb_rank_thread *threads;
    size_t thread_count;
    bool *focus;
    TAILQ_HEAD(, lb_breakpoint) breakpoints;
    long last_breakpoint;
    lb_time patience; /* how long other ranks run on after one has stopped at a breakpoint */

    /* Since the ranks were last resumed. */
    bool has_slice;
    bool is_out_of_patience;
    bool crashed;
    bool has_mpi_error;
    unsigned events;      /* stops that ranks have made by themselves */
    lb_gang_message idle; /* LB_GANG_IDLE if all running ranks wait, and else LB_GANG_NOTHING */

    bool is_attached;
    int exit_status; /* for a crash, an MPI error, a deadlock or a rank that has failed; or 0 */
    bool is_own;     /* The job ends with the debugger. */
    bool is_over;    /* The debugger is to exit. */
} lb_debugger;

static inline lb_gdb *lb_gdb_of(const lb_debugger *session, size_t rank)
{
    return &session->gdbs[session->gdb_count == 1 ? 0 : rank];
}
