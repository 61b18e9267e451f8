/* MPI jobs whose time has one known cause, and others that a trace must describe exactly.
 * Usage: causes SCENE */
#include <mpi.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>

#include "timing.h"

#define WORLD MPI_COMM_WORLD
#define LARGE (1024 * 1024)

static int rank, last;
static char bytes[2][LARGE];

static void send_to(int peer, int size, int tag)
{
    MPI_Send(bytes[0], size, MPI_BYTE, peer, tag, WORLD);
}

static void receive_from(int peer, int tag)
{
    MPI_Recv(bytes[1], LARGE, MPI_BYTE, peer, tag, WORLD, MPI_STATUS_IGNORE);
}

/* The first rank sends the last 8 MiB, and waits for an answer to each MiB. */
static void stream(void)
{
    for (int i = 0; i < 8; i++) {
        if (rank == 0) {
            send_to(last, LARGE, 0);
            receive_from(last, 0);
        } else if (rank == last) {
            receive_from(0, 0);
            send_to(0, 1, 0);
        }
    }
}

static void ping_pong(void)
{
    for (int i = 0; i < 20; i++) {
        if (rank == 0) {
            send_to(last, 1, 0);
            receive_from(last, 0);
        } else if (rank == last) {
            receive_from(0, 0);
            send_to(0, 1, 0);
        }
    }
}

static void all_to_all(void)
{
    for (int i = 0; i < 2; i++)
        MPI_Alltoall(bytes[0], LARGE / 16, MPI_BYTE, bytes[1], LARGE / 16, MPI_BYTE, WORLD);
}

/* It polls between short pieces of work, and waits for nothing. */
static void busy_poller(void)
{
    for (int i = 0; i < 100000; i++) {
        compute(150);
        MPI_Iprobe(0, 0, WORLD, &(int){0}, MPI_STATUS_IGNORE);
    }
}

/* All ranks do the same work between reductions. */
static void steps(void)
{
    for (int i = 0; i < 10; i++) {
        compute(500000);
        MPI_Allreduce(MPI_IN_PLACE, &(int){0}, 1, MPI_INT, MPI_SUM, WORLD);
    }
}

/* Rank 1 is 5 ms late ten times. Rank 2 keeps waking the waiting rank 0 with other messages. */
static void late(int polls)
{
    for (int i = 0; i < 10; i++) {
        MPI_Request request;
        if (rank == 0) {
            MPI_Irecv(bytes[0], 8, MPI_BYTE, 1, 0, WORLD, &request);
            for (int done = 0; polls && !done;)
                MPI_Test(&request, &done, MPI_STATUS_IGNORE);
            MPI_Wait(&request, MPI_STATUS_IGNORE);
            receive_from(2, 1);
        } else if (rank <= 2) {
            sleep_for(rank == 1 ? 5 * MILLISECOND : 4 * MILLISECOND);
            send_to(0, 8, rank - 1);
        }
        MPI_Barrier(WORLD);
    }
}

static void late_sender(void)
{
    late(0);
}

static void late_for_a_poller(void)
{
    late(1);
}

/* A large message cannot leave before its receive has been posted. */
static void late_receiver(void)
{
    if (rank == 0) {
        send_to(1, LARGE, 0);
        sleep_for(20 * MILLISECOND);
    } else if (rank == 1) {
        sleep_for(100 * MILLISECOND);
        receive_from(0, 0);
    }
}

/* The message arrives long before it is needed, so its sender and its links are not to blame. */
static void overlap(void)
{
    if (rank == 0) {
        sleep_for(10 * MILLISECOND);
        send_to(1, 1024, 0);
    } else if (rank == 1) {
        sleep_for(50 * MILLISECOND);
        receive_from(0, 0);
    }
}

/* Sets a call apart from the one before it, though both may take no time. */
#define THEN(call) (sleep_for(MILLISECOND), call)

/* Each message is one byte longer than the one before, and all have one envelope. The first three
 * are completed in reverse, and each that a probe has matched is completed after the next. */
