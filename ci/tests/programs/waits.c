/* Waits for 20 ms in each way of the group that is named, and prints how long each took. */
#include <aio.h>
#include <fcntl.h>
#include <mqueue.h>
#include <netinet/in.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <setjmp.h>
#include <signal.h>
#include <spawn.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/sem.h>
#include <sys/sendfile.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/timerfd.h>
#include <sys/wait.h>
#include <threads.h>
#include <unistd.h>

#include "timing.h"

#define WAIT                                                                                       \
    (20 * MILLISECOND) /* whole ticks of any kernel, to which it rounds socket timeouts            \
                        */
#define FAILS(call, cause) REQUIRE((call) == -1 && errno == (cause))

static const struct timespec span = {0, WAIT};
static const struct timeval coarse_span = {0, WAIT / MICROSECOND};
static int ends[2]; /* of a pipe, which is left empty */
static char byte;
static char *program;

static const struct timespec *soon(clockid_t clock)
{
    static struct timespec deadline;
    deadline = timespec_of(reading_of(clock) + WAIT);
    return &deadline;
}

static pthread_t start(void *(*function)(void *), void *argument)
{
    pthread_t thread;
    REQUIRE(pthread_create(&thread, NULL, function, argument) == 0);
    return thread;
}

static void reap(pid_t child)
{
    int status = -1;
    REQUIRE(waitpid(child, &status, 0) == child && status == 0);
}

static void clocks(void)
{
    const clockid_t ids[] = {CLOCK_REALTIME,
                             CLOCK_MONOTONIC,
                             CLOCK_MONOTONIC_RAW,
                             CLOCK_REALTIME_COARSE,
                             CLOCK_MONOTONIC_COARSE,
                             CLOCK_BOOTTIME,
                             CLOCK_TAI};
    for (size_t i = 0; i < sizeof ids / sizeof *ids; i++) {
        int64_t before = reading_of(ids[i]);
        sleep_for(WAIT);
        printf("clock ");
        show((char[]){(char)('a' + i), 0}, reading_of(ids[i]) - before);
    }
    struct timespec standard, raw;
    struct timeval day;
    int64_t before = reading_of(CLOCK_REALTIME);
    sleep_for(WAIT);
    REQUIRE(timespec_get(&standard, TIME_UTC) && gettimeofday(&day, NULL) == 0);
    REQUIRE(syscall(SYS_clock_gettime, CLOCK_REALTIME, &raw) == 0);
    REQUIRE(time(NULL) - day.tv_sec <= 1 && time(NULL) >= day.tv_sec);
    show("timespec_get", standard.tv_sec * SECOND + standard.tv_nsec - before);
    show("gettimeofday", day.tv_sec * SECOND + day.tv_usec * MICROSECOND - before);
    show("system call", raw.tv_sec * SECOND + raw.tv_nsec - before);
    TIME(for (int64_t end = now() + WAIT; now() < end;) continue);
}

static void sleeps(void)
{
    TIME(nanosleep(&span, NULL));
    TIME(usleep(WAIT / MICROSECOND));
    TIME(thrd_sleep(&span, NULL));
    TIME(syscall(SYS_nanosleep, &span, NULL));
    TIME(clock_nanosleep(CLOCK_BOOTTIME, 0, &span, NULL));
    TIME(clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, soon(CLOCK_MONOTONIC), NULL));
    TIME(clock_nanosleep(CLOCK_REALTIME, TIMER_ABSTIME, soon(CLOCK_REALTIME), NULL));
}

static void *write_later(void *unused)
{
    sleep_for(WAIT);
    REQUIRE(write(ends[1], "x", 1) == 1);
    return unused;
}

