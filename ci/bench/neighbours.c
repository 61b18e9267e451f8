/* Times incompressible messages, checks them, and prints JSON: `neighbours SIZE ROUNDS`.
 * Of two ranks, the first streams to the second. More exchange with both neighbours in a circle. */
#include <mpi.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

static int rank, ranks, words;

static uint64_t word(int sender, int i)
{
    uint64_t mixed = ((uint64_t)sender << 32 | (uint32_t)i) * 0x9e3779b97f4a7c15U;
    return (mixed ^ mixed >> 29) * 0xbf58476d1ce4e5b9U;
}

static int neighbour(int side)
{
    return (rank + ranks + 2 * side - 1) % ranks;
}

static void exchange(const uint64_t *sent, uint64_t *got)
{
    MPI_Request requests[4];
    int count = 0;
    for (int side = 0; side < 2; side++) {
        if (ranks > 2 || (rank == 1 && side == 0))
            MPI_Irecv(got + (size_t)side * words, words, MPI_UINT64_T, neighbour(side), 0,
                      MPI_COMM_WORLD, &requests[count++]);
        if (ranks > 2 || (rank == 0 && side == 1))
            MPI_Isend(sent, words, MPI_UINT64_T, neighbour(side), 0, MPI_COMM_WORLD,
                      &requests[count++]);
    }
    MPI_Waitall(count, requests, MPI_STATUSES_IGNORE);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    words = argc == 3 ? (int)(strtol(argv[1], NULL, 10) / 8) : 0;
    long rounds = argc == 3 ? strtol(argv[2], NULL, 10) : 0;
    uint64_t *sent = calloc(3 * (size_t)words + 1, sizeof *sent);
    uint64_t *got = sent + words;
    for (int i = 0; i < words; i++)
        sent[i] = word(rank, i);
    exchange(sent, got);
    MPI_Barrier(MPI_COMM_WORLD);
    double began = MPI_Wtime();
    for (long round = 0; round < rounds; round++)
        exchange(sent, got);
    MPI_Barrier(MPI_COMM_WORLD);
    double seconds = MPI_Wtime() - began;
    for (int i = 0; i < (ranks > 2 ? 2 : rank) * words; i++)
        if (got[i] != word(neighbour(i / words), i % words))
            MPI_Abort(MPI_COMM_WORLD, 1);
    if (rank == 0)
        printf("{\"seconds\": %.9f}\n", seconds);
    free(sent);
    return MPI_Finalize();
}
