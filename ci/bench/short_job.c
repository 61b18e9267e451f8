/* A short job with no memory of its own: a ring exchange and a sum, both checked. Rank 0 then
 * prints a line and waits for its input to end, so that the job's memory can be measured. */
#include <mpi.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    int rank = 0;
    int ranks = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    int left = (rank + ranks - 1) % ranks;
    int received = -1;
    MPI_Sendrecv(&rank, 1, MPI_INT, (rank + 1) % ranks, 0, &received, 1, MPI_INT, left, 0,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    int right_ones = received == left;
    MPI_Allreduce(MPI_IN_PLACE, &right_ones, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    if (rank == 0) {
        printf("%d\n", right_ones);
        fflush(stdout);
        while (getchar() != EOF)
            continue;
    }
    MPI_Barrier(MPI_COMM_WORLD); /* Ranks sleep here, whereas they would poll in MPI_Finalize. */
    MPI_Finalize();
    return right_ones != ranks;
}
