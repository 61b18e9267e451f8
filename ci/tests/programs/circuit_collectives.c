/* Large collectives of many shapes. Rank 0 prints a hash of all results for each, so that runs with
 * and without the coll component can be compared to the bit.
 *
 * Usage: circuit_collectives types|communicators|threads|spawn|repeat [FILE]
 * The last repeats an allreduce and an all-to-all until the file exists. */
#include <pthread.h>
#include <unistd.h>

#include "check.h"

enum {
    BLOCK = 24 * 1024, /* words from one rank to another */
    LONG = 70001       /* words of a broadcast or a reduction */
};

static uint64_t hash_of(const void *data, size_t count)
{
    uint64_t hash = (uint64_t)rank;
    for (size_t i = 0; i < count; i++)
        hash = (hash ^ ((const uint32_t *)data)[i]) * 0x100000001b3U + (hash >> 40);
    return hash;
}

static void show(const char *what, uint64_t hash)
{
    MPI_Allreduce(MPI_IN_PLACE, &hash, 1, MPI_UINT64_T, MPI_SUM, MPI_COMM_WORLD);
    if (rank == 0)
        printf("%s: %016llx\n", what, (unsigned long long)hash);
}

/* Frees the data. */
static uint64_t hashed(void *data, size_t count)
{
    uint64_t hash = hash_of(data, count);
    free(data);
    return hash;
}

/* Every other word, so that a write into the gaps shows too. */
static MPI_Datatype spaced;

static uint64_t broadcast(MPI_Comm comm, int root, int gaps)
{
    int *data = words(2 * rank, 2 * LONG);
    MPI_Bcast(data, LONG, gaps ? spaced : MPI_INT, root, comm);
    return hashed(data, 2 * LONG);
}

static uint64_t exchange(__typeof__(MPI_Alltoall) *call, MPI_Comm comm, int in_place, int gaps)
{
    size_t count = 2 * (size_t)BLOCK * (size_t)ranks;
    int *sent = words(2 * rank, count), *result = words(2 * rank + 100, count);
    call(in_place ? MPI_IN_PLACE : sent, BLOCK, gaps & 1 ? spaced : MPI_INT, result, BLOCK,
         gaps & 2 ? spaced : MPI_INT, comm);
    CHECK(are_words(sent, 2 * rank, count));
    free(sent);
    return hashed(result, count);
}

/* Their sizes differ so much that any other order of addition rounds differently. */
static uint64_t sum_floats(MPI_Comm comm, int in_place)
{
    float *sent = calloc(LONG, sizeof *sent), *result = calloc(LONG, sizeof *result);
    CHECK(sent && result);
    for (size_t i = 0; i < LONG; i++)
        result[i] = sent[i] = (float)word(2 * rank, i) / (float)(1 + word(2 * rank + 1, i));
    uint64_t before = hash_of(sent, LONG);
    MPI_Allreduce(in_place ? MPI_IN_PLACE : sent, result, LONG, MPI_FLOAT, MPI_SUM, comm);
    CHECK(hashed(sent, LONG) == before);
    return hashed(result, LONG);
}

/* Neither commutative nor associative. */
static void mix(void *in, void *in_out, int *count, MPI_Datatype *type)
{
    size_t stride = *type == spaced ? 2 : 1;
    for (size_t i = 0; i < (size_t)*count * stride; i += stride)
        ((uint32_t *)in_out)[i] = 3 * ((uint32_t *)in)[i] + 5 * ((uint32_t *)in_out)[i];
}

static uint64_t mix_words(MPI_Comm comm, int in_place, int gaps)
{
    MPI_Op operation;
    MPI_Op_create(mix, 0, &operation);
    int *sent = words(2 * rank, 2 * LONG), *result = words(2 * rank + 100, 2 * LONG);
    MPI_Allreduce(in_place ? MPI_IN_PLACE : sent, result, LONG, gaps ? spaced : MPI_INT, operation,
                  comm);
    MPI_Op_free(&operation);
    free(sent);
    return hashed(result, 2 * LONG);
}

/* A receive for any message and a non-blocking collective are pending during a broadcast. Rank 0
 * joins the broadcast only once the others, which are inside it, have served both. */
static uint64_t broadcast_amid_requests(void)
{
    MPI_Request requests[2];
    int received = -1, total = 0, one = 1;
    MPI_Irecv(&received, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &requests[0]);
    MPI_Iallreduce(&one, &total, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &requests[1]);
    if (rank == 0) {
        MPI_Wait(&requests[1], MPI_STATUS_IGNORE);
        MPI_Ssend(&rank, 1, MPI_INT, 1, 0, MPI_COMM_WORLD);
    }
    uint64_t hash = broadcast(MPI_COMM_WORLD, 0, 0);
    if (rank != 0)
        MPI_Send(&rank, 1, MPI_INT, (rank + 1) % ranks, 0, MPI_COMM_WORLD);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    CHECK(total == ranks && received == (rank + ranks - 1) % ranks);
    return hash;
}

