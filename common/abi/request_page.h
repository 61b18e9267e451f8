/* The request page: memory that a rank of a submitted job shares with the gang scheduler's daemon
 * on its host. Through it the rank calls services, and answers the probes of deadlock detection.
 *
 * To call, a thread claims a free slot, writes its request, marks the slot as asked, writes a byte
 * to the doorbell pipe, and waits on the slot's futex until it is answered. A faulty program may
 * write anything anywhere in the page at any time, so the daemon trusts nothing in it. */
#pragma once

#include <fcntl.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/clock.h"

#define LB_JOB_VARIABLE "LAMBDABED_JOB"            /* the job's number */
#define LB_DAEMONS_VARIABLE "LAMBDABED_DAEMONS"    /* a folder with a socket for each host */
#define LB_HOLD_VARIABLE "LAMBDABED_HOLD"          /* the library to preload for a debugger */
#define LB_REQUEST_PAGE_VARIABLE "LAMBDABED_SLOTS" /* the page's path */

#define LB_SERVICE_SLOTS 16
#define LB_MAX_MPI_THREADS 32
#define LB_SPAWNED (-1) /* the rank of a process that MPI_Comm_spawn has made */

typedef enum {
    LB_SERVICE_SLOT_FREE,
    LB_SERVICE_SLOT_TAKEN,
    LB_SERVICE_SLOT_ASKED,
    LB_SERVICE_SLOT_ANSWERED
} lb_service_slot_state;

typedef enum {
    LB_SERVICE_DESCRIBE = 1, /* gives an lb_gang_description */
    LB_SERVICE_YIELD,        /* ends the job's time slice */
    LB_SERVICE_INPUT,        /* takes the job off the hosts until there is input */
    LB_SERVICE_MAIN,         /* the program is loaded, and a debugger may want it */
    LB_SERVICE_START,        /* a barrier at the end of MPI_Init */
    LB_SERVICE_CRASH,        /* with a signal's number; holds the job for a debugger */
    LB_SERVICE_MPI_ERROR,    /* a fatal one; likewise holds the job */
    LB_SERVICE_END
} lb_service;

typedef struct {
    int64_t job, rank, slices;
    lb_time run_time;
} lb_gang_description;

typedef struct {
    int32_t service, argument;
    int32_t process, thread;
} lb_service_request;

typedef struct {
    _Atomic uint32_t state; /* an lb_service_slot_state, and the futex that the caller waits on */
    lb_service_request request;
    int32_t error; /* an errno value, or 0 */
    lb_gang_description description;
} lb_service_slot;

typedef enum {
    LB_RANK_BUSY,
    LB_RANK_WAITS,     /* in a blocking MPI call */
    LB_RANK_FINALIZES, /* waits in MPI_Finalize */
    LB_RANK_READS,     /* waits for its standard input */
    LB_RANK_UNKNOWN,   /* it has not answered */
} lb_rank_state;

/* A thread that is inside Open MPI's progress loop answers a probe with what it does there. */
typedef struct {
    uint32_t state; /* an lb_rank_state */
    int32_t thread;
    uint32_t multiple;        /* other threads may call MPI meanwhile */
    char text[1400];          /* what it waits for, and a line for each unmatched message */
    uint32_t handles_signals; /* the program has a handler that may wake those threads */
} lb_probe_answer;

typedef struct {
    char doorbell[64]; /* the path of a pipe that wakes the daemon */

    /* From the daemon. */
    _Atomic lb_time paused; /* the total time that the rank has waited for time slices */
    _Atomic uint32_t probe; /* the number of the latest probe */

    /* From the rank. */
    _Atomic uint32_t answered; /* the probe that `answer` is for */
    lb_probe_answer answer;
    int32_t mpi_threads[LB_MAX_MPI_THREADS]; /* the threads that MPI_Init has started */
    _Atomic uint64_t activity;       /* grows with each MPI operation and arriving fragment */
    _Atomic uint64_t sent, received; /* fragments, through our BTL */

    lb_service_slot slots[LB_SERVICE_SLOTS];
} lb_request_page;

/* The first and only packet that a rank sends to the daemon. The rank's process group is killed
 * when that connection closes, so the daemon never sends on it. */
typedef struct {
    uint32_t job;
    int32_t rank;
} lb_join_packet;

/* The descriptors that come with it. The last two are there only if the rank has input. */
enum {
    LB_JOIN_PAGE, /* sealed against shrinking */
    LB_JOIN_DOORBELL,
    LB_JOIN_SOURCE, /* the pipe from mpirun, which the daemon copies to the sink */
    LB_JOIN_SINK,   /* the pipe to the rank's standard input */
    LB_JOIN_DESCRIPTORS
};

/* This process's page, which stays mapped; or NULL outside a submitted job. */
static inline lb_request_page *lb_request_page_map(void)
{
    const char *path = getenv(LB_REQUEST_PAGE_VARIABLE);
    int fd = path ? open(path, O_RDWR | O_CLOEXEC) : -1;
    if (fd < 0)
        return NULL;
    void *page = mmap(NULL, sizeof(lb_request_page), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    close(fd);
    return page == MAP_FAILED ? NULL : page;
}
