/* Usage: patterns all|random|hot|SHIFT WARM_ROUNDS ROUNDS
 * Prints {"seconds": the slowest rank's for the last rounds}. In a round each rank sends to all
 * others, to three that a fixed seed picks, to rank 0, or a larger message to the rank that is
 * SHIFT further on. */
#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define BYTES 49152
#define SHIFTED_BYTES 262144
#define RANDOM_PARTNERS 3

static int rank, ranks;

static bool sends(const char *pattern, int from, int to)
{
    if (from == to || strcmp(pattern, "random") != 0)
        return from != to && (strcmp(pattern, "all") == 0 || to == 0);
    unsigned short seed[3] = {1, (unsigned short)from, 7};
    bool picked = false;
    for (int i = 0; i < 2 * RANDOM_PARTNERS; i++)
        picked |= nrand48(seed) % ranks == to && i >= RANDOM_PARTNERS;
    return picked;
}

static void exchange(const char *pattern, char *memory, MPI_Request *requests)
{
    int shift = (int)strtol(pattern, NULL, 10);
    if (shift) {
        MPI_Sendrecv(memory, SHIFTED_BYTES, MPI_BYTE, (rank + shift) % ranks, 0,
                     memory + SHIFTED_BYTES, SHIFTED_BYTES, MPI_BYTE,
                     (rank + ranks - shift) % ranks, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        return;
    }
    int count = 0;
    for (int step = 1; step < ranks; step++) {
        int from = (rank + ranks - step) % ranks;
        int to = (rank + step) % ranks;
        if (sends(pattern, from, rank))
            MPI_Irecv(memory + (size_t)step * BYTES, BYTES, MPI_BYTE, from, 0, MPI_COMM_WORLD,
                      &requests[count++]);
        if (sends(pattern, rank, to))
            MPI_Isend(memory, BYTES, MPI_BYTE, to, 0, MPI_COMM_WORLD, &requests[count++]);
    }
    MPI_Waitall(count, requests, MPI_STATUSES_IGNORE);
    MPI_Barrier(MPI_COMM_WORLD);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    if (argc != 4)
        MPI_Abort(MPI_COMM_WORLD, 2);
    char *memory = calloc(1, (size_t)ranks * BYTES + 2 * SHIFTED_BYTES);
    MPI_Request *requests = calloc(2 * (size_t)ranks, sizeof(MPI_Request));
    for (long round = strtol(argv[2], NULL, 10); round > 0; round--)
        exchange(argv[1], memory, requests);
    double began = MPI_Wtime();
    for (long round = strtol(argv[3], NULL, 10); round > 0; round--)
        exchange(argv[1], memory, requests);
    if (strtol(argv[1], NULL, 10))
        MPI_Barrier(MPI_COMM_WORLD);
    double seconds = MPI_Wtime() - began;
    MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    if (rank == 0)
        printf("{\"seconds\": %.9f}\n", seconds);
    free(requests);
    free(memory);
    MPI_Finalize();
    return 0;
}
