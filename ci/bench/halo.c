/* Usage: halo LAPS
 * In each lap, each rank exchanges a halo with both neighbours in a ring, in five MPI calls. Every
 * hundredth lap ends with a reduction. */
#include <mpi.h>
#include <stdlib.h>

enum {
    HALO = 32
};

int main(int argc, char **argv)
{
    int rank = 0;
    int size = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    long laps = strtol(argv[1], NULL, 10);
    int neighbours[] = {(rank + 1) % size, (rank + size - 1) % size};
    double own[HALO] = {0};
    double halos[2][HALO];
    for (long lap = 1; lap <= laps; lap++) {
        MPI_Request requests[4];
        for (int side = 0; side < 2; side++) {
            MPI_Irecv(halos[side], HALO, MPI_DOUBLE, neighbours[side], 0, MPI_COMM_WORLD,
                      &requests[side]);
            MPI_Isend(own, HALO, MPI_DOUBLE, neighbours[side], 0, MPI_COMM_WORLD,
                      &requests[2 + side]);
        }
        MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
        for (int i = 0; i < HALO; i++)
            own[i] = (halos[0][i] + halos[1][i]) / 2 + rank;
        if (lap % 100 == 0)
            MPI_Allreduce(MPI_IN_PLACE, own, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    }
    return MPI_Finalize();
}
