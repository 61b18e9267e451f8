/* What the test programs share: data that can be checked, and a loud way to fail. */
#pragma once

#include <mpi.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int rank, ranks;

#define CHECK(condition) ((condition) ? (void)0 : fail(__FILE__, __LINE__, #condition))

static inline _Noreturn void fail(const char *file, int line, const char *condition)
{
    fprintf(stderr, "%s:%d: on rank %d, not true: %s\n", file, line, rank, condition);
    MPI_Abort(MPI_COMM_WORLD, 1);
    abort();
}

static inline void begin(int threads)
{
    int provided = 0;
    MPI_Init_thread(NULL, NULL, threads, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    CHECK(provided >= threads);
}

static inline int end(void)
{
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0)
        puts("passed");
    return MPI_Finalize();
}

/* Word i of the data with this label. Odd labels give data that compresses. */
static inline int word(int label, size_t i)
{
    uint64_t mixed = ((uint64_t)label << 40 | i) * 0x9e3779b97f4a7c15U;
    mixed = (mixed ^ mixed >> 29) * 0xbf58476d1ce4e5b9U;
    return (int)(mixed >> (label % 2 ? 54 : 33));
}

static inline int *words(int label, size_t count)
{
    int *data = calloc(count + 1, sizeof *data);
    CHECK(data);
    for (size_t i = 0; i < count; i++)
        data[i] = word(label, i);
    return data;
}

static inline int are_words(const int *data, int label, size_t count)
{
    size_t i = 0;
    while (i < count && data[i] == word(label, i))
        i++;
    return i == count;
}
