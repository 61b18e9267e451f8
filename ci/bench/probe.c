/* Known loads for the emulation. Rank 0 prints {"seconds": [each rank's]}.
 *   probe bulk BYTES           rank 1 times BYTES in the middle of a TCP stream from rank 0
 *   probe stream SHIFT BYTES   every rank sends BYTES to the rank SHIFT further on, all at once
 *   probe compute STEPS        every rank works through a chain of dependent steps */
#include <arpa/inet.h>
#include <mpi.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define PIECE 32768 /* small enough to need no rendezvous */
#define RUN_UP 262144
#define NOTICE 2e-3 /* seconds for all ranks to learn when to start */

static int rank, ranks;

/* All hosts have the same clock. */
static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

/* A barrier alone would let the ranks go one after another. */
static double start_together(void)
{
    MPI_Barrier(MPI_COMM_WORLD);
    double start = now() + NOTICE;
    MPI_Bcast(&start, 1, MPI_DOUBLE, 0, MPI_COMM_WORLD);
    struct timespec until = {(time_t)start, (long)((start - (double)(time_t)start) * 1e9)};
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL);
    return start;
}

static void insist(int well)
{
    if (well)
        return;
    perror("probe");
    MPI_Abort(MPI_COMM_WORLD, 1);
}

static void pass(int fd, long bytes)
{
    static char memory[PIECE];
    for (; bytes > 0; bytes -= PIECE)
        insist((rank ? recv(fd, memory, PIECE, MSG_WAITALL) : send(fd, memory, PIECE, 0)) == PIECE);
}

static double bulk(long bytes)
{
    struct sockaddr_in h1 = {.sin_family = AF_INET, .sin_addr.s_addr = inet_addr("10.0.0.2")};
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    if (rank == 1)
        insist(listen(fd, 1) == 0 && getsockname(fd, (void *)&h1, &(socklen_t){sizeof h1}) == 0);
    MPI_Bcast(&h1.sin_port, 1, MPI_UINT16_T, 1, MPI_COMM_WORLD);
    if (rank == 0)
        insist(connect(fd, (void *)&h1, sizeof h1) == 0);
    int stream = rank == 1 ? accept(fd, NULL, NULL) : fd;
    pass(stream, RUN_UP);
    double began = now();
    pass(stream, bytes);
    double seconds = now() - began;
    close(stream);
    return seconds;
}

/* Until the rank has all that is sent to it. */
static double stream(int shift, int pieces)
{
    char *memory = calloc((size_t)pieces + 1, PIECE);
    MPI_Request *requests = calloc((size_t)pieces, sizeof(MPI_Request));
    int to = (rank + shift) % ranks;
    int from = (rank + ranks - shift) % ranks;
    memset(memory, 1, ((size_t)pieces + 1) * PIECE);
    for (int i = 0; i < pieces; i++)
        MPI_Irecv(memory + (size_t)(i + 1) * PIECE, PIECE, MPI_BYTE, from, 0, MPI_COMM_WORLD,
                  &requests[i]);
    double began = start_together();
    for (int i = 0; i < pieces; i++)
        MPI_Send(memory, PIECE, MPI_BYTE, to, 0, MPI_COMM_WORLD);
    MPI_Waitall(pieces, requests, MPI_STATUSES_IGNORE);
    double seconds = now() - began;
    free(requests);
    free(memory);
    return seconds;
}

static double compute(long steps)
{
    static volatile uint64_t result = 1;
    double began = start_together();
    uint64_t value = result;
    for (long i = 0; i < steps; i++)
        value = (value ^ value >> 7) * 0x9e3779b97f4a7c15;
    result = value;
    MPI_Barrier(MPI_COMM_WORLD); /* A rank's own clock would hide that it was late. */
    return now() - began;
}

static double run(int argc, char **argv)
{
    long last = strtol(argv[argc - 1], NULL, 10);
    if (argc == 3 && strcmp(argv[1], "bulk") == 0)
        return bulk(last);
    if (argc == 3 && strcmp(argv[1], "compute") == 0) {
        compute(0); /* makes the connections */
        return compute(last);
    }
    insist(argc == 4 && strcmp(argv[1], "stream") == 0);
    int shift = (int)strtol(argv[2], NULL, 10);
    stream(shift, 2);
    return stream(shift, (int)(last / PIECE));
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    double seconds = run(argc, argv);
    double *all = calloc((size_t)ranks, sizeof *all);
    MPI_Gather(&seconds, 1, MPI_DOUBLE, all, 1, MPI_DOUBLE, 0, MPI_COMM_WORLD);
    for (int i = 0; i < ranks && rank == 0; i++)
        printf("%s%.9f%s", i ? ", " : "{\"seconds\": [", all[i], i + 1 < ranks ? "" : "]}\n");
    free(all);
    MPI_Finalize();
    return 0;
}
