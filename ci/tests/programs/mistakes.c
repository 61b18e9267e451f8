/* Mistakes for the debugger to show: MODE. Tests look for the marks in the comments. */
#include <mpi.h>
#include <pthread.h>
#include <string.h>
#include <time.h>

static int rank, ranks;
static int total, inbox, field[100];
static long words[5];
static char large[1 << 20];

static void add(int amount)
{
    total += amount; /* add */
} /* added */

static int sum_up(int count)
{
    int sum = 0;
    for (int i = 1; i <= count; i++) { /* loop */
        add(i * (1 + rank % 2));       /* call */
        sum += i;
    }
    return sum;
}

static void *add_aside(void *unused)
{
    add(100);
    return unused;
}

static void change_variables(void)
{
    pthread_t thread;
    int count = 2;
    field[0] = sum_up(count); /* sum */
    if (rank == 0)
        MPI_Send(&(int){42}, 1, MPI_INT, 1, 0, MPI_COMM_WORLD);
    else if (rank == 1)
        MPI_Recv(&inbox, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE); /* inbox */
    pthread_create(&thread, NULL, add_aside, NULL);
    pthread_join(thread, NULL);
    time(&words[0]); /* time */
}

static void send_nowhere(int peer)
{
    if (rank == 1)
        MPI_Send(&rank, 1, MPI_INT, peer, 0, MPI_COMM_WORLD); /* nowhere */
}

static void truncate_message(void)
{
    MPI_Request request = MPI_REQUEST_NULL;
    if (rank == 0) {
        MPI_Send(field, 100, MPI_INT, 1, 0, MPI_COMM_WORLD);
    } else if (rank == 1) {
        MPI_Irecv(field, 10, MPI_INT, 0, 0, MPI_COMM_WORLD, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE); /* truncate */
    }
}

static void put_nowhere(void)
{
    MPI_Win window = MPI_WIN_NULL;
    MPI_Win_create(field, sizeof field, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    MPI_Win_fence(0, window);
    if (rank == 1)
        MPI_Put(&rank, 1, MPI_INT, ranks, 0, 1, MPI_INT, window); /* put */
    MPI_Win_free(&window);
}

/* For four ranks. Rank 0 has the wrong tag and rank 1 the wrong communicator, in which the ranks
 * are reversed. Rank 2 has more messages than can be listed, and rank 3 is done. */
static void mismatch(void)
{
    MPI_Comm reversed = MPI_COMM_NULL;
    MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &reversed);
    MPI_Comm_set_name(reversed, "reversed");
    if (rank == 0) {
        MPI_Send(field, 3, MPI_INT, 2, 5, reversed);
        MPI_Send(field, 1, MPI_CHAR, 3, 1, MPI_COMM_WORLD);
        for (int tag = 0; tag < 10; tag++)
            MPI_Send(field, 0, MPI_INT, 2, tag, MPI_COMM_WORLD);
        MPI_Recv(large, sizeof large, MPI_CHAR, 2, 7, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    } else if (rank == 1) {
        MPI_Recv(field, 3, MPI_INT, 0, 5, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    } else if (rank == 2) {
        MPI_Request requests[2];
        MPI_Isend(large, sizeof large, MPI_CHAR, 0, 8, MPI_COMM_WORLD, &requests[0]);
        MPI_Irecv(field, 1, MPI_INT, 3, 20, MPI_COMM_WORLD, &requests[1]);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    } else {
        for (int i = 0; i < 3; i++)
            MPI_Send(field, 2, MPI_INT, 2, 21, MPI_COMM_WORLD);
    }
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    if (strcmp(argv[1], "variables") == 0)
        change_variables(); /* variables */
    else if (strcmp(argv[1], "nowhere") == 0)
        send_nowhere(ranks + 3);
    else if (strcmp(argv[1], "truncate") == 0)
        truncate_message();
    else if (strcmp(argv[1], "put") == 0)
        put_nowhere();
    else
        mismatch();
    MPI_Finalize();
    return 0;
}
