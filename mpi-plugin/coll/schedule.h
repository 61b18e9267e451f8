/* The algorithms of the collectives, as schedules: who exchanges which data with whom in each step.
 * They know no MPI and no network, and do no I/O.
 *
 * A circuit joins two hosts, so in a step each rank has at most one partner. And since each new
 * partner costs a set-up, all the algorithms walk the dimensions of a hypercube or a grid.
 *
 * Where the number of ranks is no power of two, the first ranks are folded in pairs, as in Open
 * MPI's own recursive doubling. One rank of a pair takes over the other's data in a first step,
 * stands for both in the hypercube, and hands back the result in a last step. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define LB_NO_PARTNER UINT32_MAX
#define LB_MAX_STEPS 128
#define LB_MAX_DIMENSIONS 16
#define LB_MAX_SCHEDULES (LB_MAX_DIMENSIONS + 1) /* for one call */

/* Each rank has a buffer of units, in which the schedule moves and combines data. */
typedef enum {
    LB_BROADCAST, /* a unit is a byte */
    LB_ALLREDUCE, /* an element */
    LB_ALLGATHER, /* one rank's block */
    LB_ALLTOALL,  /* the block from one rank to another */
} lb_collective_kind;

typedef struct {
    lb_collective_kind kind;
    uint32_t ranks;     /* from 2 to below 2^LB_MAX_DIMENSIONS */
    uint32_t root;      /* of a broadcast */
    uint64_t units;     /* in the result */
    uint64_t unit_size; /* bytes */
    /* An all-to-all may take its steps backwards, to begin with the circuits that the last one has
     * left. */
    bool backwards;
} lb_collective;

typedef struct {
    lb_collective call;
    bool folded;
    uint32_t dimensions;
    /* A broadcast or an allreduce splits its data in the first so many dimensions, sends the parts
     * whole in the others, and then joins them again. That takes more steps, but fewer bytes. */
    uint32_t halvings;
    /* An all-to-all is a grid of these sizes. Along each, every rank meets every other. */
    uint32_t radices[LB_MAX_DIMENSIONS];
} lb_schedule;

/* Fills in the schedules that carry out the call, and returns their number. */
size_t lb_schedules_for(const lb_collective *call, lb_schedule all[LB_MAX_SCHEDULES]);

size_t lb_schedule_steps(const lb_schedule *schedule);

/* Steps with the same pairing join the same ranks. */
uint32_t lb_schedule_pairing(const lb_schedule *schedule, size_t step);

/* Whether a rank combines what it receives with what it has, the lower rank's operand first.
 * Otherwise what it receives takes the place of what it has. */
bool lb_schedule_reduces(const lb_schedule *schedule, size_t step);

uint32_t lb_schedule_partner(const lb_schedule *schedule, size_t step, uint32_t rank);

/* The units that a rank with a partner sends. */
uint64_t lb_schedule_sent(const lb_schedule *schedule, size_t step, uint32_t rank);

typedef struct {
    uint64_t first, count;
} lb_unit_span;

/* The places that a rank with a partner sends from, or receives into, in the message's order. There
 * must be room for twice as many spans as ranks. Returns their number. */
size_t lb_schedule_spans(const lb_schedule *schedule, size_t step, uint32_t rank, bool sends,
                         lb_unit_span *spans);

/* The buffer is the result itself, except in a folded all-to-all. These give its size, and the
 * places of the rank's block for another and of the other's block for it. */
uint64_t lb_schedule_buffer(const lb_schedule *schedule);
uint64_t lb_schedule_input(const lb_schedule *schedule, uint32_t rank, uint32_t to);
uint64_t lb_schedule_output(const lb_schedule *schedule, uint32_t rank, uint32_t from);
