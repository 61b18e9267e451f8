/* Waits that only read memory, and what a program learns of its host's processors. */
#include <netinet/in.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include "timing.h"

static volatile sig_atomic_t is_set;

static void on_alarm(int number)
{
    is_set = number;
}

static void *set_later(void *unused)
{
    sleep_for(MILLISECOND);
    is_set = 1;
    return unused;
}

static void spin(void)
{
    while (!is_set)
        continue;
    is_set = 0;
}

/* One register holds the pointer and the value in turn, so the loop is seen in two states. */
static int64_t time_of_indirect_spin(void)
{
    static volatile sig_atomic_t *volatile flag = &is_set;
    pthread_t thread;
    is_set = 0;
    int64_t began = now();
    REQUIRE(pthread_create(&thread, NULL, set_later, NULL) == 0);
    __asm__ volatile("1: mov %0, %%rax; mov (%%rax), %%eax; test %%eax, %%eax; jz 1b"
                     :
                     : "m"(flag)
                     : "rax", "cc", "memory");
    int64_t took = now() - began;
    pthread_join(thread, NULL);
    return took;
}

/* Its registers are the same in every pass, but it waits for nothing. */
static int64_t time_of_calls(void)
{
    static volatile int count;
    int64_t total = 0;
    for (int round = 0; round < 10; round++) {
        sleep_for(MILLISECOND);
        int64_t began = now();
        for (count = 0; count < 15000; count++)
            getppid();
        total += now() - began;
    }
    return total;
}

static void *set_soon(void *unused)
{
    sleep_for(10 * MICROSECOND);
    is_set = 1;
    return unused;
}

/* No other thread can see getppid, while kill needs a turn. */
static int64_t time_of_spin_with(long call)
{
    pthread_t thread;
    pid_t self = getpid();
    is_set = 0;
    int64_t began = now();
    REQUIRE(pthread_create(&thread, NULL, set_soon, NULL) == 0);
    while (!is_set)
        syscall(call, self, 0);
    int64_t took = now() - began;
    pthread_join(thread, NULL);
    return took;
}

int main(void)
{
    signal(SIGALRM, on_alarm);
    int64_t began = now();
    ualarm(1000, 0);
    spin();
    show("alarm", now() - began);

    pthread_t thread;
    began = now();
    REQUIRE(pthread_create(&thread, NULL, set_later, NULL) == 0);
    spin();
    int64_t took = now() - began;
    show("thread", took);
    pthread_join(thread, NULL);
    show("indirect-later", time_of_indirect_spin() - took);

    /* What a polling loop has slept ahead must not pay for the work that follows it. */
    for (began = now(); now() < began + 10 * MILLISECOND;)
        poll(NULL, 0, 0);
    int fd = socket(AF_INET, SOCK_DGRAM, 0);
    struct sockaddr_in nobody = {AF_INET, htons(9), {htonl(INADDR_LOOPBACK)}, {0}};
    began = now();
    for (int i = 0; i < 50; i++)
        sendto(fd, "", 1, 0, (const struct sockaddr *)&nobody, sizeof nobody);
    show("sends", now() - began);

    show("getppid", time_of_spin_with(SYS_getppid));
    show("kill", time_of_spin_with(SYS_kill));
    show("calls", time_of_calls());
    show("sysconf", sysconf(_SC_NPROCESSORS_ONLN));
    show("get_nprocs", get_nprocs());
    return 0;
}
