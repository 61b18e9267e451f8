/* Four threads of each rank exchange messages of all sizes at once, with all other ranks,
 * and share a window. */
#include <pthread.h>

#include "check.h"

#define THREADS 4
#define ROUNDS 40

static MPI_Win window;

static void *exchange(void *argument)
{
    int thread = *(int *)argument;
    for (int round = 0; round < ROUNDS; round++) {
        int stride = 1 + (round + thread) % (ranks - 1);
        int from = (rank + ranks - stride) % ranks;
        int count = 1 << (round * 7 + thread) % 18;
        int *out = words(1000 * rank + 10 * round + thread, count);
        int *in = words(0, count);
        MPI_Sendrecv(out, count, MPI_INT, (rank + stride) % ranks, thread, in, count, MPI_INT, from,
                     thread, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        CHECK(are_words(in, 1000 * from + 10 * round + thread, count));
        int before = 0;
        MPI_Fetch_and_op(&(int){1}, &before, MPI_INT, from, 0, MPI_SUM, window);
        MPI_Win_flush(from, window);
        free(out);
        free(in);
    }
    return NULL;
}

int main(void)
{
    begin(MPI_THREAD_MULTIPLE);
    static int visits;
    MPI_Win_create(&visits, sizeof visits, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    MPI_Win_lock_all(0, window);
    pthread_t threads[THREADS];
    int numbers[THREADS] = {0, 1, 2, 3};
    for (int i = 0; i < THREADS; i++)
        CHECK(pthread_create(&threads[i], NULL, exchange, &numbers[i]) == 0);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    MPI_Win_unlock_all(window);
    MPI_Win_free(&window);
    CHECK(visits == THREADS * ROUNDS);
    return end();
}
