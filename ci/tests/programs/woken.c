/* All ranks wait for rank 0, which is woken soon, or never: WHO HOW.
 * WHO is "thread", which then sends a message, or "handler", which ends the process with status 7.
 */
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "check.h"

static const struct itimerspec soon = {.it_value = {1, 500000000}};
static const char *how;
static int has_thread;
static sem_t *semaphore;

static int is(const char *name)
{
    return strcmp(how, name) == 0;
}

static void ring(int number)
{
    (void)number;
    if (!has_thread)
        _exit(7);
    sem_post(semaphore);
}

static void ring_from_thread(union sigval unused)
{
    (void)unused;
    sem_post(semaphore);
}

static void ignore(int number)
{
    (void)number;
}

static void *send_when_woken(void *unused)
{
    struct timespec until;
    clock_gettime(CLOCK_REALTIME, &until);
    until.tv_sec += 2;
    if (is("timed-wait")) {
        sem_timedwait(semaphore, &until);
    } else if (is("timerfd")) {
        int timer = timerfd_create(CLOCK_MONOTONIC, 0);
        timerfd_settime(timer, 0, &soon, NULL);
        poll(&(struct pollfd){timer, POLLIN, 0}, 1, -1);
    } else {
        while (sem_wait(semaphore) != 0)
            continue;
    }
    MPI_Send(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD);
    return unused;
}

static void start_timer(struct sigevent event)
{
    timer_t timer;
    CHECK(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
    CHECK(timer_settime(timer, 0, &soon, NULL) == 0);
}

/* A grandchild whose parent has gone is a stranger to the rank. */
static void start_process(void)
{
    pid_t rank_process = getpid();
    if (fork() != 0)
        return;
    if (is("stranger") && fork() != 0)
        _exit(0);
    nanosleep(&soon.it_value, NULL);
    if (is("stranger"))
        kill(rank_process, SIGUSR1);
    if (is("semaphore"))
        sem_post(semaphore);
    _exit(0);
}

static void arrange(void)
{
    static sem_t own;
    semaphore = is("semaphore") ? mmap(NULL, sizeof *semaphore, PROT_READ | PROT_WRITE,
                                       MAP_SHARED | MAP_ANONYMOUS, -1, 0)
                                : &own;
    sem_init(semaphore, is("semaphore"), 0);
    if (is("alarm") || is("vain-alarm")) {
        (void)signal(SIGALRM, is("alarm") ? ring : ignore);
        alarm(is("alarm") ? 2 : 1);
    } else if (is("setitimer")) {
        (void)signal(SIGALRM, ring);
        setitimer(ITIMER_REAL, &(struct itimerval){{1, 500000}, {1, 500000}}, NULL);
    } else if (is("timer")) {
        (void)signal(SIGRTMIN, ring);
        start_timer((struct sigevent){.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGRTMIN});
    } else if (is("timer-thread")) {
        start_timer((struct sigevent){.sigev_notify = SIGEV_THREAD,
                                      .sigev_notify_function = ring_from_thread});
    } else if (is("child") || is("stranger") || is("vain-child")) {
        (void)signal(is("stranger") ? SIGUSR1 : SIGCHLD, is("vain-child") ? ignore : ring);
        start_process();
    } else if (is("semaphore")) {
        start_process();
    } else if (is("unhandled-alarm")) {
        alarm(1000);
    } else if (is("only-ends")) {
        (void)signal(SIGINT, ring);
        (void)signal(SIGTERM, ring);
    }
}

int main(int argc, char **argv)
{
    CHECK(argc == 3);
    has_thread = strcmp(argv[1], "thread") == 0;
    how = argv[2];
    begin(MPI_THREAD_MULTIPLE);
    if (rank == 0) {
        pthread_t thread;
        arrange();
        if (has_thread)
            pthread_create(&thread, NULL, send_when_woken, NULL);
        MPI_Recv(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        if (has_thread)
            pthread_join(thread, NULL);
    }
    return end();
}
