/* Collectives, blocking and then several non-blocking ones at once. */
#include "check.h"

#define WORLD MPI_COMM_WORLD

typedef struct {
    int *mine, *broadcast, *sums, *prefixes, *gathered, *for_each, *from_each;
} arrays;

static void blocking(arrays a, int count)
{
    MPI_Bcast(a.broadcast, count, MPI_INT, ranks - 1, WORLD);
    MPI_Allreduce(a.mine, a.sums, count, MPI_INT, MPI_SUM, WORLD);
    MPI_Scan(a.mine, a.prefixes, count, MPI_INT, MPI_SUM, WORLD);
    MPI_Allgather(a.mine, count, MPI_INT, a.gathered, count, MPI_INT, WORLD);
    MPI_Alltoall(a.for_each, count, MPI_INT, a.from_each, count, MPI_INT, WORLD);
}

static void non_blocking(arrays a, int count)
{
    MPI_Request requests[6];
    MPI_Ibcast(a.broadcast, count, MPI_INT, ranks - 1, WORLD, &requests[0]);
    MPI_Iallreduce(a.mine, a.sums, count, MPI_INT, MPI_SUM, WORLD, &requests[1]);
    MPI_Iscan(a.mine, a.prefixes, count, MPI_INT, MPI_SUM, WORLD, &requests[2]);
    MPI_Iallgather(a.mine, count, MPI_INT, a.gathered, count, MPI_INT, WORLD, &requests[3]);
    MPI_Ialltoall(a.for_each, count, MPI_INT, a.from_each, count, MPI_INT, WORLD, &requests[4]);
    MPI_Ibarrier(WORLD, &requests[5]);
    MPI_Waitall(6, requests, MPI_STATUSES_IGNORE);
}

static void check(void (*operations)(arrays, int), size_t count)
{
    size_t all = count * (size_t)ranks;
    arrays a = {words(2 * rank + 1, count),
                words(rank, count),
                words(0, count),
                words(0, count),
                words(0, all),
                words(rank, all),
                words(0, all)};
    operations(a, (int)count);
    CHECK(are_words(a.broadcast, ranks - 1, count));
    for (size_t i = 0; i < count; i++) {
        int sum = 0;
        for (int other = 0; other < ranks; other++) {
            sum += word(2 * other + 1, i);
            CHECK(other != rank || a.prefixes[i] == sum);
            CHECK(a.gathered[other * count + i] == word(2 * other + 1, i));
            CHECK(a.from_each[other * count + i] == word(other, rank * count + i));
        }
        CHECK(a.sums[i] == sum);
    }
    int *each[] = {a.mine, a.broadcast, a.sums, a.prefixes, a.gathered, a.for_each, a.from_each};
    for (size_t i = 0; i < sizeof each / sizeof *each; i++)
        free(each[i]);
}

int main(void)
{
    begin(MPI_THREAD_SINGLE);
    for (size_t count = 1; count < 100000; count *= 40) {
        check(blocking, count);
        check(non_blocking, count);
    }
    return end();
}
