/* Known loads for the emulation. Rank 0 prints {"seconds": [each rank's]}.
 *   probe stream SHIFT BYTES   every rank sends BYTES to the rank SHIFT further on, all at once
 *   probe compute STEPS        every rank works through a chain of dependent steps */
#include <mpi.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define PIECE 32768 /* small enough to need no rendezvous */

static int rank, ranks;

/* The first barrier gathers the ranks, so that the second lets them go at much the same time. */
static double start_together(void)
{
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Barrier(MPI_COMM_WORLD);
    return MPI_Wtime();
}

static double stream(int shift, int pieces)
{
    char *memory = calloc((size_t)pieces + 1, PIECE);
    MPI_Request *requests = calloc(2 * (size_t)pieces, sizeof(MPI_Request));
    int to = (rank + shift) % ranks;
    int from = (rank + ranks - shift) % ranks;
    memset(memory, 1, ((size_t)pieces + 1) * PIECE);
    for (int i = 0; i < pieces; i++)
        MPI_Irecv(memory + (size_t)(i + 1) * PIECE, PIECE, MPI_BYTE, from, 0, MPI_COMM_WORLD,
                  &requests[i]);
    double began = start_together();
    for (int i = 0; i < pieces; i++)
        MPI_Isend(memory, PIECE, MPI_BYTE, to, 0, MPI_COMM_WORLD, &requests[pieces + i]);
    MPI_Waitall(2 * pieces, requests, MPI_STATUSES_IGNORE);
    double seconds = MPI_Wtime() - began;
    free(requests);
    free(memory);
    return seconds;
}

static double compute(long steps)
{
    static volatile uint64_t result = 1;
    double began = start_together();
    uint64_t value = result;
    for (long i = 0; i < steps; i++)
        value = (value ^ value >> 7) * 0x9e3779b97f4a7c15;
    result = value;
    MPI_Barrier(MPI_COMM_WORLD); /* A rank's own clock would hide that it was late. */
    return MPI_Wtime() - began;
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    double seconds = 0;
    if (argc == 4 && strcmp(argv[1], "stream") == 0) {
        int shift = (int)strtol(argv[2], NULL, 10);
        stream(shift, 2); /* makes the connections */
        seconds = stream(shift, (int)(strtol(argv[3], NULL, 10) / PIECE));
    } else if (argc == 3 && strcmp(argv[1], "compute") == 0) {
        compute(0);
        seconds = compute(strtol(argv[2], NULL, 10));
    } else {
        MPI_Abort(MPI_COMM_WORLD, 2);
    }
    double *all = calloc((size_t)ranks, sizeof *all);
    MPI_Gather(&seconds, 1, MPI_DOUBLE, all, 1, MPI_DOUBLE, 0, MPI_COMM_WORLD);
    for (int i = 0; i < ranks && rank == 0; i++)
        printf("%s%.9f%s", i ? ", " : "{\"seconds\": [", all[i], i + 1 < ranks ? "" : "]}\n");
    free(all);
    MPI_Finalize();
    return 0;
}
