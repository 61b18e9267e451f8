/* Runs litmus tests on the shared memory. Each argument is "ROUNDS,DIVIDER,PROGRAM,PROGRAM...", as
 * in "50,-,x1y?,y1x?": x1 stores 1 to x, y? loads y, and the divider between two accesses is
 * nothing
 * (-), a store barrier (b) or a fence (f). For each it prints a line with each round's outcome: the
 * values loaded, and then x and y. */
#include <lambdabed/dsm.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
    MAX_RANKS = 4,
    LINE = 32
};

static int rank, ranks;
static unsigned seed = 1; /* the same on every rank */
static double trip;       /* to another rank and back */

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void sleep_until(double then)
{
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME,
                    &(struct timespec){(time_t)then, (long)((then - (double)(time_t)then) * 1e9)},
                    NULL);
}

/* Weak outcomes are likeliest where each rank's second access is a hit. Every other round has that,
 * and the rest have whatever. */
static void warm(const char *program, const lambdabed_dsm_address variables[2], int round)
{
    for (int variable = 0; variable < 2; variable++) {
        int owner = rand_r(&seed) % (2 * ranks);
        int readers = rand_r(&seed);
        int is_second = strlen(program) == 4 && program[2] - 'x' == variable;
        if (round % 2 ? owner == rank : is_second && program[3] != '?')
            lambdabed_dsm_store_u32(variables[variable], 0);
        lambdabed_dsm_barrier();
        if (round % 2 ? owner >= ranks && readers >> rank & 1 : is_second && program[3] == '?')
            lambdabed_dsm_load_u32(variables[variable]);
    }
}

static void play(const char *program, char divider, const lambdabed_dsm_address variables[2],
                 char *loaded)
{
    double start = now() + 2 * trip;
    MPI_Bcast(&start, 1, MPI_DOUBLE, 0, MPI_COMM_WORLD);
    for (int other = 0; other < ranks; other++) {
        double delay = trip * (rand_r(&seed) % 100) / 100;
        start += other == rank ? delay : 0;
    }
    sleep_until(start);
    for (const char *at = program; *at; at += 2) {
        if (at[1] == '?')
            *loaded++ = (char)('0' + lambdabed_dsm_load_u32(variables[*at - 'x']));
        else
            lambdabed_dsm_store_u32(variables[*at - 'x'], (uint32_t)(at[1] - '0'));
        if (divider == 'b')
            lambdabed_dsm_store_barrier();
        else if (divider == 'f')
            lambdabed_dsm_fence();
    }
}

static void run(char *test)
{
    int rounds = (int)strtol(strsep(&test, ","), NULL, 10);
    char divider = *strsep(&test, ",");
    const char *program = "";
    for (int other = 0; test; other++) {
        const char *each = strsep(&test, ",");
        program = other == rank ? each : program;
    }
    lambdabed_dsm_address x = lambdabed_dsm_alloc((size_t)rounds * LINE, ranks - 1);
    lambdabed_dsm_address y = lambdabed_dsm_alloc((size_t)rounds * LINE, 0);
    for (int round = 0; round < rounds; round++) {
        const lambdabed_dsm_address variables[] = {x + (size_t)round * LINE,
                                                   y + (size_t)round * LINE};
        char loaded[4] = "";
        char all[MAX_RANKS][4];
        warm(program, variables, round);
        lambdabed_dsm_barrier();
        play(program, divider, variables, loaded);
        lambdabed_dsm_barrier();
        MPI_Gather(loaded, 4, MPI_CHAR, all, 4, MPI_CHAR, 0, MPI_COMM_WORLD);
        for (int other = 0; other < ranks && rank == 0; other++)
            printf("%s", all[other]);
        if (rank == 0)
            printf("%u%u%c", lambdabed_dsm_load_u32(variables[0]),
                   lambdabed_dsm_load_u32(variables[1]), round + 1 < rounds ? ' ' : '\n');
    }
}

int main(int argc, char **argv)
{
    if (lambdabed_dsm_init(NULL) < 0 || lambdabed_dsm_ranks() != MAX_RANKS)
        return 2;
    rank = lambdabed_dsm_rank();
    ranks = lambdabed_dsm_ranks();
    trip = 1e9;
    for (int i = 0; i < 20; i++) {
        double began = now();
        lambdabed_dsm_barrier();
        trip = now() - began < trip ? now() - began : trip;
    }
    MPI_Allreduce(MPI_IN_PLACE, &trip, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    for (int i = 1; i < argc; i++)
        run(argv[i]);
    lambdabed_dsm_finalize();
    return 0;
}
