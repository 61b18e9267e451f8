/* What the clock library offers to our own code in a process that is on a cluster's clock.
 * Anywhere else, as on a real cluster, each of these does nothing. */
#pragma once

#include <netinet/in.h>
#include <stdbool.h>
#include <sys/types.h>

#include "common/abi/mpi_calls.h"
#include "common/abi/spool.h"

#define LB_CLOCK_LIBRARY "clock.so"
#define LB_VIRTUAL_TIME_SYMBOL "lb_virtual_time_functions"

/* Copying, checking or reducing fewer bytes than this is part of a message's fixed overhead. Its
 * CPU time would measure only how cold the caches were. */
#define LB_MIN_CHARGED_BYTES 1024

/* The program's system call in which a thread waits on the clock. */
typedef struct {
    uint64_t serial; /* among the thread's calls, from 1; 0 if it waits in none */
    long number;
    uint64_t arguments[4];
    lb_time until; /* its timeout or the process's next timer, or LB_NEVER */
} lb_blocked_call;

/* A rank's time in MPI, between MPI_Init and MPI_Finalize. */
typedef struct {
    _Atomic lb_time inside; /* in which at least one of its threads was in a call */
    struct {
        _Atomic uint64_t count;
        _Atomic lb_time time;
    } calls[LB_MPI_CALL_COUNT]; /* of all its threads */
} lb_call_times;

/* The outermost call of MPI that a thread is in. */
typedef struct {
    uint64_t serial; /* It differs from that of the thread's last call. */
    bool polls;      /* It returns without waiting. So does anything outside a call. */
} lb_open_call;

typedef struct {
    bool (*is_on)(void);
    lb_time (*real_now)(void); /* for the log, which shows both times */

    /* Between these two, computation is free, as it is inside MPI's calls and in threads that those
     * start. They nest, and the outermost name is kept. */
    void (*enter_library)(const char *name);
    void (*leave_library)(void);
    const char *(*library_call)(void); /* NULL outside any */

    /* Between these two it is charged all the same: packing, reducing, compressing. They nest. */
    void (*begin_work)(void);
    void (*end_work)(void);

    /* Charges the fixed cost of sending or receiving one message. */
    void (*charge_message)(void);

    /* Waits until the common clock has reached the thread's own. System calls do so themselves, so
     * this is for reading or writing memory that others share. */
    void (*take_turn)(void);

    /* After such a write: wakes the host's threads that wait in the next two. */
    void (*wake_neighbours)(void);

    /* Grows whenever the thread reads, writes, or finds a descriptor ready. */
    unsigned (*activity)(void);

    /* Says whether the thread, if its polls find nothing, will call the next function before it
     * returns from the library. Its polls then need no turn. */
    void (*will_wait)(bool waits);

    /* Sleeps until one of the descriptors that the thread last polled is ready, or for so long. */
    void (*await_polled)(lb_time longest);

    /* One pass of a polling loop has found nothing. Time passes, and is skipped where it can be. */
    void (*note_missed_poll)(void);

    /* While a daemon holds the clock, only the head node's daemons act. It is for awaiting an
     * answer from outside the clock that is to take no time, and lapses after 5 real seconds. */
    void (*hold)(bool holds);

    /* The same, and apart from that one, but it never lapses. The other side has to keep a limit.
     */
    void (*hold_without_limit)(bool holds);

    /* Tells the verdict of something that runs outside the clock. */
    void (*note_escape)(const char *what);

    /* Takes a process with one thread off the clock for good, before an exec. */
    void (*leave_clock)(void);

    /* Of another thread of the host. /proc shows only the library's own wait. */
    lb_blocked_call (*blocked_call)(pid_t thread);

    /* Stops or resumes a process group on the clock alone, without a signal. Its work stands still,
     * and it gets no turns. SIGCONT and SIGKILL from a process on the clock resume it too. */
    void (*freeze)(pid_t group, bool freezes);

    /* Of one of the host's TCP connections, or 0. The kernel's own is in real time. */
    lb_time (*round_trip)(const struct sockaddr_in *local, const struct sockaddr_in *remote);

    /* At the end of MPI_Init. Returns the clock's number for the calling thread, or 0. */
    uint32_t (*begin_rank)(uint32_t job, uint32_t rank);

    /* At the start of MPI_Finalize, during a turn. NULL off the clock. */
    const lb_call_times *(*end_rank)(void);

    /* Whether the process began while a trace was being recorded. */
    bool (*is_traced)(void);

    /* Records something that a rank's thread does now. It takes no time, and sets `time`. */
    void (*trace)(lb_spool_record record);

    /* Says for the critical path whose time the thread's is from now on. Returns whose it was. */
    lb_actor (*act_as)(lb_actor actor);

    /* The rest is for an MPI that has no plugins, and is wrapped from outside. The first is as
     * `enter_library`, and has the call timed. */
    void (*enter_mpi)(lb_mpi_call call, lb_mpi_call_kind kind);
    lb_open_call (*open_call)(void);

    /* Begins or ends work that lasts at most until the open call returns. Returns whether there was
     * such work. */
    bool (*work_in_call)(bool works);

    /* Says that a host's ranks spin for each other on shared memory in MPI_Init and MPI_Finalize.
     */
    void (*expect_launch_spins)(void);

    /* A function that calls this reduction function of the program's, and charges its work. */
    void *(*charged_reduction)(void *function);
} lb_virtual_time_table;

/* Never NULL. */
const lb_virtual_time_table *lb_virtual_time(void);

/* Begins work unless it is on too few bytes, and returns whether it has, for the next function. */
static inline bool lb_begin_work_on(size_t bytes)
{
    if (bytes >= LB_MIN_CHARGED_BYTES)
        lb_virtual_time()->begin_work();
    return bytes >= LB_MIN_CHARGED_BYTES;
}

static inline void lb_end_work_if(bool begun)
{
    if (begun)
        lb_virtual_time()->end_work();
}
