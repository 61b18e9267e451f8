/* Usage: rings BYTES ROUNDS
 * Sixteen ranks form a torus of 4 by 4. In a round, each exchanges with its two neighbours along
 * one axis and then along the other. Prints the slowest rank's seconds. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

static void exchange(char *memory, int bytes, const int neighbours[2])
{
    MPI_Request requests[4];
    for (int side = 0; side < 2; side++)
        MPI_Irecv(memory + (size_t)(1 + side) * bytes, bytes, MPI_BYTE, neighbours[side], 0,
                  MPI_COMM_WORLD, &requests[side]);
    for (int side = 0; side < 2; side++)
        MPI_Isend(memory, bytes, MPI_BYTE, neighbours[side], 0, MPI_COMM_WORLD,
                  &requests[2 + side]);
    MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
}

int main(int argc, char **argv)
{
    int rank = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    int bytes = (int)strtol(argv[1], NULL, 10);
    char *memory = calloc(3, (size_t)bytes);
    int row = rank / 4 * 4;
    double began = MPI_Wtime();
    for (long round = strtol(argv[2], NULL, 10); round > 0; round--) {
        exchange(memory, bytes, (int[]){row + (rank + 1) % 4, row + (rank + 3) % 4});
        exchange(memory, bytes, (int[]){(rank + 4) % 16, (rank + 12) % 16});
    }
    double seconds = MPI_Wtime() - began;
    MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    if (rank == 0)
        printf("%.9f\n", seconds);
    free(memory);
    MPI_Finalize();
    return 0;
}
