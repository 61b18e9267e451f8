/* The page that a rank shares with its host's daemon, and how it gets there. The rank may write
 * anything anywhere in it at any time. */
#pragma once

#include <fcntl.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/clock.h"

#define LB_JOB_VARIABLE "LAMBDABED_JOB"         /* the job's number */
#define LB_DAEMONS_VARIABLE "LAMBDABED_DAEMONS" /* a folder with a socket for each host */
#define LB_HOLD_VARIABLE "LAMBDABED_HOLD"       /* the library to preload for a debugger */
#define LB_SLOTS_VARIABLE "LAMBDABED_SLOTS"     /* the page's path */

#define LB_SLOT_COUNT 16
#define LB_MAX_HELPERS 32
#define LB_SPAWNED (-1) /* the rank of a process that MPI_Comm_spawn has made */

typedef enum {
    LB_SLOT_FREE,
    LB_SLOT_TAKEN,
    LB_SLOT_ASKED,
    LB_SLOT_ANSWERED
} lb_slot_state;

typedef enum {
    LB_SERVICE_DESCRIBE = 1, /* gives an lb_description */
    LB_SERVICE_YIELD,        /* ends the job's turn */
    LB_SERVICE_INPUT,        /* takes the job off the hosts until there is input */
    LB_SERVICE_MAIN,         /* the program is loaded, and a debugger may want it */
    LB_SERVICE_START,        /* a barrier at the end of MPI_Init */
    LB_SERVICE_CRASH,        /* with a signal's number; holds the job for a debugger */
    LB_SERVICE_END
} lb_service;

typedef struct {
    int64_t job, rank, turns;
    lb_time ran;
} lb_description;

typedef struct {
    int32_t service, argument;
    int32_t process, thread;
} lb_request;

typedef struct {
    _Atomic uint32_t state; /* an lb_slot_state, and the futex that the caller waits on */
    lb_request request;
    int32_t error; /* an errno value, or 0 */
    lb_description description;
} lb_slot;

typedef enum {
    LB_STANCE_BUSY,
    LB_STANCE_WAITS,     /* in a blocking MPI call */
    LB_STANCE_FINALIZES, /* waits in MPI_Finalize */
    LB_STANCE_READS,     /* waits for its standard input */
    LB_STANCE_UNKNOWN,   /* it has not answered */
} lb_stance;

/* A thread that is inside Open MPI's progress loop says what it does there. */
typedef struct {
    uint32_t stance;
    int32_t thread;
    uint32_t multiple; /* other threads may call MPI meanwhile */
    char text[240];
    uint32_t handles_signals; /* the program has a handler that may wake those threads */
} lb_answer;

typedef struct {
    char bell[64]; /* the path of a pipe that wakes the daemon */

    /* From the daemon. */
    _Atomic lb_time paused; /* in all its waits for a turn */
    _Atomic uint32_t probe;

    /* From the rank. */
    _Atomic uint32_t answered; /* the probe that `answer` is for */
    lb_answer answer;
    int32_t helpers[LB_MAX_HELPERS]; /* the threads that MPI_Init has started */
    _Atomic uint64_t activity;       /* grows with each MPI operation and arriving fragment */
    _Atomic uint64_t sent, received; /* fragments, through our BTL */

    lb_slot slots[LB_SLOT_COUNT];
} lb_slots;

/* The first and only packet to the daemon. The rank's process group is killed when that connection
 * closes, so the daemon never sends on it. */
typedef struct {
    uint32_t job;
    int32_t rank;
} lb_joining;

/* Its descriptors. The last two are there if the rank has input. */
enum {
    LB_JOIN_PAGE, /* sealed against shrinking */
    LB_JOIN_BELL,
    LB_JOIN_SOURCE, /* a pipe that the daemon copies */
    LB_JOIN_SINK,   /* to this one */
    LB_JOIN_DESCRIPTORS
};

/* This process's page, which stays mapped; or NULL outside a submitted job. */
static inline lb_slots *lb_slots_map(void)
{
    const char *path = getenv(LB_SLOTS_VARIABLE);
    int fd = path ? open(path, O_RDWR | O_CLOEXEC) : -1;
    if (fd < 0)
        return NULL;
    void *page = mmap(NULL, sizeof(lb_slots), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    close(fd);
    return page == MAP_FAILED ? NULL : page;
}