static void polls(void)
{
    struct pollfd input = {ends[0], POLLIN, 0};
    struct epoll_event event = {.events = EPOLLIN};
    struct timeval left = coarse_span;
    fd_set set;
    int epoll = epoll_create1(0);
    REQUIRE(epoll_ctl(epoll, EPOLL_CTL_ADD, ends[0], &event) == 0);
    FD_ZERO(&set);
    FD_SET(ends[0], &set);
    TIME(REQUIRE(select(ends[0] + 1, &set, NULL, NULL, &left) == 0));
    REQUIRE(!FD_ISSET(ends[0], &set) && left.tv_usec == 0);
    TIME(REQUIRE(pselect(0, NULL, NULL, NULL, &span, NULL) == 0));
    TIME(REQUIRE(poll(&input, 1, 20) == 0));
    TIME(REQUIRE(ppoll(&input, 1, &span, NULL) == 0));
    TIME(REQUIRE(epoll_wait(epoll, &event, 1, 20) == 0));
    TIME(REQUIRE(epoll_pwait2(epoll, &event, 1, &span, NULL) == 0));
    start(write_later, NULL);
    TIME(REQUIRE(epoll_wait(epoll, &event, 1, 1000) == 1 && read(ends[0], &byte, 1) == 1));
    start(write_later, NULL);
    TIME(while (poll(&input, 1, 0) == 0) continue);
    /* No epoll set takes a file. The pipe is new, so the clock library has yet to watch it. */
    struct pollfd pair[] = {{open(program, O_RDONLY), POLLPRI, 0}, {ends[0], POLLIN, 0}};
    REQUIRE(read(ends[0], &byte, 1) == 1 && pair[0].fd >= 0 && pipe(ends) == 0);
    pair[1].fd = ends[0];
    start(write_later, NULL);
    TIME(REQUIRE(poll(pair, 2, 1000) == 1 && pair[1].revents == POLLIN));
    FAILS(read(ends[1], &byte, 1), EBADF);
    FAILS(write(ends[0], &byte, 1), EBADF);
}

static int impatient(int fd, int option)
{
    REQUIRE(setsockopt(fd, SOL_SOCKET, option, &coarse_span, sizeof coarse_span) == 0);
    return fd;
}

static void *drain_later(void *fd)
{
    static char room[65536];
    sleep_for(WAIT);
    while (read(*(int *)fd, room, sizeof room) > 0)
        continue;
    return NULL;
}

static void send_file(long size)
{
    static int pair[2];
    int file = memfd_create("zeros", 0);
    REQUIRE(ftruncate(file, size) == 0 && socketpair(AF_UNIX, SOCK_STREAM, 0, pair) == 0);
    start(drain_later, &pair[1]);
    REQUIRE(sendfile(pair[0], file, NULL, size) == size);
}

static void sockets(void)
{
    int pair[2];
    int listener = impatient(socket(AF_INET, SOCK_STREAM, 0), SO_RCVTIMEO);
    struct sockaddr_in here = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {0}};
    REQUIRE(bind(listener, (struct sockaddr *)&here, sizeof here) == 0 && !listen(listener, 1));
    TIME(FAILS(accept(listener, NULL, NULL), EAGAIN));
    REQUIRE(socketpair(AF_UNIX, SOCK_STREAM, 0, pair) == 0);
    impatient(impatient(pair[0], SO_RCVTIMEO), SO_SNDTIMEO);
    TIME(FAILS(recv(pair[0], &byte, 1, 0), EAGAIN));
    TIME(FAILS(read(pair[0], &byte, 1), EAGAIN));
    while (send(pair[0], &byte, 1, MSG_DONTWAIT) == 1)
        continue;
    TIME(FAILS(write(pair[0], &byte, 1), EAGAIN));
    TIME(send_file(4 << 20));
}

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER, inheriting;
static pthread_rwlock_t shared_lock = PTHREAD_RWLOCK_INITIALIZER;
static sem_t semaphore;

static void *hold_locks(void *unused)
{
    pthread_mutex_lock(&mutex);
    pthread_mutex_lock(&inheriting);
    pthread_rwlock_wrlock(&shared_lock);
    sem_wait(&semaphore);
    sleep_for(WAIT);
    pthread_mutex_unlock(&mutex);
    sleep_for(WAIT);
    pthread_mutex_unlock(&inheriting);
    sleep_for(WAIT);
    return unused;
}

