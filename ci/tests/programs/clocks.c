/* Prints "NAME SEEN REAL" for each way to wait 20 ms, or for 1, 2 and 6 threads that compute for
 * 30 ms each: the seconds on the program's clock, and those on the kernel's. */
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <string.h>
#include <sys/select.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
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

#define TIME(name, action)                                                                         \
    do {                                                                                           \
        double seen = seconds_on(CLOCK_MONOTONIC);                                                 \
        double real = real_seconds();                                                              \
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
}

static void *compute(void *unused)
{
    while (seconds_on(CLOCK_THREAD_CPUTIME_ID) < 0.03)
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

int main(int argc, char **argv)
{
    if (argc > 1 && strcmp(argv[1], "waits") == 0) {
        waits();
        return 0;
    }
    TIME("1", work(1));
    TIME("2", work(2));
    TIME("6", work(6));
    return 0;
}
