/* What the timekeeper and the clock library share: a page of settings that all can read, and a part
 * with a slot for each thread. Each member of a class has a part that no other user gets.
 *
 * A thread writes its slot and then calls for attention. The timekeeper answers by setting the
 * state to running, and wakes the futex there. Users' programs can write anywhere in their part, so
 * the timekeeper copies and checks what it reads. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <time.h>

#include "common/abi/virtual_time.h"

/* The timekeeper's socket. It answers each connection with a byte and the descriptors below. */
#define LB_CLOCK_VARIABLE "LAMBDABED_CLOCK"
/* Set for the cluster's own daemons, whose computation takes no time. */
#define LB_DAEMON_VARIABLE "LAMBDABED_DAEMON"
/* Set for the shell that starts MPI's launcher on a host, which then counts as a part of that. */
#define LB_LAUNCHING_VARIABLE "LAMBDABED_LAUNCHING"

enum {
    LB_PAGE_FD,
    LB_PORTS_FD,
    LB_PART_FD,
    LB_DOORBELL_FD, /* an eventfd */
    LB_WATCHES_FD,  /* the part's epoll set, to which each thread adds its own */
    LB_SPOOL_FD,    /* only while a trace is being recorded */
    LB_CLOCK_FDS
};

#define LB_MAX_THREADS 65536 /* in a part */
#define LB_NO_PROCESSOR UINT32_MAX
#define LB_CLOCK_IDS (CLOCK_TAI + 1)
#define LB_CHECKPOINT_SIGNAL SIGURG /* asks a thread that computes how far it is */
#define LB_FREEZE_SIGNAL (-1)       /* is never sent, and stops threads on the clock alone */

/* A scheduling domain is a set of threads that share cores and have one turn at a time. Host n is
 * domain n. These further domains are numbered on from the count of hosts. */
enum {
    LB_DOMAIN_LAUNCHER,
    LB_DOMAIN_HEAD,
    LB_EXTRA_DOMAINS
};

typedef struct {
    uint64_t address; /* 0 for none; of a futex that processes share, its offset in the page + 1 */
    int32_t owner;    /* the process, or 0 if it is shared */
} lb_futex;

typedef struct {
    lb_time deadline; /* 0 for a turn as soon as may be; LB_NEVER for none */
    lb_futex futex;
    uint8_t for_descriptors; /* those in the thread's epoll set */
    uint8_t for_neighbours;  /* LB_NOTICE_FOR_NEIGHBOURS from another thread of the host */
} lb_wait;

typedef enum {
    LB_WOKEN_TO_RECHECK = 1, /* Something may have changed: a signal, a child, a timer. */
    LB_WOKEN_BY_DESCRIPTOR = 2,
    LB_WOKEN_BY_NEIGHBOUR = 4,
    LB_WOKEN_BY_FUTEX = 8,
} lb_wake_reason;

typedef struct {
    lb_futex futex;
    uint32_t count;     /* of waiters to wake */
    uint8_t is_barrier; /* the program asked to wake them all */
} lb_futex_wake;

typedef struct { /* in host byte order, and without padding */
    uint32_t local, remote;
    uint16_t local_port, remote_port;
} lb_tcp_ends;

typedef struct {
    lb_tcp_ends ends;
    lb_time user_timeout; /* to set; negative to leave it */
    uint8_t is_known;
    lb_time round_trip, variation, min_round_trip, timeout;
    uint64_t delivery_rate; /* bytes a second */
} lb_tcp_query;

/* Data that a thread has written to a connection ahead of the clock, and when it is to leave. */
typedef struct {
    lb_tcp_ends ends;
    _Atomic lb_time time;
} lb_early_send;

#define LB_MAX_EARLY_SENDS 8            /* of a host at a time */
#define LB_PACKET_NETWORK_PREFIX 0x0a00 /* 10.0.0.0/16 */

typedef enum {
    LB_SLOT_STATE_FREE,
    LB_SLOT_STATE_CLAIMED, /* for a thread that is being made */
    LB_SLOT_STATE_WAITING,
    LB_SLOT_STATE_RUNNING,
    LB_SLOT_STATE_AWAY, /* in a wait that the clock cannot follow */
    LB_SLOT_STATE_EXITED,
} lb_thread_state;

/* What a thread tells the timekeeper beside its state, as bits. */
typedef enum {
    LB_NOTICE_RECHECK = 1,        /* A signal has come, or real time has ended the wait. */
    LB_NOTICE_FUTEX_CHANGED = 2,  /* It no longer has the value that the thread waits on. */
    LB_NOTICE_FOR_NEIGHBOURS = 4, /* The thread has written to memory that others may poll. */
    LB_NOTICE_SIGNALLED = 8,      /* It has sent `signal`. */
    LB_NOTICE_REPLACED = 16,      /* The process has a new program, and no other threads. */
    LB_NOTICE_TCP_QUERY = 32,     /* to be answered with its next turn */
    LB_NOTICE_CALL_QUERY = 64,    /* to be answered at once, in `blocked` */
} lb_thread_notice;