static void locks(void)
{
    pthread_mutexattr_t kind;
    pthread_mutexattr_init(&kind);
    pthread_mutexattr_setprotocol(&kind, PTHREAD_PRIO_INHERIT);
    pthread_mutex_init(&inheriting, &kind);
    sem_init(&semaphore, 0, 0);
    pthread_t holder = start(hold_locks, NULL);
    TIME(FAILS(sem_timedwait(&semaphore, soon(CLOCK_REALTIME)), ETIMEDOUT));
    TIME(FAILS(sem_clockwait(&semaphore, CLOCK_MONOTONIC, soon(CLOCK_MONOTONIC)), ETIMEDOUT));
    TIME(REQUIRE(pthread_mutex_timedlock(&mutex, soon(CLOCK_REALTIME)) == ETIMEDOUT));
    TIME(REQUIRE(pthread_mutex_timedlock(&inheriting, soon(CLOCK_REALTIME)) == ETIMEDOUT));
    TIME(REQUIRE(pthread_rwlock_timedrdlock(&shared_lock, soon(CLOCK_REALTIME)) == ETIMEDOUT));
    TIME(REQUIRE(pthread_timedjoin_np(holder, NULL, soon(CLOCK_REALTIME)) == ETIMEDOUT));
    sem_post(&semaphore);
    TIME(REQUIRE(pthread_mutex_lock(&mutex) == 0));
    TIME(REQUIRE(pthread_mutex_lock(&inheriting) == 0));
    TIME(REQUIRE(pthread_join(holder, NULL) == 0));

    pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
    TIME(REQUIRE(pthread_cond_timedwait(&condition, &mutex, soon(CLOCK_REALTIME)) == ETIMEDOUT));
    mtx_t standard_mutex;
    cnd_t standard;
    mtx_init(&standard_mutex, mtx_timed);
    cnd_init(&standard);
    mtx_lock(&standard_mutex);
    TIME(REQUIRE(cnd_timedwait(&standard, &standard_mutex, soon(CLOCK_REALTIME)) == thrd_timedout));
}

static void *send_later(void *queue)
{
    sleep_for(WAIT);
    REQUIRE(mq_send(*(mqd_t *)queue, "x", 1, 0) == 0);
    return NULL;
}

static void queues(void)
{
    char name[40];
    snprintf(name, sizeof name, "/lambdabed-test-%lld", (long long)reading_of(CLOCK_REALTIME));
    mqd_t queue = mq_open(name, O_RDWR | O_CREAT | O_EXCL, 0600,
                          &(struct mq_attr){.mq_maxmsg = 1, .mq_msgsize = 1});
    REQUIRE(queue >= 0 && mq_unlink(name) == 0);
    TIME(FAILS(mq_timedreceive(queue, &byte, 1, NULL, soon(CLOCK_REALTIME)), ETIMEDOUT));
    start(send_later, &queue);
    TIME(REQUIRE(mq_receive(queue, &byte, 1, NULL) == 1));
    REQUIRE(mq_send(queue, "x", 1, 0) == 0);
    TIME(FAILS(mq_timedsend(queue, "x", 1, 0, soon(CLOCK_REALTIME)), ETIMEDOUT));

    int set = semget(IPC_PRIVATE, 1, 0600);
    struct sembuf take = {0, -1, 0};
    TIME(FAILS(semtimedop(set, &take, 1, &span), EAGAIN));
    semctl(set, 0, IPC_RMID);

    struct aiocb request = {.aio_fildes = ends[0], .aio_buf = &byte, .aio_nbytes = 1};
    const struct aiocb *list = &request;
    REQUIRE(aio_read(&request) == 0);
    TIME(FAILS(aio_suspend(&list, 1, &span), EAGAIN));
    start(write_later, NULL);
    TIME(REQUIRE(aio_suspend(&list, 1, NULL) == 0));
}

static sigjmp_buf landing;

static void do_nothing(int number)
{
    (void)number;
}

static void write_byte(int number)
{
    REQUIRE(write(ends[1], &number, 1) == 1);
}

static void jump(int number)
{
    siglongjmp(landing, number);
}

static void alarm_soon(void (*handler)(int), int flags)
{
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = handler, .sa_flags = flags}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value = coarse_span}, NULL);
}

static sigset_t block(int number)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, number);
    sigprocmask(SIG_BLOCK, &set, NULL);
    return set;
}

