/* MPI 4's sessions and its other new calls. The argument names a scene. */
#include "check.h"

#ifdef MPI_SESSION_NULL

#include <unistd.h>

#define PAUSE 10000 /* microseconds */
#define LARGE 100000

static MPI_Session open_session(void)
{
    MPI_Session session = MPI_SESSION_NULL;
    CHECK(MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session) == MPI_SUCCESS);
    return session;
}

/* Of all ranks, or of the first and the last. The others get MPI_COMM_NULL. */
static MPI_Comm comm_of(MPI_Session session, int is_for_all)
{
    MPI_Group all;
    MPI_Group ends;
    MPI_Comm comm = MPI_COMM_NULL;
    MPI_Group_from_session_pset(session, "mpi://WORLD", &all);
    MPI_Group_rank(all, &rank);
    MPI_Group_size(all, &ranks);
    MPI_Group_incl(all, 2, (int[]){0, ranks - 1}, &ends);
    if (is_for_all || rank == 0 || rank == ranks - 1)
        MPI_Comm_create_from_group(is_for_all ? all : ends, is_for_all ? "all" : "ends",
                                   MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    MPI_Group_free(&ends);
    MPI_Group_free(&all);
    return comm;
}

/* Each rank sends LARGE words and one more to its opposite. These are their first messages on the
 * communicator, and they follow each other closely. */
static void exchange(MPI_Comm comm)
{
    int own = 0;
    int size = 0;
    MPI_Comm_rank(comm, &own);
    MPI_Comm_size(comm, &size);
    int other = size - 1 - own;
    int *out = words(2 * own + 1, LARGE + 1);
    int *in = words(0, LARGE + 1);
    MPI_Request requests[4];
    MPI_Isend(out, 1, MPI_INT, other, 1, comm, &requests[0]);
    MPI_Isend(out + 1, LARGE, MPI_INT, other, 2, comm, &requests[1]);
    MPI_Irecv(in, 1, MPI_INT, other, 1, comm, &requests[2]);
    MPI_Irecv(in + 1, LARGE, MPI_INT, other, 2, comm, &requests[3]);
    MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
    CHECK(are_words(in, 2 * other + 1, LARGE + 1));
    free(out);
    free(in);
}

/* The communicator of two shifts their own numbers for the next. */
static void alone(void)
{
    MPI_Session session = open_session();
    MPI_Comm ends = comm_of(session, 0);
    MPI_Comm all = comm_of(session, 1);
    usleep(PAUSE);
    exchange(all);
    int sum = 0;
    MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, all);
    CHECK(sum == ranks * (ranks - 1) / 2);
    if (ends != MPI_COMM_NULL)
        MPI_Comm_free(&ends);
    MPI_Comm_free(&all);
    MPI_Session_finalize(&session);
}

static void again(void)
{
    alone();
    alone();
}

static void window(void)
{
    MPI_Session session = open_session();
    MPI_Comm all = comm_of(session, 1);
    MPI_Win win;
    int got = -1;
    MPI_Win_create(&got, sizeof got, sizeof got, MPI_INFO_NULL, all, &win);
    MPI_Win_fence(0, win);
    MPI_Put(&rank, 1, MPI_INT, ranks - 1 - rank, 0, 1, MPI_INT, win);
    MPI_Win_fence(0, win);
    CHECK(got == ranks - 1 - rank);
    MPI_Win_free(&win);
    MPI_Comm_free(&all);
    MPI_Session_finalize(&session);
}

/* The ranks in the middle end their sessions long before the others communicate. */
static void early(void)
{
    MPI_Session session = open_session();
    MPI_Comm ends = comm_of(session, 0);
    if (ends != MPI_COMM_NULL) {
        usleep(10 * PAUSE);
        exchange(ends);
        MPI_Comm_free(&ends);
    }
    MPI_Session_finalize(&session);
}

static void around(void)
{
    MPI_Session session = open_session();
    usleep(PAUSE);
    MPI_Init(NULL, NULL);
    MPI_Comm all = comm_of(session, 1);
    exchange(MPI_COMM_WORLD);
    MPI_Finalize();
    usleep(PAUSE);
    exchange(all);
    MPI_Comm_free(&all);
    MPI_Session_finalize(&session);
}

static void within(void)
{
    begin(MPI_THREAD_SINGLE);
    for (int i = 0; i < 3; i++) {
        MPI_Session session = open_session();
        usleep(PAUSE);
        MPI_Session_finalize(&session);
    }
    MPI_Finalize();
}

static void deadlock(void)
{
    MPI_Session session = open_session();
    MPI_Comm ends = comm_of(session, 0);
    if (ends != MPI_COMM_NULL) {
        MPI_Comm_set_name(ends, "ends");
        MPI_Send(&rank, 1, MPI_INT, rank == 0, 1, ends);
        MPI_Recv(&rank, 1, MPI_INT, rank == 0, 2, ends, MPI_STATUS_IGNORE);
    }
    MPI_Session_finalize(&session);
}

/* Rank 0 sends four partitions to rank 1, with a pause before each. */
static void partitioned(void)
{
    int *data = words(rank == 0 ? 1 : 2, LARGE);
    MPI_Request request;
    if (rank == 0)
        MPI_Psend_init(data, 4, LARGE / 4, MPI_INT, 1, 3, MPI_COMM_WORLD, MPI_INFO_NULL, &request);
    else
        MPI_Precv_init(data, 4, LARGE / 4, MPI_INT, 0, 3, MPI_COMM_WORLD, MPI_INFO_NULL, &request);
    MPI_Start(&request);
    for (int part = 0; part < 4 && rank == 0; part++) {
        usleep(PAUSE);
        MPI_Pready(part, request);
    }
    for (int has_come = rank == 0; !has_come;)
        MPI_Parrived(request, 0, &has_come);
    MPI_Wait(&request, MPI_STATUS_IGNORE); // NOLINT(clang-analyzer-optin.mpi.MPI-Checker)
    CHECK(are_words(data, 1, LARGE));
    MPI_Request_free(&request);
    free(data);
}

/* For two ranks. */
static void calls(void)
{
    begin(MPI_THREAD_SINGLE);
    partitioned();
    MPI_Request request;
    int other = -1;
    MPI_Isendrecv(&rank, 1, MPI_INT, 1 - rank, 4, &other, 1, MPI_INT, 1 - rank, 4, MPI_COMM_WORLD,
                  &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE); // NOLINT(clang-analyzer-optin.mpi.MPI-Checker)
    CHECK(other == 1 - rank);
    int sum = 1;
    MPI_Allreduce_init(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, MPI_INFO_NULL,
                       &request);
    for (int i = 0; i < 3; i++) {
        MPI_Start(&request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    CHECK(sum == 8);
    MPI_Request_free(&request);
    MPI_Finalize();
}

int main(int count, char **arguments)
{
    static const struct {
        const char *name;
        void (*play)(void);
    } scenes[] = {{"alone", alone},   {"again", again},   {"window", window},     {"early", early},
                  {"around", around}, {"within", within}, {"deadlock", deadlock}, {"calls", calls}};
    for (size_t i = 0; count == 2 && i < sizeof scenes / sizeof *scenes; i++) {
        if (strcmp(scenes[i].name, arguments[1]) != 0)
            continue;
        scenes[i].play();
        if (rank == 0)
            puts("passed");
        return 0;
    }
    return 2;
}

#endif
