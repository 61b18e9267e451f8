/* Threads' beginnings and ends, and their waiting for each other. */
#include "runtime/dilation/threads.h"

#include <errno.h>
#include <linux/futex.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <threads.h>
#include <unistd.h>

#include "runtime/dilation/account.h"
#include "runtime/dilation/interpose.h"
#include "runtime/dilation/polls.h"

#define TICK LB_MILLISECOND

static pthread_key_t ending;
static LB_THREAD_LOCAL int timer = -1;

static void on_tick(int number)
{
    (void)number;
    lb_account_tick();
}

/* By system call, for our own timer_settime would dilate it. */
static void begin_thread(void)
{
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = LB_TICK_SIGNAL};
    event._sigev_un._tid = gettid();
    if (syscall(SYS_timer_create, CLOCK_THREAD_CPUTIME_ID, &event, &timer) == 0)
        syscall(SYS_timer_settime, timer, 0,
                &(struct itimerspec){lb_timespec_of(TICK), lb_timespec_of(TICK)}, NULL);
    prctl(PR_SET_TIMERSLACK, 1);
    pthread_setspecific(ending, &timer);
    lb_account_open();
}

static void end_thread(void *unused)
{
    (void)unused;
    lb_account_tick();
    syscall(SYS_timer_delete, timer);
    lb_polls_forget();
}

void lb_threads_start(void)
{
    sigaction(LB_TICK_SIGNAL, &(struct sigaction){.sa_handler = on_tick, .sa_flags = SA_RESTART},
              NULL);
    pthread_key_create(&ending, end_thread);
    pthread_atfork(lb_account_tick, NULL, begin_thread);
    atexit(lb_account_publish);
    begin_thread();
}

typedef struct {
    void *(*function)(void *);
    void *argument;
} errand;

static void *run_errand(void *copy)
{
    errand own = *(errand *)copy;
    free(copy);
    begin_thread();
    return own.function(own.argument);
}

LB_EXPORT int pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                             void *(*function)(void *), void *argument)
{
    if (!lb_dilation_page)
        return REAL(pthread_create)(thread, attributes, function, argument);
    errand *copy = malloc(sizeof *copy);
    if (!copy)
        return EAGAIN;
    *copy = (errand){function, argument};
    lb_account_tick();
    int result = REAL(pthread_create)(thread, attributes, run_errand, copy);
    if (result != 0)
        free(copy);
    return result;
}

#define STAND_IN(name, parameters, arguments)                                                      \
    LB_EXPORT int name parameters                                                                  \
    {                                                                                              \
        __attribute__((unused)) struct timespec real;                                              \
        bool entered = lb_account_enter(LB_CALL_WAITS, -1);                                        \
        int result = REAL(name) arguments;                                                         \
        if (entered)                                                                               \
            lb_account_leave(LB_LEARNT_NOTHING);                                                   \
        return result;                                                                             \
    }

#define UNTIL(id) lb_real_deadline(id, deadline, &real)
#define DEADLINE const struct timespec *deadline

// clang-format off
STAND_IN(pthread_join, (pthread_t thread, void **outcome), (thread, outcome))
STAND_IN(pthread_barrier_wait, (pthread_barrier_t *barrier), (barrier))
STAND_IN(pthread_cond_signal, (pthread_cond_t *condition), (condition))
STAND_IN(pthread_cond_broadcast, (pthread_cond_t *condition), (condition))
STAND_IN(pthread_cond_wait, (pthread_cond_t *condition, pthread_mutex_t *mutex), (condition, mutex))
STAND_IN(pthread_cond_timedwait, (pthread_cond_t *condition, pthread_mutex_t *mutex, DEADLINE),
         (condition, mutex, UNTIL(lb_clock_of(deadline))))
STAND_IN(pthread_cond_clockwait,
         (pthread_cond_t *condition, pthread_mutex_t *mutex, clockid_t id, DEADLINE),
         (condition, mutex, id, UNTIL(id)))
STAND_IN(pthread_mutex_timedlock, (pthread_mutex_t *mutex, DEADLINE), (mutex, UNTIL(CLOCK_REALTIME)))
STAND_IN(pthread_mutex_clocklock, (pthread_mutex_t *mutex, clockid_t id, DEADLINE),
         (mutex, id, UNTIL(id)))
STAND_IN(sem_wait, (sem_t *semaphore), (semaphore))
STAND_IN(sem_timedwait, (sem_t *semaphore, DEADLINE), (semaphore, UNTIL(CLOCK_REALTIME)))
STAND_IN(sem_clockwait, (sem_t *semaphore, clockid_t id, DEADLINE), (semaphore, id, UNTIL(id)))
STAND_IN(pthread_timedjoin_np, (pthread_t thread, void **outcome, DEADLINE),
         (thread, outcome, UNTIL(CLOCK_REALTIME)))
STAND_IN(pthread_clockjoin_np, (pthread_t thread, void **outcome, clockid_t id, DEADLINE),
         (thread, outcome, id, UNTIL(id)))
STAND_IN(pthread_rwlock_timedrdlock, (pthread_rwlock_t *lock, DEADLINE), (lock, UNTIL(CLOCK_REALTIME)))
STAND_IN(pthread_rwlock_timedwrlock, (pthread_rwlock_t *lock, DEADLINE), (lock, UNTIL(CLOCK_REALTIME)))
STAND_IN(pthread_rwlock_clockrdlock, (pthread_rwlock_t *lock, clockid_t id, DEADLINE),
         (lock, id, UNTIL(id)))
STAND_IN(pthread_rwlock_clockwrlock, (pthread_rwlock_t *lock, clockid_t id, DEADLINE),
         (lock, id, UNTIL(id)))
STAND_IN(cnd_timedwait, (cnd_t *condition, mtx_t *mutex, DEADLINE),
         (condition, mutex, UNTIL(CLOCK_REALTIME)))
STAND_IN(mtx_timedlock, (mtx_t *mutex, DEADLINE), (mutex, UNTIL(CLOCK_REALTIME)))
STAND_IN(waitpid, (pid_t child, int *status, int options), (child, status, options))
// clang-format on

static const struct timespec *real_futex_timeout(long operation, const struct timespec *timeout,
                                                 struct timespec *real)
{
    if ((operation & FUTEX_CMD_MASK) == FUTEX_WAIT)
        return lb_real_duration(timeout, real);
    if ((operation & FUTEX_CMD_MASK) == FUTEX_WAIT_BITSET)
        return lb_real_deadline(operation & FUTEX_CLOCK_REALTIME ? CLOCK_REALTIME : CLOCK_MONOTONIC,
                                timeout, real);
    return timeout;
}

/* The libraries of C++ and Rust wait this way. Like the C library's, it takes six words blindly. */
LB_EXPORT long syscall(long number, ...)
{
    void *words[6];
    va_list arguments;
    va_start(arguments, number);
    for (size_t i = 0; i < 6; i++)
        words[i] = va_arg(arguments, void *);
    va_end(arguments);
    struct timespec real;
    const void *fourth =
        number == SYS_futex ? real_futex_timeout((int)(long)words[1], words[3], &real) : words[3];
    return REAL(syscall)(number, words[0], words[1], words[2], fourth, words[4], words[5]);
}
