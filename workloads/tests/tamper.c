/* A preloaded PMPI library that shows whether a workload notices faults, and what it sends.
 *
 * TAMPER="FAULT RANK NTH BYTE" spoils the NTH message (from 1, empty ones aside) that RANK sends:
 *   flip      inverts the lowest bit of its byte BYTE, which counts from the end if negative
 *   wreck     overwrites it with huge numbers
 *   shorten   drops its last 8 bytes
 *   repeat    sends the contents of the message before it
 * or, without touching a message:
 *   sum       spoils the result of RANK's NTH floating-point sum
 *   element   adds BYTE / 10,000 to a value in the result of RANK's NTH collective on float32
 *   round     makes RANK's arithmetic round upwards from each message to the next barrier
 *
 * TAMPER_RECORD=FOLDER writes a line "destination,bytes" for each send to FOLDER/RANK. */
#include <fenv.h>
#include <limits.h>
#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static char fault[16];
static long nth, byte, messages, sums;
static char *copy; /* outlives the send that uses it */
static FILE *record;

int MPI_Init(int *argc, char ***argv)
{
    int status = PMPI_Init(argc, argv), rank;
    PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
    const char *setting = getenv("TAMPER"), *folder = getenv("TAMPER_RECORD");
    if (setting) {
        int length = (int)strcspn(setting, " ");
        char *rest;
        if (strtol(setting + length, &rest, 10) == rank)
            snprintf(fault, sizeof fault, "%.*s", length, setting);
        nth = strtol(rest, &rest, 10);
        byte = strtol(rest, &rest, 10);
    }
    if (folder) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s/%d", folder, rank);
        record = fopen(path, "w");
    }
    return status;
}

static bool is(const char *name)
{
    return strcmp(fault, name) == 0;
}

static void keep(const void *data, size_t bytes)
{
    copy = malloc(bytes);
    if (!copy)
        abort();
    memcpy(copy, data, bytes);
}

static const void *pass(const void *data, int *count, MPI_Datatype type, int destination)
{
    int word;
    PMPI_Type_size(type, &word);
    long bytes = (long)*count * word;
    if (record)
        fprintf(record, "%d,%ld\n", destination, bytes);
    if (is("round"))
        fesetround(FE_UPWARD);
    if (bytes == 0)
        return data;
    if (++messages == nth - is("repeat"))
        keep(data, bytes);
    if (messages != nth)
        return data;
    if (is("flip"))
        copy[(byte + bytes) % bytes] ^= 1;
    if (is("wreck"))
        memset(copy, 0x48, bytes);
    if (is("shorten"))
        *count -= 8 / word;
    return copy;
}

int MPI_Send(const void *data, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm)
{
    data = pass(data, &count, type, to);
    return PMPI_Send(data, count, type, to, tag, comm);
}

int MPI_Ssend(const void *data, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm)
{
    data = pass(data, &count, type, to);
    return PMPI_Ssend(data, count, type, to, tag, comm);
}

int MPI_Isend(const void *data, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm,
              MPI_Request *request)
{
    data = pass(data, &count, type, to);
    return PMPI_Isend(data, count, type, to, tag, comm, request);
}

static int spoil_element(int status, void *result, int count, MPI_Datatype type)
{
    if (is("element") && type == MPI_FLOAT && ++sums == nth)
        ((float *)result)[count - 1] += (float)byte * 1e-4F;
    return status;
}

int MPI_Allreduce(const void *in, void *out, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm)
{
    int status = PMPI_Allreduce(in, out, count, type, op, comm);
    if (is("sum") && type == MPI_DOUBLE && op == MPI_SUM && ++sums == nth)
        *(double *)out *= 1.0001;
    return spoil_element(status, out, count, type);
}

int MPI_Bcast(void *data, int count, MPI_Datatype type, int root, MPI_Comm comm)
{
    return spoil_element(PMPI_Bcast(data, count, type, root, comm), data, count, type);
}

int MPI_Allgather(const void *in, int sent, MPI_Datatype sent_type, void *out, int count,
                  MPI_Datatype type, MPI_Comm comm)
{
    int status = PMPI_Allgather(in, sent, sent_type, out, count, type, comm);
    return spoil_element(status, out, count, type);
}

int MPI_Alltoall(const void *in, int sent, MPI_Datatype sent_type, void *out, int count,
                 MPI_Datatype type, MPI_Comm comm)
{
    int status = PMPI_Alltoall(in, sent, sent_type, out, count, type, comm);
    return spoil_element(status, out, count, type);
}

int MPI_Barrier(MPI_Comm comm)
{
    fesetround(FE_TONEAREST);
    return PMPI_Barrier(comm);
}
