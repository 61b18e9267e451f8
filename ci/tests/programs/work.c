/* Computes in the way that is named, and prints how long that took. */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <threads.h>
#include <unistd.h>

#include "timing.h"

#define SHARE (10 * MILLISECOND)
#define MAX_WORKERS 16

/* Each compiler has its own omp.h, and the linter may have none. */
int omp_get_num_threads(void);
int omp_get_thread_num(void);
void omp_set_num_threads(int count);

static void *as_pthread(void *unused)
{
    work_for(SHARE);
    return unused;
}

static int as_standard_thread(void *unused)
{
    return as_pthread(unused) != NULL;
}

static void pthreads(int count)
{
    pthread_t all[MAX_WORKERS];
    for (int i = 0; i < count; i++)
        REQUIRE(pthread_create(&all[i], NULL, as_pthread, NULL) == 0);
    for (int i = 0; i < count; i++)
        pthread_join(all[i], NULL);
}

static void standard_threads(int count)
{
    thrd_t all[MAX_WORKERS];
    for (int i = 0; i < count; i++)
        REQUIRE(thrd_create(&all[i], as_standard_thread, NULL) == thrd_success);
    for (int i = 0; i < count; i++)
        thrd_join(all[i], NULL);
}

static void processes(int count)
{
    for (int i = 0; i < count; i++)
        if (fork() == 0)
            _exit(as_standard_thread(NULL));
    while (wait(NULL) > 0)
        continue;
}

static void team(int count)
{
    omp_set_num_threads(count);
#pragma omp parallel
    work_for(SHARE);
}

static void short_regions(void)
{
    for (int region = 0; region < 40; region++) {
#pragma omp parallel
        work_for(SHARE / 40);
    }
}

/* In each step another thread has ten times the work of the rest. */
static void uneven_barriers(void)
{
#pragma omp parallel
    for (int step = 0; step < 10; step++) {
        work_for(step % omp_get_num_threads() == omp_get_thread_num() ? SHARE / 10 : SHARE / 100);
#pragma omp barrier
    }
}

static volatile sig_atomic_t has_rung;

static void ring(int number)
{
    has_rung = number;
}

static void compute_until_alarm(void)
{
    signal(SIGALRM, ring);
    ualarm(SHARE / MICROSECOND, 0);
    while (!has_rung)
        continue;
}

/* The kernel's own count, which it brings up to date when the thread sleeps. */
static int64_t real_cpu_time(void)
{
    long long time = 0;
    sleep_for(MILLISECOND);
    FILE *file = fopen("/proc/thread-self/schedstat", "r");
    REQUIRE(file && fscanf(file, "%lld", &time) == 1);
    fclose(file);
    return time;
}

static void against_real_time(const char *name, void (*function)(void))
{
    int64_t real = real_cpu_time();
    int64_t began = now();
    function();
    show(name, now() - began);
    printf("real ");
    show(name, real_cpu_time() - real);
}

static void computation(void)
{
    compute(10000000);
}

#define PIECE (1 << 20)
#define PIECES 32
static char piece[PIECE];
static int file;

static void by_write(void)
{
    for (int i = 0; i < PIECES; i++)
        REQUIRE(write(file, piece, PIECE) == PIECE);
}

static void by_pwrite(void)
{
    for (off_t i = 0; i < PIECES; i++)
        REQUIRE(pwrite(file, piece, PIECE, i * PIECE) == PIECE);
}

static void by_writev(void)
{
    for (int i = 0; i < PIECES; i++)
        REQUIRE(writev(file, &(struct iovec){piece, PIECE}, 1) == PIECE);
}

static void by_fwrite(void)
{
    FILE *stream = fdopen(dup(file), "w");
    for (int i = 0; i < PIECES; i++)
        REQUIRE(fwrite(piece, PIECE, 1, stream) == 1);
    fclose(stream);
}

static void by_mmap(void)
{
    REQUIRE(ftruncate(file, PIECES * PIECE) == 0);
    char *mapped = mmap(NULL, PIECES * PIECE, PROT_WRITE, MAP_SHARED, file, 0);
    REQUIRE(mapped != MAP_FAILED);
    munmap(memset(mapped, 1, PIECES * PIECE), PIECES * PIECE);
}

static void write_file(const char *name, void (*function)(void))
{
    file = memfd_create(name, 0);
    against_real_time(name, function);
    close(file);
}

static void cpu_clocks(void)
{
    struct rusage before, after;
    getrusage(RUSAGE_SELF, &before);
    int64_t process = reading_of(CLOCK_PROCESS_CPUTIME_ID);
    clock_t ticks = clock();
    sleep_for(SHARE);
    work_for(SHARE);
    getrusage(RUSAGE_SELF, &after);
    show("clock", (clock() - ticks) * (SECOND / CLOCKS_PER_SEC));
    show("process", reading_of(CLOCK_PROCESS_CPUTIME_ID) - process);
    show("getrusage", (after.ru_utime.tv_sec - before.ru_utime.tv_sec) * SECOND +
                          (after.ru_utime.tv_usec - before.ru_utime.tv_usec) * MICROSECOND);
}

int main(int argc, char **argv)
{
    REQUIRE(argc >= 2);
    int count = argc > 2 ? atoi(argv[2]) : 0;
    if (strcmp(argv[1], "workers") == 0) {
        TIME(pthreads(count));
        TIME(standard_threads(count));
        TIME(processes(count));
        TIME(team(count));
    } else if (strcmp(argv[1], "openmp") == 0) {
#pragma omp parallel
#pragma omp single
        show("team", omp_get_num_threads());
        TIME(short_regions());
        TIME(uneven_barriers());
    } else if (strcmp(argv[1], "files") == 0) {
        memset(piece, 1, PIECE);
        write_file("write", by_write);
        write_file("pwrite", by_pwrite);
        write_file("writev", by_writev);
        write_file("fwrite", by_fwrite);
        write_file("mmap", by_mmap);
    } else if (strcmp(argv[1], "cpu-clocks") == 0) {
        cpu_clocks();
    } else if (strcmp(argv[1], "alarm") == 0) {
        TIME(compute_until_alarm());
    } else {
        against_real_time("computation", computation);
    }
    return 0;
}
