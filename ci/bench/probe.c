/* Known loads for the emulation. Rank 0 prints {"seconds": [each rank's]}.
 *   probe stream SHIFT BYTES    every rank sends BYTES to the rank SHIFT further on, all at once
 *   probe alltoall ROUNDS BYTES every rank sends BYTES to every other
 *   probe compute ROUNDS STEPS  chains of dependent steps, with barriers that are not timed
 *   probe regions ROUNDS STEPS  the same steps, shared by a team of OpenMP threads */
#include <mpi.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define PIECE 32768 /* small enough to need no rendezvous */
#define NOTICE 2e-3 /* seconds for all ranks to learn when to start */

static int rank, ranks;

/* All hosts have the same clock. */
static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

/* A barrier alone would let the ranks go one after another. */
static double start_together(void)
{
    MPI_Barrier(MPI_COMM_WORLD);
    double start = now() + NOTICE;
    MPI_Bcast(&start, 1, MPI_DOUBLE, 0, MPI_COMM_WORLD);
    struct timespec until = {(time_t)start, (long)((start - (double)(time_t)start) * 1e9)};
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL);
    return start;
}

/* Until the rank has all that is sent to it. */
static double stream(int shift, int pieces)
{
    char *memory = calloc((size_t)pieces + 1, PIECE);
    MPI_Request *requests = calloc((size_t)pieces, sizeof(MPI_Request));
    int to = (rank + shift) % ranks;
    int from = (rank + ranks - shift) % ranks;
    memset(memory, 1, ((size_t)pieces + 1) * PIECE);
    for (int i = 0; i < pieces; i++)
        MPI_Irecv(memory + (size_t)(i + 1) * PIECE, PIECE, MPI_BYTE, from, 0, MPI_COMM_WORLD,
                  &requests[i]);
    double began = start_together();
    for (int i = 0; i < pieces; i++)
        MPI_Send(memory, PIECE, MPI_BYTE, to, 0, MPI_COMM_WORLD);
    MPI_Waitall(pieces, requests, MPI_STATUSES_IGNORE);
    double seconds = now() - began;
    free(requests);
    free(memory);
    return seconds;
}

static double all_to_all(long rounds, int bytes)
{
    size_t size = (size_t)ranks * (size_t)bytes;
    char *memory = memset(malloc(2 * size), 1, 2 * size);
    MPI_Barrier(MPI_COMM_WORLD);
    double began = MPI_Wtime();
    for (long i = 0; i < rounds; i++)
        MPI_Alltoall(memory, bytes, MPI_BYTE, memory + size, bytes, MPI_BYTE, MPI_COMM_WORLD);
    double seconds = MPI_Wtime() - began;
    free(memory);
    return seconds;
}

static void chain(long steps)
{
    volatile uint64_t result = 1;
    uint64_t value = result;
    for (long i = 0; i < steps; i++)
        value = (value ^ value >> 7) * 0x9e3779b97f4a7c15;
    result = value;
}

static double compute(long rounds, long steps)
{
    double seconds = 0;
    for (long i = 0; i < rounds; i++) {
        MPI_Barrier(MPI_COMM_WORLD);
        double began = now();
        chain(steps);
        seconds += now() - began;
    }
    return seconds;
}

static double regions(long rounds, long steps)
{
    double began = now();
    for (long i = 0; i < rounds; i++) {
#pragma omp parallel for
        for (int part = 0; part < 4; part++)
            chain(steps);
    }
    return now() - began;
}

static double run(const char *load, long first, long second)
{
    if (strcmp(load, "alltoall") == 0)
        return all_to_all(first, (int)second);
    if (strcmp(load, "compute") == 0)
        return compute(first, second);
    if (strcmp(load, "regions") == 0)
        return regions(first, second);
    stream((int)first, 2); /* makes the connections */
    return stream((int)first, (int)(second / PIECE));
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    if (argc != 4)
        MPI_Abort(MPI_COMM_WORLD, 2);
    double seconds = run(argv[1], strtol(argv[2], NULL, 10), strtol(argv[3], NULL, 10));
    double *all = calloc((size_t)ranks, sizeof *all);
    MPI_Gather(&seconds, 1, MPI_DOUBLE, all, 1, MPI_DOUBLE, 0, MPI_COMM_WORLD);
    for (int i = 0; i < ranks && rank == 0; i++)
        printf("%s%.9f%s", i ? ", " : "{\"seconds\": [", all[i], i + 1 < ranks ? "" : "]}\n");
    free(all);
    MPI_Finalize();
    return 0;
}