static void signals(void)
{
    struct timespec left;
    sigset_t none;
    sigemptyset(&none);
    REQUIRE(alarm(7) == 0 && alarm(0) == 7);
    alarm_soon(do_nothing, 0);
    TIME(FAILS(pause(), EINTR));
    ualarm(WAIT / MICROSECOND, 0);
    TIME(FAILS(read(ends[0], &byte, 1), EINTR));
    alarm_soon(write_byte, SA_RESTART);
    TIME(REQUIRE(read(ends[0], &byte, 1) == 1));

    /* These are never restarted. */
    alarm_soon(do_nothing, SA_RESTART);
    TIME(FAILS(nanosleep(&(struct timespec){.tv_sec = 1}, &left), EINTR));
    show("no longer left", SECOND - left.tv_nsec);
    alarm_soon(do_nothing, SA_RESTART);
    TIME(FAILS(poll(NULL, 0, 100), EINTR));
    int set = semget(IPC_PRIVATE, 1, 0600);
    struct sembuf take = {0, -1, 0};
    alarm_soon(do_nothing, SA_RESTART);
    TIME(semtimedop(set, &take, 1, &(struct timespec){.tv_nsec = 2 * WAIT}));
    semctl(set, 0, IPC_RMID);
    int listener = socket(AF_UNIX, SOCK_STREAM, 0);
    struct timeval longer = {.tv_usec = 100000};
    REQUIRE(!bind(listener, &(struct sockaddr){.sa_family = AF_UNIX}, sizeof(sa_family_t)));
    REQUIRE(!listen(listener, 1));
    REQUIRE(!setsockopt(listener, SOL_SOCKET, SO_RCVTIMEO, &longer, sizeof longer));
    alarm_soon(do_nothing, SA_RESTART);
    TIME(FAILS(accept(listener, NULL, NULL), EINTR));

    alarm_soon(jump, 0);
    volatile int64_t began = now();
    if (!sigsetjmp(landing, 1))
        sleep(1);
    show("siglongjmp", now() - began);

    sigset_t alarms = block(SIGALRM);
    struct signalfd_siginfo information;
    TIME(FAILS(sigtimedwait(&alarms, NULL, &span), EAGAIN));
    alarm_soon(do_nothing, 0);
    TIME(FAILS(sigsuspend(&none), EINTR));
    alarm_soon(do_nothing, 0);
    TIME(REQUIRE(sigwaitinfo(&alarms, NULL) == SIGALRM));
    alarm_soon(do_nothing, 0);
    TIME(REQUIRE(read(signalfd(-1, &alarms, 0), &information, sizeof information) ==
                 sizeof information));
}

static void post(union sigval value)
{
    sem_post(value.sival_ptr);
}

static timer_t timer_for(struct sigevent event, const struct itimerspec *setting)
{
    timer_t timer;
    REQUIRE(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
    REQUIRE(timer_settime(timer, 0, setting, NULL) == 0);
    return timer;
}

static void timers(void)
{
    const struct itimerspec once = {.it_value = span};
    const struct itimerspec often = {{0, WAIT / 5}, {0, WAIT / 5}};
    uint64_t count = 0;
    int fd = timerfd_create(CLOCK_REALTIME, 0);
    timerfd_settime(fd, TFD_TIMER_ABSTIME, &(struct itimerspec){.it_value = *soon(CLOCK_REALTIME)},
                    NULL);
    TIME(REQUIRE(read(fd, &count, sizeof count) == sizeof count && count == 1));
    timerfd_settime(fd, 0, &often, NULL);
    sleep_for(WAIT);
    REQUIRE(read(fd, &count, sizeof count) == sizeof count);
    show("timerfd's periods", (int64_t)count * WAIT / 5);
    int copy = dup(fd);
    REQUIRE(timerfd_settime(copy, 0, &once, NULL) == 0 && close(fd) == 0);
    TIME(REQUIRE(read(copy, &count, sizeof count) == sizeof count));

    sigset_t set = block(SIGRTMIN);
    siginfo_t information;
    struct sigevent by_signal = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGRTMIN};
    timer_t timer = timer_for(by_signal, &often);
    sleep_for(WAIT);
    REQUIRE(sigwaitinfo(&set, &information) == SIGRTMIN && information.si_code == SI_TIMER);
    show("overruns", (timer_getoverrun(timer) + 1) * WAIT / 5);
    timer_delete(timer);
    timer_for(by_signal, &once);
    timer_for(by_signal, &once);
    TIME(for (int i = 0; i < 2; i++) sigtimedwait(&set, NULL, &(struct timespec){0, 2 * WAIT}));

    struct itimerspec left;
    timer_gettime(timer_for((struct sigevent){.sigev_notify = SIGEV_NONE}, &once), &left);
    show("timer_gettime", left.it_value.tv_nsec);
    struct sigevent by_thread = {.sigev_notify = SIGEV_THREAD,
                                 .sigev_notify_function = post,
                                 .sigev_value.sival_ptr = &semaphore};
    sem_init(&semaphore, 0, 0);
    timer_for(by_thread, &once);
    timer_for(by_thread, &once);
    TIME(REQUIRE(sem_wait(&semaphore) == 0 && !sem_timedwait(&semaphore, soon(CLOCK_REALTIME))));
}

