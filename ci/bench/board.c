/* Times the AWG library on one host, and prints JSON: `board BYTES`. */
#include <lambdabed/awg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define FRAME 1024
#define LAPS 200 /* over which the wait for the token evens out */

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void need(int holds)
{
    if (!holds) {
        fprintf(stderr, "board: a check failed: %s\n", lambdabed_awg_error());
        exit(1);
    }
}

int main(int argc, char **argv)
{
    size_t size = argc == 2 ? strtoul(argv[1], NULL, 10) : 0;
    need(size >= FRAME);
    lambdabed_awg *region = lambdabed_awg_open("bench", size);
    char *sent = malloc(2 * size);
    need(region && sent);
    char *got = memset(sent + size, 0, size);
    for (size_t i = 0; i < size; i++)
        sent[i] = (char)(i * i >> 8);

    double began = now();
    need(lambdabed_awg_write(region, 0, sent, size) == 0);
    double written = now();
    need(lambdabed_awg_flush(region) == 0);
    double flushed = now();
    need(lambdabed_awg_read(region, 0, got, size) == 0);
    double read = now();
    need(memcmp(sent, got, size) == 0);

    double laps = 0;
    for (int i = 0; i < LAPS; i++) {
        nanosleep(&(struct timespec){.tv_nsec = i * 997L}, NULL);
        need(lambdabed_awg_write(region, 0, sent, FRAME) == 0);
        laps -= now();
        need(lambdabed_awg_flush(region) == 0);
        laps += now();
    }
    printf("{\"write\": %g, \"read\": %g, \"latency\": %g}\n", written - began, read - flushed,
           laps / LAPS);
    free(sent);
    return lambdabed_awg_close(region) != 0;
}
