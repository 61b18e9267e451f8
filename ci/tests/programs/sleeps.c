/* Checks the plugin's sleeps, which are calls of ppoll, when run with btl_lambda_spin 0.
 * "alone": with one rank a host, no sleep may need its timeout, so the timeout is taken away.
 * "together": with all ranks on one host, no sleep may take any time.
 * "timed": on a cluster's clock, which has sleeps of its own, prints the longest round's time. */
#include <dlfcn.h>
#include <poll.h>
#include <pthread.h>
#include <sys/param.h>
#include <unistd.h>

#include "check.h"

#define REPEATS 20

static pthread_t main_thread;
static int watching, without_timeout;
static long sleeps, timed_sleeps;

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's are reserved
int ppoll(struct pollfd *fds, nfds_t count, const struct timespec *timeout, const sigset_t *mask)
{
    int (*next)(struct pollfd *, nfds_t, const struct timespec *, const sigset_t *) =
        dlsym(RTLD_NEXT, "ppoll");
    if (!watching || !pthread_equal(pthread_self(), main_thread))
        return next(fds, count, timeout, mask);
    sleeps++;
    timed_sleeps += timeout->tv_sec || timeout->tv_nsec;
    return next(fds, count, without_timeout ? NULL : timeout, mask);
}

/* Leaves any number of idle passes behind, which must not count towards the next call's sleep. */
static void poll_in_vain(int times)
{
    for (int flag = 0; times > 0; times--)
        MPI_Iprobe(MPI_ANY_SOURCE, 99, MPI_COMM_WORLD, &flag, MPI_STATUS_IGNORE);
}

static void use_collectives(MPI_Comm comm, int polls)
{
    MPI_Request requests[3];
    MPI_Comm copies[3];
    int one = 1, sum = 0, size = 0;
    MPI_Comm_size(comm, &size);
    MPI_Iallreduce(&one, &sum, 1, MPI_INT, MPI_SUM, comm, &requests[0]);
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
    CHECK(sum == size);
    MPI_Ibarrier(comm, &requests[0]);
    MPI_Ibcast(&one, 1, MPI_INT, 0, comm, &requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    poll_in_vain(polls);
    MPI_Comm_dup(comm, &copies[0]);
    MPI_Comm_dup(comm, &copies[1]);
    MPI_Comm_split(comm, 0, 0, &copies[2]);
    MPI_Comm nested[3];
    for (int i = 0; i < 4; i++)
        MPI_Comm_split(comm, MPI_UNDEFINED, 0, &nested[0]);
    for (int i = 0; i < 3; i++)
        MPI_Comm_idup(copies[i], &nested[i], &requests[i]);
    MPI_Waitall(3, requests, MPI_STATUSES_IGNORE);
    for (int i = 0; i < 3; i++) {
        MPI_Comm_free(&nested[i]);
        MPI_Comm_free(&copies[i]);
    }
}

static void use_window(MPI_Comm comm, int target)
{
    int cell = 0, value = 7;
    MPI_Win window;
    MPI_Request request;
    MPI_Win_create(&cell, sizeof cell, 1, MPI_INFO_NULL, comm, &window);
    MPI_Win_fence(0, window);
    MPI_Put(&value, 1, MPI_INT, target, 0, 1, MPI_INT, window);
    MPI_Win_fence(MPI_MODE_NOSUCCEED, window);
    MPI_Win_lock_all(0, window);
    MPI_Rget(&value, 1, MPI_INT, target, 0, 1, MPI_INT, window, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Win_unlock_all(window);
    CHECK(cell == 7 && value == 7);
    MPI_Win_free(&window);
}

static void use_file(void)
{
    static char block[1 << 16];
    char path[] = "/tmp/lambdabed-sleeps-XXXXXX";
    close(mkstemp(path));
    MPI_File file;
    MPI_Request request;
    MPI_File_open(MPI_COMM_SELF, path, MPI_MODE_WRONLY | MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL,
                  &file);
    for (int i = 0; i < REPEATS; i++) {
        MPI_File_iwrite(file, block, sizeof block, MPI_BYTE, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    MPI_File_close(&file);
}

static void alone(void)
{
    without_timeout = 1;
    for (int i = 0; i < REPEATS; i++) {
        use_collectives(MPI_COMM_SELF, i);
        use_window(MPI_COMM_SELF, 0);
    }
    use_file();
    CHECK(sleeps == 0);
    for (int i = 0; i < REPEATS; i++) {
        use_collectives(MPI_COMM_WORLD, i);
        use_window(MPI_COMM_WORLD, (rank + 1) % ranks);
    }
    MPI_Allreduce(MPI_IN_PLACE, &sleeps, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
    CHECK(sleeps > 0);
}

static void together(void)
{
    if (rank == 0)
        usleep(50000);
    MPI_Barrier(MPI_COMM_WORLD);
    CHECK(timed_sleeps == 0);
}

static int timed(void)
{
    double longest = 0;
    for (int i = 0; i < REPEATS; i += 3) {
        double began = MPI_Wtime();
        use_collectives(MPI_COMM_WORLD, i);
        use_window(MPI_COMM_WORLD, (rank + 1) % ranks);
        use_collectives(MPI_COMM_SELF, i);
        use_window(MPI_COMM_SELF, 0);
        if (i == 0)
            use_file();
        double took = MPI_Wtime() - began;
        longest = MAX(longest, took);
    }
    MPI_Allreduce(MPI_IN_PLACE, &longest, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    if (rank == 0)
        printf("%.9f\n", longest);
    return MPI_Finalize();
}

int main(int argc, char **argv)
{
    begin(MPI_THREAD_SINGLE);
    if (argc > 1 && strcmp(argv[1], "timed") == 0)
        return timed();
    main_thread = pthread_self();
    watching = 1;
    if (argc > 1 && strcmp(argv[1], "alone") == 0)
        alone();
    else
        together();
    watching = 0;
    return end();
}
