/* Timed round trips between pairs of ranks, all pairs at once. Every message has fresh data, and
 * every byte of it is verified outside the timed part. */
#pragma once

#include <mpi.h>
#include <stdbool.h>

#include "workloads/pingpong/payload.h"

typedef struct {
    MPI_Comm participants; /* the ranks that are in a pair */
    int peer;              /* in MPI_COMM_WORLD */
    bool initiates;        /* sends first, and keeps the time */
    bool synchronised;     /* all pairs start each round trip together */
    lb_payload payload;
    uint64_t seed;
    uint64_t trips;  /* so far, over all sizes, so that no message's data repeats */
    char fault[160]; /* the first wrong message that this rank received; empty for none */
} lb_round_trips;

/* Memory that lb_round_trips_run takes for messages of a size. */
size_t lb_round_trips_bytes(size_t size);

/* Collective over the participants. On an initiating rank, fills `round_trips` with `count` times
 * in seconds unless it is NULL. Gives, on every participant, the seconds that all pairs together
 * took. */
double lb_round_trips_run(lb_round_trips *pair, size_t size, size_t count, double *round_trips);

/* A barrier that sleeps, and so leaves the CPU to ranks that are still being timed. */
void lb_sleeping_barrier(MPI_Comm ranks);
