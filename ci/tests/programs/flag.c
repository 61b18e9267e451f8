/* Rank 1 polls a flag of the shared memory in several ways, and prints how long after its raising
 * it saw each, in nanoseconds. First it prints what a read miss takes. */
#include <lambdabed/dsm.h>
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

enum {
    DELAY_US = 200,
    SCANNED = 24 /* words */
};

static uint64_t load(lambdabed_dsm_address flag)
{
    return lambdabed_dsm_load_u64(flag);
}

static uint64_t load_either(lambdabed_dsm_address flag)
{
    return load(flag + 64) || load(flag);
}

static uint64_t get(lambdabed_dsm_address flag)
{
    uint64_t value = 0;
    lambdabed_dsm_get(&value, flag, sizeof value);
    return value;
}

static uint64_t add_nothing(lambdabed_dsm_address flag)
{
    return lambdabed_dsm_fetch_add(flag, 0);
}

static uint64_t scan(lambdabed_dsm_address flag)
{
    uint64_t any = 0;
    for (size_t i = 0; i < SCANNED; i++)
        any |= load(flag + 8 * i);
    return any;
}

static double seconds_until_seen(uint64_t (*look)(lambdabed_dsm_address))
{
    lambdabed_dsm_address flag = lambdabed_dsm_alloc(8 * SCANNED, 0);
    double began = MPI_Wtime();
    if (lambdabed_dsm_rank() == 0) {
        usleep(DELAY_US);
        lambdabed_dsm_store_u64(flag, 1);
    }
    while (lambdabed_dsm_rank() == 1 && !look(flag))
        continue;
    return MPI_Wtime() - began - DELAY_US / 1e6;
}

int main(void)
{
    uint64_t (*const ways[])(lambdabed_dsm_address) = {load, load_either, get, add_nothing, scan};
    if (lambdabed_dsm_init(NULL) < 0)
        return 2;
    lambdabed_dsm_address word = lambdabed_dsm_alloc(8, 0);
    double began = MPI_Wtime();
    if (lambdabed_dsm_rank() == 1 && !load(word))
        printf("%.0f\n", 1e9 * (MPI_Wtime() - began));
    for (size_t i = 0; i < sizeof ways / sizeof *ways; i++) {
        double seconds = seconds_until_seen(ways[i]);
        if (lambdabed_dsm_rank() == 1)
            printf("%.0f\n", 1e9 * seconds);
    }
    lambdabed_dsm_finalize();
    return 0;
}
