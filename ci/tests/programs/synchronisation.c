/* Four threads meet in memory, in each way that needs no system call. Each case should take SHARE.
 */
#include <pthread.h>
#include <semaphore.h>
#include <threads.h>

#include "timing.h"

#define SHARE (10 * MILLISECOND)
#define TEAM 4
#define REGIONS 50
#define PIECES 4 /* of a thread in a region */
#define PIECE (SHARE / REGIONS / PIECES)
#define MIN_PIECE (4 * MICROSECOND) /* at which every lock still takes a turn */

static int64_t piece;

/* Each compiler has its own omp.h, and the linter may have none. */
int omp_get_thread_num(void);
void omp_init_lock(void *lock);
void omp_set_lock(void *lock);
void omp_unset_lock(void *lock);

#define EXCLUDE(name, lock, unlock)                                                                \
    static void name(void)                                                                         \
    {                                                                                              \
        _Pragma("omp parallel") for (int i = 0; i < PIECES / TEAM; i++)                            \
        {                                                                                          \
            lock;                                                                                  \
            work_for(piece);                                                                       \
            unlock;                                                                                \
        }                                                                                          \
    }

static pthread_mutex_t plain = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t shared = PTHREAD_RWLOCK_INITIALIZER;
static pthread_spinlock_t spinning;
static sem_t counting;
static mtx_t standard;
static int64_t of_openmp;

EXCLUDE(mutex, pthread_mutex_lock(&plain), pthread_mutex_unlock(&plain))
EXCLUDE(writers, pthread_rwlock_wrlock(&shared), pthread_rwlock_unlock(&shared))
EXCLUDE(spin_lock, pthread_spin_lock(&spinning), pthread_spin_unlock(&spinning))
EXCLUDE(semaphore, sem_wait(&counting), sem_post(&counting))
EXCLUDE(standard_mutex, mtx_lock(&standard), mtx_unlock(&standard))
EXCLUDE(openmp_lock, omp_set_lock(&of_openmp), omp_unset_lock(&of_openmp))

static void readers(void)
{
#pragma omp parallel
    for (int i = 0; i < PIECES; i++) {
        pthread_rwlock_rdlock(&shared);
        work_for(piece);
        pthread_rwlock_unlock(&shared);
    }
}

static void critical(void)
{
#pragma omp parallel
    for (int i = 0; i < PIECES / TEAM; i++) {
#pragma omp critical
        work_for(piece);
    }
}

static void dynamic(void)
{
#pragma omp parallel for schedule(dynamic)
    for (int i = 0; i < TEAM * PIECES; i++)
        work_for(piece);
}

static void sections(void)
{
#pragma omp parallel sections
    {
        work_for(PIECES * piece / 2);
#pragma omp section
        work_for(PIECES * piece / 2);
#pragma omp section
        work_for(PIECES * piece);
    }
}

__attribute__((unused)) static void tasks(void)
{
#pragma omp parallel
#pragma omp single
    for (int i = 0; i < TEAM * PIECES / 2; i++) {
#pragma omp task
        work_for(2 * piece);
    }
}

/* The thread that has the most to do is not the one that goes on after the region. */
static void uneven(void)
{
#pragma omp parallel
    work_for(omp_get_thread_num() == TEAM - 1 ? PIECES * piece : piece);
}

static void queue(void)
{
    int left = TEAM * PIECES;
#pragma omp parallel
    for (int own = 1; own > 0;) {
        pthread_mutex_lock(&plain);
        own = left--;
        pthread_mutex_unlock(&plain);
        if (own > 0)
            work_for(piece);
    }
}

static int by_size(const void *one, const void *other)
{
    return (*(const int64_t *)one > *(const int64_t *)other) -
           (*(const int64_t *)one < *(const int64_t *)other);
}

static int64_t time_of(void (*region)(void), int64_t work)
{
    piece = work;
    int64_t began = now();
    region();
    return now() - began;
}

/* The runtime's own code is charged too, and takes longer on a busy machine. So the same region
 * with next to no work is taken off. The median leaves out a region that the machine stalls. */
static void repeat(const char *name, void (*region)(void))
{
    int64_t times[REGIONS];
    for (int i = 0; i < REGIONS; i++) {
        int64_t bare = time_of(region, MIN_PIECE);
        times[i] = time_of(region, MIN_PIECE + PIECE) - bare;
    }
    qsort(times, REGIONS, sizeof *times, by_size);
    show(name, REGIONS * times[REGIONS / 2]);
}
#define REPEAT(name) repeat(#name, name)

int main(void)
{
    pthread_spin_init(&spinning, PTHREAD_PROCESS_PRIVATE);
    sem_init(&counting, 0, 1);
    mtx_init(&standard, mtx_plain);
    omp_init_lock(&of_openmp);
    REPEAT(mutex);
    REPEAT(writers);
    REPEAT(readers);
    REPEAT(spin_lock);
    REPEAT(semaphore);
    REPEAT(standard_mutex);
    REPEAT(openmp_lock);
    REPEAT(critical);
    REPEAT(dynamic);
    REPEAT(sections);
#ifndef __clang__ /* whose runtime spins while it waits for tasks */
    REPEAT(tasks);
#endif
    REPEAT(uneven);
    REPEAT(queue);
    return 0;
}
