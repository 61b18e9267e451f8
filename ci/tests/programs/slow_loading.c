/* While it is loaded, and so before the clock library starts, it computes for 1.2 real seconds and
 * then sleeps for 0.2. A program that starts on an overloaded machine looks the same. */
#include <sys/syscall.h>
#include <time.h>

/* The C library cannot be called yet. */
static void call(long number, long first, void *second)
{
    __asm__ volatile("syscall" : "+a"(number) : "D"(first), "S"(second) : "rcx", "r11", "memory");
}

static long milliseconds(void)
{
    struct timespec time = {0};
    call(SYS_clock_gettime, CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000 + time.tv_nsec / 1000000;
}

static int succeed(void)
{
    return 0;
}

static int (*resolve(void))(void)
{
    for (long end = milliseconds() + 1200; milliseconds() < end;)
        continue;
    call(SYS_nanosleep, (long)&(struct timespec){.tv_nsec = 200000000}, NULL);
    return succeed;
}

int resolved(void) __attribute__((ifunc("resolve")));

int main(void)
{
    return resolved();
}
