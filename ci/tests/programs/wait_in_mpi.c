/* A loop that waits for the clock while its thread is inside MPI, as a driver's does. */
#include <mpi.h>

#include "timing.h"

static int wait_in_loop(MPI_Comm communicator, int key, void *value, void *state)
{
    (void)communicator, (void)key, (void)value, (void)state;
    for (int64_t end = now() + 20 * MILLISECOND; now() < end;)
        continue;
    return MPI_SUCCESS;
}

int main(int argc, char **argv)
{
    int key = 0;
    MPI_Comm copy = MPI_COMM_NULL;
    MPI_Init(&argc, &argv);
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, wait_in_loop, &key, NULL);
    MPI_Comm_dup(MPI_COMM_SELF, &copy);
    MPI_Comm_set_attr(copy, key, NULL);
    TIME(MPI_Comm_free(&copy));
    return MPI_Finalize();
}