/* The ranks give the same data by different types. */
static void try_types(void)
{
    show("broadcast", broadcast_amid_requests());
    show("broadcast with gaps", broadcast(MPI_COMM_WORLD, 1, rank % 3));
    for (int in_place = 0; in_place < 2; in_place++) {
        show("sum", sum_floats(MPI_COMM_WORLD, in_place));
        show("own operation", mix_words(MPI_COMM_WORLD, in_place, !in_place));
        show("allgather", exchange(MPI_Allgather, MPI_COMM_WORLD, in_place, rank));
        show("alltoall", exchange(MPI_Alltoall, MPI_COMM_WORLD, in_place, rank));
    }
}

static uint64_t each_once(MPI_Comm comm)
{
    uint64_t hash = broadcast(comm, 1, 0);
    hash = 3 * hash + sum_floats(comm, 0);
    hash = 3 * hash + exchange(MPI_Allgather, comm, 0, 0);
    return 3 * hash + exchange(MPI_Alltoall, comm, 0, 0);
}

static void try_communicators(void)
{
    MPI_Comm half, both;
    MPI_Comm_split(MPI_COMM_WORLD, rank % 2, -rank, &half);
    show("two halves at once", each_once(half));
    MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, ranks - 1 - (ranks - rank) % 2, 0, &both);
    show("between them", exchange(MPI_Allgather, both, 0, 0));
    MPI_Comm_free(&both);
    MPI_Comm_free(&half);
}

typedef struct {
    MPI_Comm comm;
    uint64_t hash;
} worker;

static void *work(void *context)
{
    worker *self = context;
    self->hash = each_once(self->comm);
    return NULL;
}

static void try_threads(void)
{
    worker workers[2];
    pthread_t threads[2];
    for (int i = 0; i < 2; i++)
        MPI_Comm_split(MPI_COMM_WORLD, 0, (rank + i) % ranks, &workers[i].comm);
    for (int i = 0; i < 2; i++)
        CHECK(pthread_create(&threads[i], NULL, work, &workers[i]) == 0);
    for (int i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
    show("two threads", workers[0].hash + 3 * workers[1].hash);
}

/* The children have a world of their own, and then share a communicator with their parents. */
static void try_spawn(char **arguments)
{
    MPI_Comm others, all;
    MPI_Comm_get_parent(&others);
    int is_child = others != MPI_COMM_NULL;
    if (!is_child)
        MPI_Comm_spawn(arguments[0], arguments + 1, 2, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &others,
                       MPI_ERRCODES_IGNORE);
    MPI_Intercomm_merge(others, is_child, &all);
    uint64_t hash = sum_floats(MPI_COMM_WORLD, 0);
    hash = 3 * hash + sum_floats(all, 0);
    MPI_Allreduce(MPI_IN_PLACE, &hash, 1, MPI_UINT64_T, MPI_SUM, all);
    if (!is_child)
        show("two jobs", hash);
    MPI_Comm_free(&all);
    MPI_Comm_disconnect(&others);
}

static void repeat_until(const char *path)
{
    uint64_t first = 0;
    for (int stops = 0; !stops; MPI_Bcast(&stops, 1, MPI_INT, 0, MPI_COMM_WORLD)) {
        uint64_t hash = sum_floats(MPI_COMM_WORLD, 0);
        hash += exchange(MPI_Alltoall, MPI_COMM_WORLD, 0, 0);
        CHECK(!first || hash == first);
        first = hash;
        stops = access(path, F_OK) == 0;
    }
    show("repeated", first);
}

int main(int count, char **arguments)
{
    const char *what = count > 1 ? arguments[1] : "";
    begin(strcmp(what, "threads") == 0 ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE);
    MPI_Type_create_resized(MPI_INT, 0, 2 * sizeof(int), &spaced);
    MPI_Type_commit(&spaced);
    if (strcmp(what, "types") == 0)
        try_types();
    else if (strcmp(what, "communicators") == 0)
        try_communicators();
    else if (strcmp(what, "threads") == 0)
        try_threads();
    else if (strcmp(what, "spawn") == 0)
        try_spawn(arguments);
    else
        repeat_until(arguments[count - 1]);
    MPI_Type_free(&spaced);
    return end();
}
