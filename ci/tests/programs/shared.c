/* For the scheduler and the debugger: MODE [NUMBER]. Tests look for the marks in the comments. */
#include <mpi.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static int rank, ranks;
static volatile int laps;

static void compute(double seconds)
{
    for (clock_t until = clock() + (clock_t)(seconds * CLOCKS_PER_SEC); clock() < until;)
        for (volatile int i = 0; i < 20000; i++)
            continue;
    (void)time(NULL); /* waits for the clock, or a breakpoint could be reached ahead of it */
}

static void await_message(int from, int tag)
{
    int value = 0;
    MPI_Recv(&value, 1, MPI_INT, from, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE); /* receive */
}

static void send_message(int to, int tag)
{
    MPI_Send(&rank, 1, MPI_INT, to, tag, MPI_COMM_WORLD);
}

static int lap(int number)
{
    int parity = rank % 2; /* lap */
    int sum = 0;
    MPI_Allreduce(&parity, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD); /* reduce */
    laps = number + 1;                                                 /* count */
    return sum;
}

static void rest_after_laps(int count)
{
    for (int i = 0; i < count; i++)
        lap(i);
    if (rank > 0)
        sleep(1000); /* rest */
}

/* Rank 0 waits for the last, which waits for nobody. Others wait in a collective or have ended. */
static void deadlock(void)
{
    static char large[1 << 20];
    MPI_Request requests[2];
    if (rank == 0) {
        await_message(ranks - 1, 7);
    } else if (rank == 1) {
        MPI_Isend(large, sizeof large, MPI_CHAR, 0, 8, MPI_COMM_WORLD, &requests[0]);
        MPI_Irecv(NULL, 0, MPI_INT, MPI_ANY_SOURCE, 9, MPI_COMM_WORLD, &requests[1]);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    } else if (rank < ranks - 1) {
        MPI_Barrier(MPI_COMM_WORLD);
    }
}

static void *send_later(void *seconds)
{
    usleep((useconds_t)(*(double *)seconds * 1e6));
    send_message(0, 1);
    return NULL;
}

static void poll_for(double seconds)
{
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Irecv(NULL, 0, MPI_INT, 0, 2, MPI_COMM_WORLD, &request);
    for (double until = MPI_Wtime() + seconds; MPI_Wtime() < until; usleep(200))
        MPI_Test(&request, &(int){0}, MPI_STATUS_IGNORE);
    MPI_Cancel(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

/* All wait for rank 0, which is slow in some way. */
static void keep_waiting(const char *how, double seconds)
{
    pthread_t thread;
    if (rank == 0 && strcmp(how, "computes") == 0) {
        compute(seconds);
    } else if (rank == 0 && strcmp(how, "sleeps") == 0) {
        usleep((useconds_t)(seconds * 1e6));
    } else if (rank == 0 && strcmp(how, "polls") == 0) {
        poll_for(seconds);
    } else if (rank == 0) {
        pthread_create(&thread, NULL, send_later, &seconds);
        await_message(0, 1);
        pthread_join(thread, NULL);
    }
    MPI_Barrier(MPI_COMM_WORLD);
}

static void echo_input(void)
{
    for (char line[64] = "-"; *line;) {
        if (rank == 0 && !fgets(line, sizeof line, stdin))
            *line = '\0';
        MPI_Bcast(line, sizeof line, MPI_CHAR, 0, MPI_COMM_WORLD);
        if (rank == ranks - 1 && *line)
            printf("rank %d got %s", rank, line);
        fflush(stdout);
    }
}

/* Prints when it has had a core, to the nearest 2 ms. */
static void trace(double seconds)
{
    struct timespec now;
    for (int i = 0; i < seconds * 500; i++) {
        compute(0.002);
        clock_gettime(CLOCK_MONOTONIC, &now);
        printf("%ld.%09ld\n", now.tv_sec, now.tv_nsec);
        fflush(stdout);
    }
}

static void ignore(int number)
{
    (void)number;
}

/* Things that a debugger has to let through. */
static void bother(void)
{
    (void)signal(SIGRTMIN + 1, ignore);
    (void)raise(SIGRTMIN + 1);
    for (int i = 0; i < 10; i++)
        if (system("true") != 0) // NOLINT(cert-env33-c)
            abort();
}

static void on_alarm(int number)
{
    if (write(STDOUT_FILENO, "too late\n", strlen("too late\n")) < 0)
        _exit(number);
}

static void read_with_alarm(void)
{
    if (rank > 0)
        return;
    (void)signal(SIGALRM, on_alarm);
    alarm(2);
    (void)getchar();
}

static void crash(volatile int *nowhere)
{
    if (rank == 1)
        *nowhere = 1; /* crash */ // NOLINT(clang-analyzer-core.NullDereference)
    MPI_Barrier(MPI_COMM_WORLD);
}

int main(int argc, char **argv)
{
    const char *mode = argv[1]; /* main */
    double number = argc > 2 ? strtod(argv[2], NULL) : 0;
    if (strcmp(mode, "abort") == 0)
        abort(); /* early */
    MPI_Init_thread(&argc, &argv, strcmp(mode, "thread") ? MPI_THREAD_SINGLE : MPI_THREAD_MULTIPLE,
                    &(int){0});
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    if (rank == 0)
        (void)fputs("begun\n", stderr);
    if (strcmp(mode, "laps") == 0)
        for (int i = 0; i < number || number == 0; i++) {
            lap(i);
            usleep(1000);
        }
    else if (strcmp(mode, "rest") == 0)
        rest_after_laps((int)number);
    else if (strcmp(mode, "long") == 0)
        compute(number); /* long */
    else if (strcmp(mode, "deadlock") == 0)
        deadlock();
    else if (strcmp(mode, "input") == 0)
        echo_input();
    else if (strcmp(mode, "bother") == 0)
        bother();
    else if (strcmp(mode, "alarm") == 0)
        read_with_alarm();
    else if (strcmp(mode, "trace") == 0)
        trace(number);
    else if (strcmp(mode, "crash") == 0)
        crash(NULL);
    else
        keep_waiting(mode, number);
    MPI_Finalize(); /* finalize */
    return 0;
}
