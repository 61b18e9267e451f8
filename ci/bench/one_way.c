/* Usage: one_way ROUNDS BYTES...
 * A ping-pong for any MPI. Prints half the median round trip of each size, after one warm-up. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

static int compare(const void *one, const void *other)
{
    return (*(const double *)one > *(const double *)other) -
           (*(const double *)one < *(const double *)other);
}

static double round_trip(int rank, char *data, int size)
{
    double began = MPI_Wtime();
    if (rank == 0)
        MPI_Send(data, size, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
    MPI_Recv(data, size, MPI_BYTE, !rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (rank == 1)
        MPI_Send(data, size, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
    return MPI_Wtime() - began;
}

int main(int argc, char **argv)
{
    int rank = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    int rounds = (int)strtol(argv[1], NULL, 10);
    double *times = calloc(rounds, sizeof *times);
    for (int i = 2; i < argc; i++) {
        int size = (int)strtol(argv[i], NULL, 10);
        char *data = calloc(size, 1);
        round_trip(rank, data, size);
        for (int round = 0; round < rounds; round++)
            times[round] = round_trip(rank, data, size);
        qsort(times, rounds, sizeof *times, compare);
        if (rank == 0)
            printf("%s%.9f%s", i == 2 ? "{\"seconds\": [" : ", ", times[rounds / 2] / 2,
                   i == argc - 1 ? "]}\n" : "");
        free(data);
    }
    free(times);
    return MPI_Finalize();
}
