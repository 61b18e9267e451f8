/* One message of more than 2 GiB, which compresses well enough to cross quickly. */
#include "check.h"

#define COUNT ((1 << 28) + 12345)

int main(void)
{
    begin(MPI_THREAD_SINGLE);
    int64_t *data = calloc(COUNT, sizeof *data);
    CHECK(data);
    if (rank == 0) {
        for (int64_t i = 0; i < COUNT; i += 4096)
            data[i] = i + 1;
        MPI_Send(data, COUNT, MPI_INT64_T, 1, 0, MPI_COMM_WORLD);
    } else {
        MPI_Recv(data, COUNT, MPI_INT64_T, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        for (int64_t i = 0; i < COUNT; i++)
            CHECK(data[i] == (i % 4096 ? 0 : i + 1));
    }
    free(data);
    return end();
}
