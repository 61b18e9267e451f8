/* Uses the scheduler's services: MODE. */
#include <errno.h>
#include <fcntl.h>
#include <lambdabed/gang.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static lambdabed_gang_job described(void)
{
    lambdabed_gang_job job;
    if (lambdabed_gang_describe(&job) == 0)
        return job;
    perror("describe");
    exit(3);
}

static long bytes_received(void)
{
    long bytes = -1;
    FILE *file = fopen("/proc/net/dev", "r");
    for (char line[512]; fgets(line, sizeof line, file);)
        if (strstr(line, "eth0:"))
            bytes = strtol(strchr(line, ':') + 1, NULL, 10);
    (void)fclose(file);
    return bytes;
}

/* For several turns: the bytes that came while others ran, and those in 20 ms of its own. */
static void listen_to_network(void)
{
    for (int heard = 0; heard < 7 && described().rank == 1;) {
        long before = bytes_received();
        lambdabed_gang_yield();
        long turn = described().turns;
        long first = bytes_received();
        usleep(20000);
        long last = bytes_received();
        if (described().turns == turn && ++heard)
            printf("%ld %ld\n", first - before, last - first);
    }
}

static void *describe_often(void *unused)
{
    for (int i = 0; i < 200; i++)
        described();
    return unused;
}

/* More threads than slots. */
static void crowd(void)
{
    pthread_t threads[40];
    for (int i = 0; i < 40; i++)
        pthread_create(&threads[i], NULL, describe_often, NULL);
    for (int i = 0; i < 40; i++)
        pthread_join(threads[i], NULL);
    printf("job %ld, rank %ld\n", described().job, described().rank);
}

/* As a program with a stray pointer might. */
static void scribble(void)
{
    int fd =
        open(getenv("LAMBDABED_SLOTS"), O_RDWR); // NOLINT(clang-analyzer-core.NonNullParamChecker)
    size_t size = (size_t)lseek(fd, 0, SEEK_END);
    unsigned *page = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    int doorbell = open((char *)page, O_RDWR);
    printf("%s\n", ftruncate(fd, 0) < 0 ? "sealed" : "shrunk");
    for (int round = 0; round < 300; round++) {
        for (size_t i = 0; i < size / sizeof *page; i++)
            page[i] = (unsigned)(random() % 2 ? random() : random() % 8);
        if (write(doorbell, "", 1) != 1)
            exit(4);
        usleep(1000);
    }
}

int main(int argc, char **argv)
{
    const char *mode = argv[argc - 1];
    if (strcmp(mode, "listen") == 0)
        listen_to_network();
    else if (strcmp(mode, "crowd") == 0)
        crowd();
    else if (strcmp(mode, "null") == 0)
        return lambdabed_gang_describe(NULL) == -1 && errno == EINVAL ? 0 : 1;
    else if (strcmp(mode, "scribble") == 0)
        scribble();
    else if (described().rank == 0)
        return lambdabed_gang_await_input() == 0 && getchar() == 'x' ? 7 : 1;
    else
        for (;;)
            continue;
    return 0;
}
