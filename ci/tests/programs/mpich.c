/* What MPICH does otherwise than Open MPI. Usage: mpich SCENE */
#include <mpi.h>
#include <pthread.h>
#include <stdbool.h>

#include "timing.h"

#define WORLD MPI_COMM_WORLD

static int rank;

static void *await_the_end(void *unused)
{
    MPI_Recv(NULL, 0, MPI_BYTE, !rank, 1, WORLD, MPI_STATUS_IGNORE);
    return unused;
}

/* MPICH holds a lock while it polls, which the waiting thread must not take into its sleep. */
static void threads(void)
{
    pthread_t waiter;
    int64_t began = 0;
    REQUIRE(pthread_create(&waiter, NULL, await_the_end, NULL) == 0);
    for (int round = 0; round < 2; round++) {
        if (rank == 0) {
            sleep_for(3 * MILLISECOND);
            MPI_Send(&(int64_t){began = now()}, 1, MPI_INT64_T, 1, 0, WORLD);
        }
        MPI_Recv(&began, 1, MPI_INT64_T, !rank, 0, WORLD, MPI_STATUS_IGNORE);
        if (rank == 1)
            MPI_Send(&began, 1, MPI_INT64_T, 0, 0, WORLD);
    }
    if (rank == 0)
        show("round trip", now() - began);
    MPI_Send(NULL, 0, MPI_BYTE, !rank, 1, WORLD);
    pthread_join(waiter, NULL);
}

static void windows(void)
{
    MPI_Comm host;
    MPI_Win shared, all;
    int *own = NULL, *first = NULL, neighbours = 0, place = 0, sum = 0;
    MPI_Comm_split_type(WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
    MPI_Comm_size(host, &neighbours);
    MPI_Comm_rank(host, &place);
    MPI_Win_allocate_shared(sizeof *own, sizeof *own, MPI_INFO_NULL, host, &own, &shared);
    MPI_Win_shared_query(shared, 0, &(MPI_Aint){0}, &(int){0}, &first);
    *own = rank;
    MPI_Win_fence(0, shared);
    REQUIRE(*first == rank - place);
    MPI_Win_create(&sum, sizeof sum, sizeof sum, MPI_INFO_NULL, WORLD, &all);
    MPI_Win_fence(0, all);
    MPI_Accumulate(own, 1, MPI_INT, 0, 0, 1, MPI_INT, MPI_SUM, all);
    MPI_Win_fence(0, all);
    if (rank == 0) {
        show("neighbours", neighbours);
        show("sum", sum);
    }
    MPI_Win_free(&all);
    MPI_Win_free(&shared);
}

#if MPI_VERSION >= 4 && defined MPICH
static int session(void)
{
    MPI_Session own;
    MPI_Group group;
    MPI_Comm all;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &own);
    MPI_Group_from_session_pset(own, "mpi://WORLD", &group);
    MPI_Comm_create_from_group(group, "all", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &all);
    MPI_Comm_rank(all, &rank);
    MPI_Barrier(all);
    if (rank == 0) {
        sleep_for(10 * MILLISECOND);
        MPI_Send_c(NULL, 0, MPI_BYTE, 1, 0, all);
    } else {
        MPI_Recv_c(NULL, 0, MPI_BYTE, 0, 0, all, MPI_STATUS_IGNORE);
    }
    MPI_Group_free(&group);
    MPI_Comm_free(&all);
    return MPI_Session_finalize(&own);
}

static void reduce_slowly(void *in, void *in_out, MPI_Count *count, MPI_Datatype *type)
{
    (void)in, (void)in_out, (void)count, (void)type;
    work_for(MILLISECOND);
}

/* Among one rank, a collective only copies. */
static void large_counts(void)
{
    static char terms[4 << 20], results[sizeof terms];
    int64_t began = now();
    MPI_Allreduce_c(terms, results, sizeof terms, MPI_BYTE, MPI_BOR, MPI_COMM_SELF);
    int64_t reduced = now();
    MPI_Alltoall_c(terms, sizeof terms, MPI_BYTE, results, sizeof terms, MPI_BYTE, MPI_COMM_SELF);
    int64_t exchanged = now();
    MPI_Op slow;
    MPI_Barrier(WORLD);
    int64_t met = now();
    MPI_Op_create_c(reduce_slowly, true, &slow);
    MPI_Allreduce(terms, results, 1, MPI_BYTE, slow, WORLD);
    if (rank == 0) {
        show("MPI_Op_create_c", now() - met);
        show("MPI_Alltoall_c", exchanged - reduced);
        show("MPI_Allreduce_c", reduced - began);
    }
}
#else
static int session(void)
{
    give_up(__FILE__, __LINE__, "built with MPICH 4");
}

static void large_counts(void)
{
    session();
}
#endif

int main(int argc, char **argv)
{
    REQUIRE(argc == 2);
    if (strcmp(argv[1], "session") == 0)
        return session();
    bool has_threads = strcmp(argv[1], "threads") == 0;
    MPI_Init_thread(&argc, &argv, has_threads ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &(int){0});
    MPI_Comm_rank(WORLD, &rank);
    if (has_threads)
        threads();
    else if (strcmp(argv[1], "large-counts") == 0)
        large_counts();
    else
        windows();
    return MPI_Finalize();
}
