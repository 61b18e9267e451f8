/* Each rank exchanges a long message with every other, and then all add up. Rank 0 prints when
 * each rank began and ended each step, in nanoseconds since its own beginning. */
#include <mpi.h>

#include "timing.h"

enum {
    SIZE = 100000,
    MAX_RANKS = 16
};

int main(int argc, char **argv)
{
    static char out[SIZE];
    static char in[SIZE];
    static int64_t times[MAX_RANKS + 1];
    static int64_t all[MAX_RANKS * (MAX_RANKS + 1)];
    int rank = 0;
    int ranks = 0;
    MPI_Init(&argc, &argv);
    times[0] = now();
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    REQUIRE(ranks <= MAX_RANKS);
    for (int stride = 1; stride < ranks; stride++) {
        MPI_Sendrecv(out, SIZE, MPI_CHAR, (rank + stride) % ranks, stride, in, SIZE, MPI_CHAR,
                     MPI_ANY_SOURCE, stride, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        times[stride] = now();
    }
    MPI_Allreduce(out, in, SIZE, MPI_BYTE, MPI_BOR, MPI_COMM_WORLD);
    times[ranks] = now();
    MPI_Gather(times, ranks + 1, MPI_INT64_T, all, ranks + 1, MPI_INT64_T, 0, MPI_COMM_WORLD);
    for (int i = 0; rank == 0 && i < ranks * (ranks + 1); i++)
        printf("%lld\n", (long long)(all[i] - all[0]));
    return MPI_Finalize();
}
