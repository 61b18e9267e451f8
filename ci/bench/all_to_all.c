/* All ranks send to all at once, data of several kinds. Prints, in KiB, the least that any rank had
 * resident before it began and the most that any had at its peak. */
#include <mpi.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define WORDS (64 * 1024)
#define MAX_RANKS 64

static uint32_t out[MAX_RANKS][WORDS], in[MAX_RANKS][WORDS];

static long status_kib(const char *key)
{
    char line[256];
    long value = 0;
    FILE *status = fopen("/proc/self/status", "r");
    while (status && fgets(line, sizeof line, status))
        if (strncmp(line, key, strlen(key)) == 0)
            value = strtol(line + strlen(key), NULL, 10);
    if (status)
        fclose(status);
    return value;
}

/* Noise, with 32, 21 or 10 random bits a word. */
static uint32_t word(int from, int to, uint64_t index)
{
    uint64_t mixed = (index << 16 | (uint64_t)from << 8 | (uint64_t)to) * 0x9e3779b97f4a7c15U;
    mixed = (mixed ^ mixed >> 29) * 0xbf58476d1ce4e5b9U;
    return (uint32_t)(mixed >> (32 + 11 * ((from + to) % 3)));
}

static void exchange(int rank, int ranks)
{
    static MPI_Request requests[MAX_RANKS][2];
    for (int other = 0; other < ranks; other++)
        MPI_Irecv(in[other], WORDS, MPI_UINT32_T, other, 0, MPI_COMM_WORLD, &requests[other][0]);
    for (int other = 0; other < ranks; other++)
        MPI_Isend(out[other], WORDS, MPI_UINT32_T, other, 0, MPI_COMM_WORLD, &requests[other][1]);
    MPI_Waitall(2 * ranks, requests[0], MPI_STATUSES_IGNORE);
    for (int other = 0; other < ranks; other++)
        for (int i = 0; i < WORDS; i++)
            if (in[other][i] != word(other, rank, i))
                MPI_Abort(MPI_COMM_WORLD, 1);
}

int main(void)
{
    int rank = 0;
    int ranks = 0;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    if (ranks > MAX_RANKS)
        MPI_Abort(MPI_COMM_WORLD, 2);
    memset(in, 1, sizeof in);
    for (int other = 0; other < ranks; other++)
        for (int i = 0; i < WORDS; i++)
            out[other][i] = word(rank, other, i);
    long start = status_kib("VmRSS:");
    exchange(rank, ranks);
    exchange(rank, ranks);
    MPI_Barrier(MPI_COMM_WORLD);
    long peak = status_kib("VmHWM:");
    MPI_Allreduce(MPI_IN_PLACE, &start, 1, MPI_LONG, MPI_MIN, MPI_COMM_WORLD);
    MPI_Allreduce(MPI_IN_PLACE, &peak, 1, MPI_LONG, MPI_MAX, MPI_COMM_WORLD);
    if (rank == 0)
        printf("{\"start\": %ld, \"peak\": %ld}\n", start, peak);
    return MPI_Finalize();
}
