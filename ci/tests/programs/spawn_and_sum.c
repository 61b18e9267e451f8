/* Two ranks start two more, and all four add up their ranks. */
#include <mpi.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm parent;
    MPI_Comm_get_parent(&parent);
    MPI_Comm others = parent;
    if (parent == MPI_COMM_NULL)
        MPI_Comm_spawn(argv[0], MPI_ARGV_NULL, 2, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &others,
                       MPI_ERRCODES_IGNORE);
    MPI_Comm all;
    MPI_Intercomm_merge(others, parent != MPI_COMM_NULL, &all);
    int rank = 0;
    int sum = 0;
    MPI_Comm_rank(all, &rank);
    MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, all);
    if (rank == 0)
        printf("sum %d\n", sum);
    MPI_Comm_free(&all);
    MPI_Comm_disconnect(&others);
    return MPI_Finalize();
}
