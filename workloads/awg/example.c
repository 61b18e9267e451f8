/* Each host writes a line to the AWG ring's shared memory, and h0 prints them all.
 *
 *     cc awg-example.c -o example $(pkg-config --cflags --libs lambdabed-awg)
 *     lambdabed run awg-4 -- mpirun -np 4 ./example
 *
 * mpirun only starts it, once on every host. */
#include <lambdabed/awg.h>
#include <stdio.h>
#include <stdlib.h>

#define LINE 64
#define MAX_HOSTS 64
#define TIMEOUT 5.0 /* emulated seconds */

static void need(int holds)
{
    if (!holds) {
        fprintf(stderr, "example: %s\n", lambdabed_awg_error());
        exit(1);
    }
}

/* A signal arrives after what was written before it, so the line is there by then. */
static void print_lines(lambdabed_awg *region)
{
    int hosts = lambdabed_awg_hosts(region);
    for (int heard = 0; heard < hosts; heard++) {
        int signals = lambdabed_awg_wait(region, TIMEOUT, NULL, NULL);
        need(signals >= 0);
        if (signals == 0) {
            fprintf(stderr, "example: only %d of %d hosts run it; start it on all\n", heard, hosts);
            exit(1);
        }
    }
    for (int host = 0; host < hosts; host++) {
        char line[LINE];
        need(lambdabed_awg_read(region, (size_t)host * LINE, line, LINE) == 0);
        printf("%.*s\n", LINE, line);
    }
}

int main(void)
{
    lambdabed_awg *region = lambdabed_awg_open("example", MAX_HOSTS * LINE);
    need(region != NULL);
    int host = lambdabed_awg_host(region);
    char line[LINE] = "";
    snprintf(line, LINE, "hello from h%d", host);
    need(lambdabed_awg_write(region, (size_t)host * LINE, line, LINE) == 0);
    need(lambdabed_awg_signal(region, 0, 0) == 0);
    if (host == 0)
        print_lines(region);
    need(lambdabed_awg_close(region) == 0);
    return 0;
}