static void receives(void)
{
    MPI_Request requests[3];
    MPI_Message message;
    for (int size = 1; rank == 0 && size <= 9; size++)
        send_to(1, size, 5);
    if (rank != 1)
        return;
    for (int i = 0; i < 2; i++)
        MPI_Irecv(bytes[i], 8, MPI_BYTE, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &requests[i]);
    MPI_Recv(&(long){0}, 8, MPI_BYTE, 0, 5, WORLD, MPI_STATUS_IGNORE);
    THEN(MPI_Waitany(1, &requests[1], &(int){0}, MPI_STATUS_IGNORE));
    THEN(MPI_Wait(&requests[0], MPI_STATUS_IGNORE));
    MPI_Recv_init(bytes[0], 8, MPI_BYTE, 0, 5, WORLD, &requests[2]);
    MPI_Start(&requests[2]);
    THEN(MPI_Waitall(1, &requests[2], MPI_STATUSES_IGNORE));
    MPI_Start(&requests[2]);
    THEN(MPI_Waitsome(1, &requests[2], &(int){0}, &(int){0}, MPI_STATUSES_IGNORE));
    MPI_Request_free(&requests[2]);
    MPI_Mprobe(0, 5, WORLD, &message, MPI_STATUS_IGNORE);
    THEN(MPI_Sendrecv(NULL, 0, MPI_BYTE, MPI_PROC_NULL, 0, bytes[0], 8, MPI_BYTE, 0, 5, WORLD,
                      MPI_STATUS_IGNORE));
    THEN(MPI_Mrecv(bytes[0], 8, MPI_BYTE, &message, MPI_STATUS_IGNORE));
    for (int found = 0; !found;)
        MPI_Improbe(0, 5, WORLD, &found, &message, MPI_STATUS_IGNORE);
    THEN(receive_from(0, 5));
    MPI_Imrecv(bytes[0], 8, MPI_BYTE, &message, &requests[0]);
    THEN(MPI_Wait(&requests[0], MPI_STATUS_IGNORE));
}

static void *receive_in_thread(void *tag)
{
    MPI_Recv(&(long){0}, 8, MPI_BYTE, 1, *(int *)tag, WORLD, MPI_STATUS_IGNORE);
    return NULL;
}

/* Two threads of rank 0 wait side by side, while the first thread makes no call. */
static void threads(void)
{
    pthread_t others[2];
    int tags[] = {0, 1};
    for (int i = 0; rank == 0 && i < 2; i++)
        REQUIRE(pthread_create(&others[i], NULL, receive_in_thread, &tags[i]) == 0);
    for (int i = 0; i < 2; i++) {
        if (rank == 0) {
            pthread_join(others[i], NULL);
        } else if (rank == 1) {
            sleep_for(10 * MILLISECOND);
            send_to(0, 8, i);
        }
    }
}

/* Rank 0 sends with another tag than rank 1 waits for. */
static void deadlock(void)
{
    MPI_Barrier(WORLD);
    if (rank == 0)
        send_to(1, 8, 7);
    puts("receiving");
    fflush(stdout);
    receive_from(!rank, 8);
}

static void killed(void)
{
    MPI_Barrier(WORLD);
    if (rank == 1) {
        sleep_for(10 * MILLISECOND);
        raise(SIGKILL);
    }
    MPI_Barrier(WORLD);
}

/* Calls that need no turn, so that they fill a trace quickly. */
static void flood(void)
{
    for (int i = 0; i < 1000000; i++) {
        MPI_Send(NULL, 0, MPI_BYTE, MPI_PROC_NULL, 0, WORLD);
        MPI_Wtime();
    }
}

static void flood_with_small_files(void)
{
    REQUIRE(setrlimit(RLIMIT_FSIZE, &(struct rlimit){LARGE, LARGE}) == 0);
    flood();
}

int main(int argc, char **argv)
{
#define SCENE(name)                                                                                \
    {                                                                                              \
#name, name                                                                                \
    }
    static const struct {
        const char *name;
        void (*play)(void);
    } scenes[] = {SCENE(stream),
                  SCENE(steps),
                  SCENE(late_sender),
                  SCENE(late_for_a_poller),
                  SCENE(overlap),
                  SCENE(threads),
                  SCENE(receives),
                  SCENE(late_receiver),
                  SCENE(deadlock),
                  SCENE(killed),
                  SCENE(flood),
                  SCENE(ping_pong),
                  SCENE(all_to_all),
                  SCENE(busy_poller),
                  SCENE(flood_with_small_files)};
    size_t scene = 0;
    while (argc == 2 && scene < sizeof scenes / sizeof *scenes &&
           strcmp(scenes[scene].name, argv[1]) != 0)
        scene++;
    REQUIRE(argc == 2 && scene < sizeof scenes / sizeof *scenes);
    int level = scenes[scene].play == threads ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE;
    MPI_Init_thread(&argc, &argv, level, &level);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &last);
    last--;
    scenes[scene].play();
    MPI_Finalize();
}
