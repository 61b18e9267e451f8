/* Counts how often rank 0 goes to sleep: while it waits, while it polls, and while it is busy with
 * rank 1, which shares its host. The last rank is on another host. */
#include <sys/resource.h>
#include <unistd.h>

#include "check.h"

#define TURNS 50000

static struct rusage usage(void)
{
    struct rusage now;
    getrusage(RUSAGE_THREAD, &now);
    return now;
}

static double cpu_seconds(void)
{
    struct rusage now = usage();
    return (double)(now.ru_utime.tv_sec + now.ru_stime.tv_sec) +
           (double)(now.ru_utime.tv_usec + now.ru_stime.tv_usec) / 1e6;
}

static long sleeps_while_polling(void)
{
    MPI_Request request;
    int flag = 0;
    MPI_Irecv(NULL, 0, MPI_INT, ranks - 1, 9, MPI_COMM_WORLD, &request);
    long before = usage().ru_nvcsw;
    for (int i = 0; i < TURNS; i++)
        MPI_Test(&request, &flag, MPI_STATUS_IGNORE);
    for (int i = 0; i < TURNS; i++)
        MPI_Iprobe(ranks - 1, 9, MPI_COMM_WORLD, &flag, MPI_STATUS_IGNORE);
    long sleeps = usage().ru_nvcsw - before;
    MPI_Cancel(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    return sleeps;
}

static long sleeps_while_busy_locally(void)
{
    long before = usage().ru_nvcsw;
    for (int i = 0; i < TURNS; i++)
        MPI_Sendrecv(NULL, 0, MPI_INT, 1 - rank, 0, NULL, 0, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD,
                     MPI_STATUS_IGNORE);
    return usage().ru_nvcsw - before;
}

int main(void)
{
    begin(MPI_THREAD_SINGLE);
    MPI_Win window;
    MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    double before = cpu_seconds();
    if (rank == ranks - 1)
        usleep(500000);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == ranks - 1)
        usleep(500000);
    MPI_Win_lock(MPI_LOCK_SHARED, ranks - 1, 0, window);
    MPI_Win_unlock(ranks - 1, window);
    double waiting = cpu_seconds() - before;
    long polling = rank == 0 ? sleeps_while_polling() : 0;
    long busy = rank < 2 ? sleeps_while_busy_locally() : 0;
    if (rank == 0)
        printf("{\"cpu_seconds_waiting\": %f, \"sleeps_polling\": %ld, \"sleeps_busy\": %ld}\n",
               waiting, polling, busy);
    MPI_Win_free(&window);
    return MPI_Finalize();
}
