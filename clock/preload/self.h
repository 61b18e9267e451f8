/* The clock library's state, of the process and of the calling thread.
 *
 * The library is preloaded into every program of a cluster. The kernel hands it each system call
 * that the program makes (syscall user dispatch), whatever function made it. So its code runs in
 * signal handlers, before the C library is set up, and in the child of a vfork. It therefore never
 * calls malloc, takes no locks, and leaves errno as it was. What a process's threads share is
 * changed only during a turn, of which a host has one at a time. */
#pragma once

#include <poll.h>
#include <stddef.h>
#include <sys/types.h>

#include "clock/page.h"
#include "clock/preload/machine.h"

#define LB_EXPORTED __attribute__((visibility("default")))

typedef enum {
    LB_ROLE_PROGRAM,
    LB_ROLE_DAEMON,   /* The cluster's own: its computation is free. */
    LB_ROLE_LAUNCHER, /* MPI's: free too, and its timers keep real time, so that it can end a job.
                       */
} lb_role;

typedef struct {
    const lb_clock_page *page;
    lb_port_sequences *ports;
    lb_clock_part *part;
    int doorbell, watches;
    int spool; /* 0 unless it is traced */
    pid_t id;
    uint32_t domain;
    lb_role role;
    uint32_t local_rank;  /* among the host's ranks of its job, from 1; 0 outside a job */
    bool starts_ranks;    /* It is the launcher itself, and not on the way to it. */
    double speed;         /* 0 if computation is free */
    bool is_launching;    /* inside MPI_Init or MPI_Finalize */
    bool spins_in_launch; /* for other processes of its host */
    bool has_foreign_threads, has_foreign_children; /* that are not on the clock */
    bool has_signalfd, has_spinners;
    _Atomic int program_threads;
    _Atomic int interrupted_threads; /* that wait for a turn in the middle of a library call */
    _Atomic lb_time cpu_time;        /* emulated, of all its threads */
    const char *name;
} lb_process_state;

/* Memory that grows, and is kept for the thread's next use. */
typedef struct {
    void *bytes;
    size_t room;
} lb_scratch;

typedef struct {
    volatile char selector; /* The kernel reads it: whether to hand system calls to the library. */
    volatile bool is_inside;
    volatile bool is_checkpoint_pending;
    volatile uint64_t deferred_signals;
    greg_t cancelled_at;  /* the system call that a deferred cancellation has interrupted, or 0 */
    lb_thread_slot *slot; /* NULL if it is not on the clock */
    lb_thread_slot *lent; /* for the child of a vfork, which runs on this thread's memory */

    lb_time turn_began, work, work_at_turn;
    uint64_t turns;
    bool has_turn;
    bool may_read_late;  /* All its work since the turn began was inside one library call. */
    bool will_wait;      /* It sleeps if this pass of a library's loop finds nothing. */
    lb_time credit;      /* time that a polling loop has skipped, and its work has yet to use */
    lb_time credit_ends; /* the CPU time by which the loop has to poll again */
    lb_time cpu_time;    /* emulated */
    lb_time waited;      /* inside library calls, which counts as CPU time too */
    unsigned calls_at_instant;
    const lb_call *call;         /* the program's that is being served, or NULL */
    uint64_t call_serial, calls; /* its number among all so far */

    unsigned library_depth, work_depth;
    const char *library_call;
    uint64_t library_calls; /* so far */
    bool library_polls;     /* The open call is one of MPI's that never wait. */
    bool works_in_call;     /* One level of `work_depth` ends with the open call. */
    lb_time library_entered, cpu_time_at_entry;
    bool is_helper; /* A library started it. */
    int *id_address;
} lb_thread_clock;

extern lb_process_state lb_process;
extern _Thread_local lb_thread_clock lb_self __attribute__((tls_model("initial-exec")));

#define LB_THREAD_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))

static inline bool lb_is_in_library(void)
{
    return lb_self.library_depth > 0 || lb_self.is_helper;
}

/* NULL if there is no memory. What was in it is lost when it grows. */
void *lb_scratch_reserve(lb_scratch *scratch, size_t size);
void lb_scratch_release(lb_scratch *scratch);

/* For the verdict: "PROGRAM WHAT". */
void lb_note_escape(const char *program, const char *what);

/* Supplied by the part that knows MPI: whether the program with this file name launches jobs. */
bool lb_is_mpi_launcher(const char *name);

/* Likewise: how the variables begin that number a host's ranks from 0, with their "=". The list
 * ends with NULL. */
extern const char *const lb_local_rank_variables[];
