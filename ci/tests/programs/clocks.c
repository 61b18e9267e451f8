/* Prints "NAME SEEN REAL" for each way to wait 20 ms, or for 1, 2 and 6 threads that compute for
 * 30 ms each: the seconds on the program's clock, and those on the kernel's. */
#include <linux/futex.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/select.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/timerfd.h>
#include <threads.h>
#include <time.h>
#include <unistd.h>

static const struct timespec a_while = {.tv_nsec = 20000000};

static double seconds_on(clockid_t id)
{
    struct timespec now;
    clock_gettime(id, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static double real_seconds(void)
{
    struct timespec now;
    syscall(SYS_clock_gettime, CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static const struct timespec *deadline(clockid_t id)
{
    static struct timespec then;
    clock_gettime(id, &then);
    then.tv_nsec += a_while.tv_nsec;
    then.tv_sec += then.tv_nsec / 1000000000;
    then.tv_nsec %= 1000000000;
    return &then;
}

/* A thread that the machine has held up is behind, and makes that up in its next wait. A read
 * brings it to the present, which is no earlier than the result. */
static double catch_up(void)
{
    double real = real_seconds();
    int ready = eventfd(1, 0);
    eventfd_read(ready, &(eventfd_t){0});
    close(ready);
    return real;
}

#define TIME(name, action)                                                                         \
    do {                                                                                           \
        double real = catch_up();                                                                  \
        double seen = seconds_on(CLOCK_MONOTONIC);                                                 \
        action;                                                                                    \
        seen = seconds_on(CLOCK_MONOTONIC) - seen;                                                 \
        printf("%s %f %f\n", name, seen, real_seconds() - real);                                   \
    } while (0)

static void wait_on_timer(void)
{
    int timer = timerfd_create(CLOCK_MONOTONIC, 0);
    timerfd_settime(timer, 0, &(struct itimerspec){.it_value = a_while}, NULL);
    poll(&(struct pollfd){.fd = timer, .events = POLLIN}, 1, -1);
}

static void *stay(void *unused)
{
    pause();
    return unused;
}

/* The library's own signal is pending by then, and must not end the wait. */
static void wait_for_any_signal(void)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    (void)raise(SIGURG);
    sigtimedwait(&all, NULL, &a_while);
}

static void more_waits(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, stay, NULL);
    TIME("join", pthread_timedjoin_np(thread, NULL, deadline(CLOCK_REALTIME)));
    TIME("c11", (void)thrd_sleep(&a_while, NULL));
    TIME("futex", syscall(SYS_futex, &(int){0}, FUTEX_WAIT_BITSET, 0, deadline(CLOCK_MONOTONIC),
                          NULL, FUTEX_BITSET_MATCH_ANY));
    TIME("signal", wait_for_any_signal());
}

static void waits(void)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
    sem_t empty;
    struct timeval timeout = {.tv_usec = 20000};
    sem_init(&empty, 0, 0);
    pthread_mutex_lock(&lock);
    TIME("nanosleep", nanosleep(&a_while, NULL));
    TIME("usleep", usleep(20000));
    TIME("deadline",
         clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, deadline(CLOCK_MONOTONIC), NULL));
    TIME("poll", poll(NULL, 0, 20));
    TIME("select", select(0, NULL, NULL, NULL, &timeout));
    TIME("condition", pthread_cond_timedwait(&never, &lock, deadline(CLOCK_REALTIME)));
    TIME("semaphore", sem_timedwait(&empty, deadline(CLOCK_REALTIME)));
    TIME("timerfd", wait_on_timer());
    more_waits();
}

static void *compute(void *unused)
{
    double until = seconds_on(CLOCK_THREAD_CPUTIME_ID) + 0.03;
    while (seconds_on(CLOCK_THREAD_CPUTIME_ID) < until)
        continue;
    return unused;
}

static void work(int count)
{
    pthread_t threads[6];
    for (int i = 0; i < count; i++)
        pthread_create(&threads[i], NULL, compute, NULL);
    for (int i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}

static sigjmp_buf timed_out;

static void give_up(int number)
{
    siglongjmp(timed_out, number);
}

static void jump_out_of_a_call(void)
{
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = give_up}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 5000}, NULL);
    if (!sigsetjmp(timed_out, 1))
        poll(NULL, 0, 1000);
}

int main(int argc, char **argv)
{
    if (argc > 1 && strcmp(argv[1], "waits") == 0) {
        waits();
        return 0;
    }
    TIME("1", work(1));
    TIME("2", work(2));
    TIME("6", work(6));
    jump_out_of_a_call();
    TIME("jumped", compute(NULL));
    return 0;
}
