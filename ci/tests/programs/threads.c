/* Four threads of each rank exchange messages of all sizes at once, with all other ranks. */
#include <pthread.h>

#include "check.h"

#define THREADS 4

static void *exchange(void *argument)
{
    int thread = *(int *)argument;
    for (int round = 0; round < 40; round++) {
        int stride = 1 + (round + thread) % (ranks - 1);
        int from = (rank + ranks - stride) % ranks;
        int count = 1 << (round * 7 + thread) % 18;
        int *out = words(1000 * rank + 10 * round + thread, count);
        int *in = words(0, count);
        MPI_Sendrecv(out, count, MPI_INT, (rank + stride) % ranks, thread, in, count, MPI_INT, from,
                     thread, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        CHECK(are_words(in, 1000 * from + 10 * round + thread, count));
        free(out);
        free(in);
    }
    return NULL;
}

int main(void)
{
    begin(MPI_THREAD_MULTIPLE);
    pthread_t threads[THREADS];
    int numbers[THREADS] = {0, 1, 2, 3};
    for (int i = 0; i < THREADS; i++)
        CHECK(pthread_create(&threads[i], NULL, exchange, &numbers[i]) == 0);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    return end();
}
