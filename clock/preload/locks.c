#include "clock/preload/locks.h"

#include <dlfcn.h>
#include <errno.h>

#include "clock/preload/libraries.h"
#include "clock/preload/turns.h"

/* A turn takes far more real time than a short critical section. So one is taken only after about
 * this much work, by a draw, and shorter sections exclude each other in the mean. */
#define GRAIN (2 * LB_MICROSECOND)

/* After so many turns of one thread in a row, a lock counts as its own until another uses it. */
#define PRIVATE_AFTER 16
#define BUCKETS 251

typedef struct {
    const lb_thread_clock *_Atomic user;
    _Atomic unsigned turns;
} usage;

static usage usages[BUCKETS];

static LB_THREAD_LOCAL struct {
    uint64_t random;
    lb_time work; /* at the last operation */
} sampling;

/* The chance is in proportion to the work since the last operation, so that a thread waits with a
 * lock in its hands for the true share of its time. */
static bool is_drawn(void)
{
    lb_time since = lb_self.work - sampling.work;
    sampling.work = lb_self.work;
    sampling.random = sampling.random * 6364136223846793005U + 1442695040888963407U;
    return (lb_time)((sampling.random >> 32) % GRAIN) < since;
}

void lb_keep_order(const void *lock)
{
    if (lb_process.program_threads < 2 || lb_process.speed == 0 || lb_is_in_library())
        return;
    usage *used = &usages[(uintptr_t)lock % BUCKETS];
    if (used->user != &lb_self) {
        used->user = &lb_self;
        used->turns = 0;
    }
    if ((lock && used->turns >= PRIVATE_AFTER) || !lb_enter(0))
        return;
    if (is_drawn()) {
        used->turns++;
        lb_take_turn();
    }
    lb_leave();
}

// clang-format off
#define LOCKS(X)                                                                                   \
    X(pthread_mutex_lock) X(pthread_mutex_trylock) X(pthread_mutex_timedlock)                      \
    X(pthread_mutex_clocklock) X(pthread_mutex_unlock)                                             \
    X(pthread_rwlock_rdlock) X(pthread_rwlock_tryrdlock) X(pthread_rwlock_timedrdlock)             \
    X(pthread_rwlock_clockrdlock) X(pthread_rwlock_wrlock) X(pthread_rwlock_trywrlock)             \
    X(pthread_rwlock_timedwrlock) X(pthread_rwlock_clockwrlock) X(pthread_rwlock_unlock)           \
    X(mtx_lock) X(mtx_trylock) X(mtx_timedlock) X(mtx_unlock)                                      \
    X(sem_wait) X(sem_trywait) X(sem_timedwait) X(sem_clockwait) X(sem_post)                       \
    X(pthread_spin_trylock)
// clang-format on

typedef int operation(void *lock, long a, long b);

/* The C library's headers declare these names with their true types. */
#define DEFINE(name)                                                                               \
    static operation *original_##name;                                                             \
    LB_EXPORTED operation ordered_##name __asm__(#name);                                           \
    int ordered_##name(void *lock, long a, long b)                                                 \
    {                                                                                              \
        lb_keep_order(lock);                                                                       \
        return original_##name(lock, a, b);                                                        \
    }
LOCKS(DEFINE)

static operation *original_pthread_spin_unlock;
LB_EXPORTED operation polling_spin_lock __asm__("pthread_spin_lock");
LB_EXPORTED operation waking_spin_unlock __asm__("pthread_spin_unlock");

/* True spinning would be charged for as long as the holder waits for its turn. */
int polling_spin_lock(void *lock, long a, long b)
{
    int result = 0;
    while ((result = ordered_pthread_spin_trylock(lock, a, b)) == EBUSY)
        lb_virtual_time_functions.note_missed_poll();
    return result;
}

int waking_spin_unlock(void *lock, long a, long b)
{
    lb_keep_order(lock);
    lb_virtual_time_functions.wake_neighbours();
    return original_pthread_spin_unlock(lock, a, b);
}

/* These release a mutex, their second argument, without calling any of the above. */
// clang-format off
#define CONDITIONS(X)                                                                              \
    X(pthread_cond_wait) X(pthread_cond_timedwait) X(pthread_cond_clockwait) X(cnd_wait)           \
    X(cnd_timedwait)
// clang-format on

typedef int condition_wait(void *condition, void *mutex, long a, long b);

#define DEFINE_WAIT(name)                                                                          \
    static condition_wait *original_##name;                                                        \
    LB_EXPORTED condition_wait ordered_##name __asm__(#name);                                      \
    int ordered_##name(void *condition, void *mutex, long a, long b)                               \
    {                                                                                              \
        lb_keep_order(mutex);                                                                      \
        return original_##name(condition, mutex, a, b);                                            \
    }
CONDITIONS(DEFINE_WAIT)

/* From glibc 2.36 on, dlsym gives a function's current version. */
void lb_locks_prepare(void)
{
#define FIND(name) original_##name = dlsym(RTLD_NEXT, #name);
    LOCKS(FIND)
    FIND(pthread_spin_unlock)
    CONDITIONS(FIND)
}
