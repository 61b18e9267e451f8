/* Sends of every kind, round a ring and then back, for the profiler to count. */
#include <mpi.h>

#define LARGE 10000

static char out[LARGE], in[2][LARGE];

static void in_every_mode(MPI_Comm comm, int to, int from)
{
    static char buffer[100 + MPI_BSEND_OVERHEAD];
    MPI_Request requests[2];
    MPI_Buffer_attach(buffer, sizeof buffer);
    MPI_Bsend(out, 100, MPI_CHAR, to, 0, comm);
    MPI_Recv(in[0], 100, MPI_CHAR, from, 0, comm, MPI_STATUS_IGNORE);
    MPI_Issend(out, 25, MPI_INT, to, 0, comm, &requests[0]);
    MPI_Irecv(in[0], 25, MPI_INT, from, 0, comm, &requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    MPI_Send(out, 100, MPI_CHAR, MPI_PROC_NULL, 0, comm);

    MPI_Recv_init(in[0], 100, MPI_CHAR, from, 0, comm, &requests[0]);
    MPI_Send_init(out, 100, MPI_CHAR, to, 0, comm, &requests[1]);
    for (int i = 0; i < 3; i++) {
        MPI_Startall(2, requests);
        // NOLINTNEXTLINE(clang-analyzer-optin.mpi.MPI-Checker): it knows no persistent requests
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    }
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);
}

int main(int argc, char **argv)
{
    int rank = 0;
    int ranks = 0;
    MPI_Comm backwards;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    int next = (rank + 1) % ranks;
    int previous = (rank + ranks - 1) % ranks;
    MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &backwards);
    in_every_mode(backwards, ranks - 1 - next, ranks - 1 - previous);
    if (rank == 0) /* a step that the others do not take */
        MPI_Send(out, LARGE - 1, MPI_CHAR, 2, 1, MPI_COMM_WORLD);
    if (rank == 2)
        MPI_Recv(in[1], LARGE, MPI_CHAR, 0, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Barrier(MPI_COMM_WORLD);
    for (int i = 0; i < 10; i++)
        MPI_Sendrecv(out, LARGE, MPI_CHAR, i % 2 ? previous : next, 0, in[1], LARGE, MPI_CHAR,
                     i % 2 ? next : previous, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Bcast(out, 777, MPI_CHAR, 0, MPI_COMM_WORLD);
    MPI_Finalize();
    return 0;
}
