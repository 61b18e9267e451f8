/* Times MPI's calls between rank 0 and the last rank, in the way that is named. */
#include "check.h"
#include "timing.h"

#define ROUNDS 4
#define LARGEST (4 << 20)
#define WORLD MPI_COMM_WORLD

static char data[LARGEST];
static int peer;
static MPI_Comm between;

static void blocking(int sends, int size)
{
    if (sends)
        MPI_Send(data, size, MPI_BYTE, peer, 0, between);
    else
        MPI_Recv(data, size, MPI_BYTE, peer, 0, between, MPI_STATUS_IGNORE);
}

static MPI_Request begun(int sends, int size)
{
    MPI_Request request;
    if (sends)
        MPI_Isend(data, size, MPI_BYTE, peer, 0, between, &request);
    else
        MPI_Irecv(data, size, MPI_BYTE, peer, 0, between, &request);
    return request;
}

static void waited(int sends, int size)
{
    MPI_Request request = begun(sends, size);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void tested(int sends, int size)
{
    MPI_Request request = begun(sends, size);
    for (int done = 0; !done;)
        MPI_Test(&request, &done, MPI_STATUS_IGNORE);
}

static void probed(int sends, int size)
{
    for (int found = sends; !found;)
        MPI_Iprobe(peer, 0, between, &found, MPI_STATUS_IGNORE);
    blocking(sends, size);
}

static void persistent(int sends, int size)
{
    MPI_Request request;
    if (sends)
        MPI_Send_init(data, size, MPI_BYTE, peer, 0, between, &request);
    else
        MPI_Recv_init(data, size, MPI_BYTE, peer, 0, between, &request);
    MPI_Start(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Request_free(&request);
}

/* The first round connects, and lets TCP's windows grow. */
static void one_way(const char *name, void (*transfer)(int, int), int size, int leads)
{
    int64_t began = 0;
    for (int round = -1; round < ROUNDS; round++) {
        began = round == 0 ? now() : began;
        transfer(leads, size);
        transfer(!leads, size);
    }
    if (leads)
        show(name, (now() - began) / (2 * ROUNDS));
}

static void window(void)
{
    MPI_Win all;
    int64_t began = 0;
    MPI_Win_create(data, LARGEST, 1, MPI_INFO_NULL, WORLD, &all);
    for (int round = 0; round < 2 && rank == 0; round++) {
        began = now();
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, peer, 0, all);
        MPI_Put(data, LARGEST, MPI_BYTE, peer, 0, LARGEST, MPI_BYTE, all);
        MPI_Win_unlock(peer, all);
    }
    if (rank == 0)
        show("put", now() - began);
    MPI_Win_free(&all);
}

static void spawn(char *program)
{
    MPI_Comm_get_parent(&between);
    int leads = between == MPI_COMM_NULL;
    if (leads) {
        MPI_Info place;
        MPI_Info_create(&place);
        MPI_Info_set(place, "host", "h1");
        MPI_Comm_spawn(program, (char *[]){"spawn", NULL}, 1, place, 0, WORLD, &between,
                       MPI_ERRCODES_IGNORE);
    }
    one_way("spawned", blocking, 0, leads);
    MPI_Comm_disconnect(&between);
}

/* Packing and reducing, alone and as a part of communication. */
static void inner_work(void)
{
    enum {
        COUNT = LARGEST / sizeof(double)
    };
    static double sums[COUNT], terms[COUNT];
    MPI_Datatype strided;
    MPI_Type_vector(COUNT / 2, 1, 2, MPI_DOUBLE, &strided);
    MPI_Type_commit(&strided);
    memset(sums, 0, LARGEST);
    memset(terms, 0, LARGEST);
    memset(data, 0, LARGEST);
    int64_t began = now();
    MPI_Pack(terms, 1, strided, data, LARGEST, &(int){0}, WORLD);
    int64_t packed = now();
    MPI_Reduce_local(terms, sums, COUNT, MPI_DOUBLE, MPI_SUM);
    int64_t reduced = now();
    blocking(rank == 0, 0);
    blocking(rank != 0, 0);
    int64_t met = now();
    if (rank == 0)
        MPI_Send(terms, 1, strided, peer, 0, WORLD);
    else
        MPI_Recv(sums, 1, strided, peer, 0, WORLD, MPI_STATUS_IGNORE);
    blocking(rank != 0, 0);
    int64_t sent = now();
    MPI_Allreduce(terms, sums, COUNT, MPI_DOUBLE, MPI_SUM, WORLD);
    if (rank == 0) {
        show("MPI_Allreduce", now() - sent);
        show("MPI_Pack", packed - began);
        show("MPI_Reduce_local", reduced - packed);
        show("MPI_Send", sent - met);
    }
}

/* All ranks send to all, and each prints when it was done. */
static void exchange(void)
{
    int size = 20000;
    int64_t began = now();
    int64_t *times = calloc(ranks, sizeof *times);
    for (int round = 0; round < ROUNDS; round++)
        MPI_Alltoall(data, size, MPI_BYTE, data + LARGEST / 2, size, MPI_BYTE, WORLD);
    MPI_Gather(&(int64_t){now() - began}, 1, MPI_INT64_T, times, 1, MPI_INT64_T, 0, WORLD);
    for (int i = 0; i < ranks && rank == 0; i++)
        printf("%d %lld\n", i, (long long)times[i]);
    free(times);
}

static int by_size(const void *one, const void *other)
{
    return (*(const int64_t *)one > *(const int64_t *)other) -
           (*(const int64_t *)one < *(const int64_t *)other);
}

/* Rank 0 works for 10 microseconds before a message to each other rank. Each of those prints how
 * long after its sending the message came, in the median. */
static void staggered(void)
{
    enum {
        SAMPLES = 21
    };
    int64_t delays[SAMPLES];
    for (int i = 0; i < SAMPLES; i++) {
        int64_t sent = 0;
        for (int to = 1; rank == 0 && to < ranks; to++) {
            work_for(10 * MICROSECOND);
            MPI_Send(&(int64_t){now()}, 1, MPI_INT64_T, to, 0, WORLD);
        }
        if (rank > 0)
            MPI_Recv(&sent, 1, MPI_INT64_T, 0, 0, WORLD, MPI_STATUS_IGNORE);
        delays[i] = now() - sent;
        MPI_Barrier(WORLD);
    }
    qsort(delays, SAMPLES, sizeof *delays, by_size);
    if (rank > 0)
        printf("%d %lld\n", rank, (long long)delays[SAMPLES / 2]);
}

int main(int argc, char **argv)
{
    begin(MPI_THREAD_SINGLE);
    between = WORLD;
    peer = rank == 0 ? ranks - 1 : 0;
    if (strcmp(argv[1], "sizes") == 0) {
        for (int i = 2; i < argc; i++)
            one_way(argv[i], blocking, atoi(argv[i]), rank == 0);
    } else if (strcmp(argv[1], "calls") == 0) {
        one_way("blocking", blocking, 1000, rank == 0);
        one_way("waited", waited, 1000, rank == 0);
        one_way("tested", tested, 1000, rank == 0);
        one_way("probed", probed, 1000, rank == 0);
        one_way("persistent", persistent, 1000, rank == 0);
    } else if (strcmp(argv[1], "window") == 0) {
        window();
    } else if (strcmp(argv[1], "spawn") == 0) {
        spawn(argv[0]);
    } else if (strcmp(argv[1], "inner-work") == 0) {
        inner_work();
    } else if (strcmp(argv[1], "staggered") == 0) {
        staggered();
    } else if (strcmp(argv[1], "exchange") == 0) {
        exchange();
    } else if (strcmp(argv[1], "compute") == 0) {
        MPI_Barrier(WORLD);
        int64_t began = now();
        work_for(10 * MILLISECOND);
        MPI_Barrier(WORLD);
        if (rank == 0)
            show("all", now() - began);
    }
    return MPI_Finalize();
}
