/* The spool: the file in which ranks and the timekeeper record a trace, for the command to read.
 *
 * It has no name, so nothing is left of it however its users end. It is a row of chunks, each with
 * a header and then records of one thread or of the timekeeper. A writer has one chunk in memory at
 * a time. Ranks map theirs, so what a killed rank has recorded is in the file. Users' programs can
 * write anywhere in it, so the reader checks what it reads. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "common/clock.h"

#define LB_CHUNK_RECORDS 2048 /* with the header */
#define LB_CHUNK_SIZE (LB_CHUNK_RECORDS * sizeof(lb_spool_record))

/* An activity is a stretch of time that something else may have had to wait for. It lasts from its
 * `time` until the time of whichever activity names it as the cause. Its id is its record's place
 * in the file, counted in records, so a cause has a lower id than its effect. 0 is none. */
typedef uint64_t lb_activity_id;

/* Whose time a thread's is. */
typedef enum {
    LB_ACTOR_PROGRAM,
    LB_ACTOR_LIBRARY, /* a thread that MPI or the shared memory has started */
    LB_ACTOR_RELAY,
    LB_ACTOR_RING,   /* a board, or a program that waits for its access to one */
    LB_ACTOR_DAEMON, /* any other of the cluster's, or the launcher */
} lb_actor;

/* The comments name the member of the record that each kind uses. */
typedef enum {
    LB_SPOOL_END, /* of what has been written in a chunk */

    LB_SPOOL_THREAD_HEADER, /* writer */
    LB_SPOOL_ENTER,         /* call */
    LB_SPOOL_LEAVE,         /* call */
    LB_SPOOL_SEND,          /* message */
    LB_SPOOL_RECEIVE,       /* message, when the program learns that it has come */
    LB_SPOOL_RELAY,         /* relay */
    LB_SPOOL_CODEC,         /* codec: it is another than for the last block to that rank */
    LB_SPOOL_FINISH,        /* activity: its cause is the rank's at the start of MPI_Finalize */

    LB_SPOOL_KEEPER_HEADER,
    LB_SPOOL_LOAD,           /* load */
    LB_SPOOL_EXIT,           /* activity: only its thread */
    LB_SPOOL_RUN,            /* activity: a thread works, or sleeps until a time of its own */
    LB_SPOOL_CROSSING,       /* activity: a packet waits for a link, and crosses it */
    LB_SPOOL_RETRANSMISSION, /* activity: a link has lost a frame, which is not yet sent again */
    LB_SPOOL_SLICE_WAIT,     /* activity: frames wait at an optical port for their slice */
} lb_spool_kind;

typedef struct {
    lb_time time;
    uint32_t kind; /* lb_spool_kind, which is written last */
    uint32_t detail;
    union {
        struct {
            uint32_t thread, first_thread; /* the clock's numbers for it and for MPI_Init's */
            uint32_t job, rank;            /* the launcher's */
        } writer;
        struct {
            uint32_t name;    /* lb_mpi_call */
            uint64_t count;   /* of the calls that the two records stand for */
            lb_time computed; /* between those, or ahead in a poll's sleep */
        } call;
        /* `detail` is a receive's number of earlier receives that have matched messages of the same
         * envelope, and are not yet recorded. */
        struct {
            uint32_t job, rank; /* of the other end */
            uint32_t communicator;
            int32_t tag;
            uint64_t bytes;
        } message;
        struct {
            uint32_t origin, destination, bytes;
        } relay;
        struct { /* `detail` is the receiving rank. */
            char name[16];
            uint32_t plain_bytes, packed_bytes;
        } codec;
        struct { /* `detail` is the directed link. */
            lb_time end, busy;
            uint64_t queue; /* the most bytes that waited */
        } load;
        struct { /* `detail` is a thread's lb_actor, or the directed link. */
            lb_activity_id cause;
            uint32_t thread, domain;
            /* The hosts of a packet that belongs to a bulk transfer; otherwise they are equal. */
            uint16_t from, to;
        } activity;
    };
} lb_spool_record;

_Static_assert(LB_CHUNK_SIZE % 4096 == 0, "a chunk can be mapped");

/* What the writers share. */
typedef struct {
    _Atomic uint32_t generation; /* It changes when a spool is begun or ended. */
    _Atomic uint32_t chunks;     /* that have been claimed */
    uint32_t max_chunks;
    _Atomic bool is_full;
} lb_spool_state;

/* The number of a chunk that no other writer has, or -1. */
static inline int64_t lb_spool_claim(lb_spool_state *state)
{
    uint32_t chunk = state->is_full ? UINT32_MAX : state->chunks++;
    if (chunk < state->max_chunks)
        return chunk;
    state->is_full = true;
    return -1;
}