static void *wait_for_ever(void *how)
{
    pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
    pthread_cleanup_push((void (*)(void *))(void (*)(void))sem_post, &semaphore);
    if (strcmp(how, "sleep") == 0)
        sleep(100);
    else if (strcmp(how, "read") == 0)
        REQUIRE(read(ends[0], &byte, 1) == 1);
    else if (pthread_mutex_lock(&mutex) == 0)
        pthread_cond_wait(&condition, &mutex);
    pthread_cleanup_pop(0);
    return NULL;
}

static void cancel(char *how)
{
    void *result = NULL;
    pthread_t thread = start(wait_for_ever, how);
    sleep_for(WAIT);
    REQUIRE(pthread_cancel(thread) == 0 && pthread_join(thread, &result) == 0);
    REQUIRE(result == PTHREAD_CANCELED && sem_trywait(&semaphore) == 0);
}

static void cancellations(void)
{
    sem_init(&semaphore, 0, 0);
    TIME(cancel("sleep"));
    TIME(cancel("read"));
    TIME(cancel("condition"));
}

static void sleep_once(void)
{
    sleep_for(WAIT);
}

static pid_t forked(void (*function)(void))
{
    pid_t child = fork();
    if (child == 0) {
        function();
        _exit(0);
    }
    return child;
}

static pid_t vforked(void)
{
    pid_t child = vfork(); // NOLINT(clang-analyzer-security.insecureAPI.vfork)
    if (child == 0)
        _exit(execl(program, program, "sleep_once", NULL));
    return child;
}

static pid_t spawned(char **environment)
{
    pid_t child = 0;
    char *arguments[] = {program, "sleep_once", NULL};
    REQUIRE(posix_spawn(&child, program, NULL, NULL, arguments, environment) == 0);
    return child;
}

static void exec_bare(void)
{
    execve(program, (char *[]){program, "sleep_once", NULL}, (char *[]){NULL});
}

static void exec_under_alarm(void)
{
    ualarm(WAIT / MICROSECOND, 0);
    execlp("sleep", "sleep", "1", NULL);
}

static void stop_later(void)
{
    sleep_for(WAIT);
    raise(SIGSTOP);
}

static sem_t *shared_semaphore;

static void post_later(void)
{
    sleep_for(WAIT);
    sem_post(shared_semaphore);
}

static void children(void)
{
    int status = 0;
    TIME(reap(forked(sleep_once)));
    TIME(reap(vforked()));
    TIME(reap(spawned(environ)));
    TIME(reap(spawned((char *[]){NULL})));
    TIME(reap(forked(exec_bare)));
    TIME(REQUIRE(system("sleep 0.008; sleep 0.012 | cat") == 0));
    TIME(REQUIRE(pclose(popen("env -i sleep 0.02", "r")) == 0));
    TIME(REQUIRE(waitpid(forked(exec_under_alarm), &status, 0) > 0 && status == SIGALRM));
    shared_semaphore =
        mmap(NULL, sizeof(sem_t), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    sem_init(shared_semaphore, 1, 0);
    pid_t child = forked(post_later);
    TIME(sem_wait(shared_semaphore));
    reap(child);

    child = forked(sleep_once);
    sleep_for(WAIT / 2);
    TIME(kill(child, SIGSTOP); sleep_for(WAIT));
    REQUIRE(waitpid(child, &status, WUNTRACED) == child && WIFSTOPPED(status));
    TIME(kill(child, SIGCONT); reap(child); sleep_for(WAIT));
    child = forked(stop_later);
    TIME(REQUIRE(waitpid(child, &status, WUNTRACED) == child));
    TIME(kill(child, SIGKILL); waitpid(child, NULL, 0); sleep_for(WAIT));
}

int main(int argc, char **argv)
{
#define GROUP(name)                                                                                \
    {                                                                                              \
#name, name                                                                                \
    }
    const struct {
        const char *name;
        void (*run)(void);
    } groups[] = {GROUP(clocks),        GROUP(sleeps),   GROUP(polls),     GROUP(sockets),
                  GROUP(locks),         GROUP(queues),   GROUP(signals),   GROUP(timers),
                  GROUP(cancellations), GROUP(children), GROUP(sleep_once)};
    REQUIRE(argc == 2 && pipe(ends) == 0);
    program = argv[0];
    for (size_t i = 0; i < sizeof groups / sizeof *groups; i++)
        if (strcmp(groups[i].name, argv[1]) == 0)
            groups[i].run();
    return 0;
}
