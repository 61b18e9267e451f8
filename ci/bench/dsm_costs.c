/* Rank 0 prints what a write miss and a read hit cost it, and what the directory and tags take. */
#include <lambdabed/dsm.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    BURST = 12, /* misses; fewer than the buffer has entries */
    BURSTS = 100,
    LINE = 32,
    WORDS = 4096, /* which the processor's own cache holds */
    SWEEPS = 1000
};

static double seconds_a_miss(lambdabed_dsm_address memory)
{
    double spent = 0;
    for (int burst = -1; burst < BURSTS; burst++) { /* The first makes the connections. */
        double began = MPI_Wtime();
        for (int i = 0; i < BURST; i++, memory += LINE)
            lambdabed_dsm_store_u32(memory, 1);
        spent += burst < 0 ? 0 : MPI_Wtime() - began;
        lambdabed_dsm_fence();
    }
    return spent / BURST / BURSTS;
}

/* The least of several tries, with `load` in the loop. */
#define TIMED(name, type, load)                                                                    \
    static __attribute__((noinline)) double name(type memory, uint64_t *sum)                       \
    {                                                                                              \
        double min = 1e9;                                                                          \
        for (int try = 0; try < 5; try++) {                                                        \
            double began = MPI_Wtime();                                                            \
            uint64_t total = 0;                                                                    \
            for (int sweep = 0; sweep < SWEEPS; sweep++)                                           \
                for (uint64_t i = 0; i < WORDS; i++)                                               \
                    total += (load);                                                               \
            double took = MPI_Wtime() - began;                                                     \
            min = took < min ? took : min;                                                         \
            *sum += total;                                                                         \
        }                                                                                          \
        return min / SWEEPS / WORDS;                                                               \
    }

TIMED(seconds_a_load, const volatile uint32_t *, memory[i])
TIMED(seconds_a_hit, lambdabed_dsm_address, lambdabed_dsm_load_u32(memory + 4 * i))

int main(void)
{
    static uint32_t plain[WORDS];
    if (lambdabed_dsm_init(NULL) < 0)
        return 1;
    int ranks = lambdabed_dsm_ranks();
    size_t size = lambdabed_dsm_settings().memory;
    lambdabed_dsm_address memory = lambdabed_dsm_alloc(size * ranks, LAMBDABED_DSM_BLOCKED);
    if (lambdabed_dsm_rank() == 0) {
        uint64_t sums[2] = {0, 0};
        double miss = seconds_a_miss(memory + size); /* at home on a neighbour */
        lambdabed_dsm_get(plain, memory + size, sizeof plain);
        double load = seconds_a_load(plain, &sums[0]);
        double hit = seconds_a_hit(memory + size, &sums[1]);
        if (sums[0] != sums[1] || lambdabed_dsm_counter("full_stalls") != 0)
            abort();
        printf("{\"miss\": %g, \"load\": %g, \"hit\": %g, \"overhead\": %g}\n", miss, load, hit,
               (lambdabed_dsm_counter("directory_bytes") + lambdabed_dsm_counter("tag_bytes")) /
                   lambdabed_dsm_counter("home_bytes"));
    }
    lambdabed_dsm_finalize();
    return 0;
}
