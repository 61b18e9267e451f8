/* Two ranks exchange messages, and between them read the clock and do so many steps of work.
 * Prints the nanoseconds that it took. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    SIZE = 20000
};

int main(int argc, char **argv)
{
    static char out[SIZE];
    static char in[SIZE];
    int rank = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    long steps = strtol(argv[1], NULL, 10);
    double began = MPI_Wtime();
    for (int turn = 0; turn < 40; turn++) {
        MPI_Sendrecv(out, SIZE, MPI_CHAR, !rank, 0, in, SIZE, MPI_CHAR, !rank, 0, MPI_COMM_WORLD,
                     MPI_STATUS_IGNORE);
        MPI_Wtime();
        for (volatile long step = 0; step < steps; step++)
            continue;
    }
    if (rank == 0)
        printf("%.0f\n", 1e9 * (MPI_Wtime() - began));
    return MPI_Finalize();
}