typedef struct {
    _Alignas(64) _Atomic uint32_t state; /* lb_thread_state */
    _Atomic uint32_t notices;            /* lb_thread_notice, which the timekeeper clears */
    _Atomic lb_time work;                /* in all of its life */
    lb_time now;                         /* of its turn, */
    uint32_t woken_by;                   /* and why */
    bool has_own_core;                   /* then */
    lb_time worked_until;    /* when the work that it had reported before that turn was done */
    uint32_t number;         /* from 1; no other thread of the cluster ever has it */
    uint32_t actor;          /* lb_actor */
    lb_activity_id activity; /* in the spool, at its turn */
    uint16_t holds_clock;    /* A daemon awaits an answer from outside, which is to take no time. */
    uint16_t holds_without_limit; /* The same, for as long as that takes. */
    _Atomic bool is_launching;    /* Its work is free, so it needs few checkpoints. */
    _Atomic uint32_t processor;   /* at its last checkpoint since its turn, or LB_NO_PROCESSOR */
    lb_wait wait;
    lb_futex_wake wake;          /* when the next turn begins */
    lb_futex_wake early_wake;    /* in this turn, */
    _Atomic bool has_early_wake; /* until the timekeeper has carried it out */

    _Atomic int32_t process, thread; /* their ids */
    int32_t parent;
    uint32_t domain; /* its scheduling domain */
    struct {
        int32_t target, number; /* as for kill() */
        uint8_t is_daemons;     /* A daemon signals a group only to schedule a rank. */
    } signal;
    lb_tcp_query query;
    _Atomic int32_t asks_about; /* a thread of the host; a futex, and 0 once it is answered */
    lb_blocked_call blocked;    /* for other processes of the host */
    char library_call[32];      /* in which it waits, for `lambdabed waits` */

    /* Across an exec: the new program finds the slot by the first, and takes over the alarm. */
    uint32_t is_replacing;
    lb_time alarm, alarm_interval;
} lb_thread_slot;

#define LB_MAX_SPEEDS 4096 /* one for each host */

/* Where the clock library chooses TCP's ports, it takes them from here on, and leaves those below
 * to the kernel. A host has a sequence for each of its ranks, and one for all other programs. */
#define LB_FIRST_SEEDED_PORT 40960
#define LB_PORT_SEQUENCES 65

/* Only the timekeeper can write to it. */
typedef struct {
    _Atomic uint32_t home; /* the processor on which short steps are taken */
    int32_t keeper;        /* its process id */
    uint32_t host_count, cores;
    lb_time overhead;
    lb_time offsets[LB_CLOCK_IDS];      /* of each clock from CLOCK_MONOTONIC */
    double speeds[LB_MAX_SPEEDS];       /* 0 for unlimited */
    uint32_t port_seeds[LB_MAX_SPEEDS]; /* 0 where the kernel chooses all ports */
    _Atomic uint32_t sleep; /* While it sleeps, a number that its last sleep did not have; or 0. */
} lb_clock_page;

/* All users share a host's ports, and so these counts, which anybody can raise by taking ports. */
typedef struct {
    _Atomic uint32_t taken[LB_MAX_SPEEDS][LB_PORT_SEQUENCES];
} lb_port_sequences;

/* What could not be put on the clock. */
typedef struct {
    _Atomic uint32_t count;
    char last[300];    /* the last in words, */
    uint32_t user;     /* whose program those name, or 0, */
    lb_time real_time; /* and when it happened */
} lb_escapes;

typedef struct {
    _Atomic uint32_t rung;       /* the timekeeper's last sleep in which the doorbell was */
    _Atomic uint32_t slots_used; /* No slot from this one on has ever been claimed. */
    lb_spool_state spool;        /* only in the first part */
    lb_escapes escapes;

    _Alignas(64) lb_early_send early_sends[LB_MAX_SPEEDS][LB_MAX_EARLY_SENDS]; /* by host */
    _Alignas(64) _Atomic uint64_t attention[LB_MAX_THREADS / 64];
    lb_thread_slot slots[LB_MAX_THREADS];
} lb_clock_part;

static inline uint32_t lb_part_slots_used(const lb_clock_part *part)
{
    uint32_t used = part->slots_used;
    return used < LB_MAX_THREADS ? used : LB_MAX_THREADS;
}

/* The tag under which a thread adds its epoll set to its part's is its slot's number. The
 * timekeeper's own tags are greater. */
static inline void lb_part_call_attention(lb_clock_part *part, uint32_t slot)
{
    atomic_fetch_or(&part->attention[slot / 64], UINT64_C(1) << slot % 64);
}
