/* Parents spawn two children, whose ranks have the same numbers as theirs, and outlive them. */
#include <unistd.h>

#include "check.h"

#define COUNT 100000

static void exchange_with_all(MPI_Comm others, int own_side)
{
    int remote = 0;
    MPI_Comm_remote_size(others, &remote);
    int *out = words(100 * own_side + rank, COUNT);
    int *in = words(0, (size_t)remote * COUNT);
    MPI_Allgather(out, COUNT, MPI_INT, in, COUNT, MPI_INT, others);
    for (int other = 0; other < remote; other++) {
        MPI_Sendrecv(out, COUNT, MPI_INT, other, 0, in + (size_t)other * COUNT, COUNT, MPI_INT,
                     other, 0, others, MPI_STATUS_IGNORE);
        CHECK(are_words(in + (size_t)other * COUNT, 100 * !own_side + other, COUNT));
    }
    free(out);
    free(in);
}

int main(int argc, char **argv)
{
    (void)argc;
    begin(MPI_THREAD_SINGLE);
    MPI_Comm others;
    MPI_Comm_get_parent(&others);
    int child = others != MPI_COMM_NULL;
    if (!child)
        MPI_Comm_spawn(argv[0], MPI_ARGV_NULL, 2, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &others,
                       MPI_ERRCODES_IGNORE);
    exchange_with_all(others, child);
    MPI_Comm_disconnect(&others);
    if (child)
        return MPI_Finalize();
    /* Longer than the BTL waits before it takes a closed connection for a death. */
    for (int i = 0; i < 40; i++) {
        usleep(100000);
        MPI_Barrier(MPI_COMM_WORLD);
    }
    return end();
}
