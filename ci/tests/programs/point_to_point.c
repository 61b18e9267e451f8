/* Every send mode and some derived datatypes, round rings of two strides. */
#include "check.h"

typedef int immediate(const void *, int, MPI_Datatype, int, int, MPI_Comm, MPI_Request *);
typedef int blocking(const void *, int, MPI_Datatype, int, int, MPI_Comm);

static const int counts[] = {0, 1, 300, 2048, 16370, 16384, 100001};
static int to, from, label;

static void send_by(blocking *send, immediate *start, int persistent, int count)
{
    int *out = words(++label + 2 * rank, count);
    int *in = words(0, count);
    MPI_Request requests[2] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL};
    MPI_Irecv(in, count, MPI_INT, from, 1, MPI_COMM_WORLD, &requests[0]);
    MPI_Barrier(MPI_COMM_WORLD); /* as the ready mode demands */
    if (send)
        send(out, count, MPI_INT, to, 1, MPI_COMM_WORLD);
    else
        start(out, count, MPI_INT, to, 1, MPI_COMM_WORLD, &requests[1]);
    if (persistent)
        MPI_Start(&requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    if (persistent)
        MPI_Request_free(&requests[1]);
    CHECK(are_words(in, label + 2 * from, count));
    free(out);
    free(in);
}

static void every_mode(int count)
{
    blocking *sends[] = {MPI_Send, MPI_Ssend, MPI_Bsend, MPI_Rsend};
    immediate *starts[] = {MPI_Isend, MPI_Issend, MPI_Ibsend, MPI_Irsend};
    immediate *inits[] = {MPI_Send_init, MPI_Ssend_init, MPI_Bsend_init, MPI_Rsend_init};
    for (int mode = 0; mode < 4; mode++) {
        send_by(sends[mode], NULL, 0, count);
        send_by(NULL, starts[mode], 0, count);
        send_by(NULL, inits[mode], 1, count);
    }
}

static void unexpected_then_probed(int count)
{
    int *data = words(++label + 2 * rank, count);
    int *in = words(0, count);
    MPI_Request request;
    MPI_Message message;
    MPI_Status status;
    int size = -1;
    MPI_Isend(data, count, MPI_INT, to, 2, MPI_COMM_WORLD, &request);
    MPI_Mprobe(from, MPI_ANY_TAG, MPI_COMM_WORLD, &message, &status);
    MPI_Get_count(&status, MPI_INT, &size);
    CHECK(size == count && status.MPI_TAG == 2);
    MPI_Mrecv(in, count, MPI_INT, &message, MPI_STATUS_IGNORE);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK(are_words(in, label + 2 * from, count));
    free(data);
    free(in);
}

/* Every third word goes out, and comes in at every second place. */
static void strided(int count)
{
    MPI_Datatype thirds;
    MPI_Datatype halves;
    MPI_Type_vector(count, 1, 3, MPI_INT, &thirds);
    MPI_Type_vector(count, 1, 2, MPI_INT, &halves);
    MPI_Type_commit(&thirds);
    MPI_Type_commit(&halves);
    int *out = words(++label + 2 * rank, 3 * (size_t)count);
    int *in = words(0, 2 * (size_t)count);
    MPI_Sendrecv(out, 1, thirds, to, 3, in, 1, halves, from, 3, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    for (size_t i = 0; i < (size_t)count; i++)
        CHECK(in[2 * i] == word(label + 2 * from, 3 * i) && in[2 * i + 1] == word(0, 2 * i + 1));
    MPI_Type_free(&thirds);
    MPI_Type_free(&halves);
    free(out);
    free(in);
}

static void records_with_holes(int count)
{
    struct record {
        double value;
        int index;
    } *records = calloc((size_t)count + 1, sizeof *records);
    for (int i = 0; i < count; i++)
        records[i] = (struct record){rank + i / 4.0, i};
    MPI_Sendrecv_replace(records, count, MPI_DOUBLE_INT, to, 4, from, 4, MPI_COMM_WORLD,
                         MPI_STATUS_IGNORE);
    for (int i = 0; i < count; i++)
        CHECK(records[i].value == from + i / 4.0 && records[i].index == i);
    free(records);
}

int main(void)
{
    static char attached[2 << 20];
    begin(MPI_THREAD_SINGLE);
    MPI_Buffer_attach(attached, sizeof attached);
    for (int stride = 1; stride <= 3; stride += 2) {
        to = (rank + stride) % ranks;
        from = (rank + 3 * ranks - stride) % ranks;
        for (size_t i = 0; i < sizeof counts / sizeof *counts; i++) {
            every_mode(counts[i]);
            unexpected_then_probed(counts[i]);
            strided(counts[i]);
            records_with_holes(counts[i]);
        }
    }
    return end();
}
