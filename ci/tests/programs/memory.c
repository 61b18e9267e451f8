/* Uses and misuses the shared memory: MODE. */
#include <lambdabed/dsm.h>
#include <mpi.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#define EXPECT(condition)                                                                          \
    ((condition) ? (void)0 : (printf("line %d fails on rank %d\n", __LINE__, rank), exit(3)))

enum {
    SIZE = 3 * LAMBDABED_DSM_PAGE + 20,
    STRIPE = 13 /* bytes that one rank writes; they share words and lines with others' */
};

static int rank, ranks;
static lambdabed_dsm_address memory;

/* Every rank follows all ranks' writes in a copy of its own. */
static void mix_accesses(void)
{
    static unsigned char model[SIZE], found[SIZE];
    unsigned seed = 5;
    for (int round = 0; round < 12; round++) {
        for (int i = 0; i < 200; i++) {
            size_t stripe = (size_t)rand_r(&seed) % (SIZE / STRIPE);
            size_t at = stripe * STRIPE + (size_t)rand_r(&seed) % 4;
            size_t size = 1 + (size_t)rand_r(&seed) % 10;
            int is_own = (int)(stripe + (size_t)round) % ranks == rank;
            memset(model + at, rand_r(&seed), size);
            if (is_own && at % 4 == 0 && size == 4)
                lambdabed_dsm_store_u32(memory + at, model[at] * 0x01010101U);
            else if (is_own)
                lambdabed_dsm_put(memory + at, model + at, size);
            if (is_own && i % 5 == 0) {
                lambdabed_dsm_get(found, memory + stripe * STRIPE, STRIPE);
                EXPECT(memcmp(found, model + stripe * STRIPE, STRIPE) == 0);
            }
        }
        lambdabed_dsm_fence();
        MPI_Barrier(MPI_COMM_WORLD);
        lambdabed_dsm_get(found + round, memory + (size_t)round, SIZE - (size_t)round);
        EXPECT(memcmp(found + round, model + round, SIZE - (size_t)round) == 0);
        lambdabed_dsm_barrier();
    }
}

/* Write hits race with the recalls of the one line. */
static void share_a_line(void)
{
    lambdabed_dsm_address line = lambdabed_dsm_alloc(32, 1);
    lambdabed_dsm_address own = line + 4 * (size_t)rank;
    uint32_t count = 0;
    for (; lambdabed_dsm_counter("write_misses") < 100 && count < 20000000;)
        for (int i = 0; i < 1000; i++) {
            lambdabed_dsm_store_u32(own, lambdabed_dsm_load_u32(own) + 1);
            count++;
        }
    lambdabed_dsm_barrier();
    EXPECT(lambdabed_dsm_load_u32(own) == count);
    lambdabed_dsm_free(line);
}

static void use_atomics(void)
{
    lambdabed_dsm_address word = lambdabed_dsm_alloc(16, ranks - 1);
    EXPECT(lambdabed_dsm_home(word) == ranks - 1);
    for (int i = 0; i < 20; i++)
        for (uint64_t old = 0, seen = 0;
             (seen = lambdabed_dsm_compare_swap(word, old, old + 1)) != old;)
            old = seen;
    uint64_t sum = lambdabed_dsm_swap(word + 8, (uint64_t)rank + 1);
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_UINT64_T, MPI_SUM, MPI_COMM_WORLD);
    EXPECT(lambdabed_dsm_load_u64(word) == 20 * (uint64_t)ranks);
    EXPECT(sum + lambdabed_dsm_load_u64(word + 8) == (uint64_t)(ranks * (ranks + 1) / 2));
    lambdabed_dsm_free(word);
}

static void fill_memory(void)
{
    size_t max = lambdabed_dsm_settings().memory - LAMBDABED_DSM_PAGE;
    for (int i = 0; i < 3; i++) {
        lambdabed_dsm_address all = lambdabed_dsm_alloc(max, 1);
        EXPECT(all && lambdabed_dsm_load_double(all) == 0);
        EXPECT(!lambdabed_dsm_alloc(1, 1) && strstr(lambdabed_dsm_error(), "rank 1 has 0 B left"));
        lambdabed_dsm_store_double(all, 1);
        lambdabed_dsm_free(all);
    }
}

static void count_behind_store_barrier(void)
{
    lambdabed_dsm_address lines = lambdabed_dsm_alloc(2 * LAMBDABED_DSM_PAGE, 1);
    if (rank == 0 && lambdabed_dsm_settings().cache > 2 * LAMBDABED_DSM_PAGE) {
        lambdabed_dsm_fetch_add(lines, 1);
        double hits = lambdabed_dsm_counter("write_hits");
        lambdabed_dsm_store_u32(lines + LAMBDABED_DSM_PAGE, 1);
        lambdabed_dsm_store_barrier();
        lambdabed_dsm_store_u32(lines, 1);
        EXPECT(lambdabed_dsm_counter("write_hits") == hits + 1);
    }
    lambdabed_dsm_free(lines);
}

/* Rank 1 makes no call until another has read and written its memory. */
static void serve_while_busy(const char *flag)
{
    lambdabed_dsm_address word = lambdabed_dsm_alloc(8, 1);
    if (rank == 1)
        lambdabed_dsm_store_u64(word, 7);
    lambdabed_dsm_barrier();
    if (rank == 0) {
        EXPECT(lambdabed_dsm_fetch_add(word, 1) == 7);
        (void)fclose(fopen(flag, "w"));
    }
    while (rank == 1 && access(flag, F_OK) != 0)
        continue;
}

static void *meet_all(void *unused)
{
    lambdabed_dsm_barrier();
    return unused;
}

/* No other rank comes to the barrier, so whichever thread is second finds the first in its call. */
static void use_two_threads(void (*other_call)(void))
{
    pthread_t thread;
    if (rank == 1)
        pthread_create(&thread, NULL, meet_all, NULL);
    if (rank == 1)
        other_call();
    pause();
}

static void store_often(void)
{
    for (;;)
        lambdabed_dsm_put(memory, "x", 1);
}

/* Threads that take turns are welcome. */
static void hand_over(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, meet_all, NULL);
    pthread_join(thread, NULL);
    EXPECT(lambdabed_dsm_counter(NULL) == -1 && strstr(lambdabed_dsm_error(), "no counter 'NULL'"));
    lambdabed_dsm_get(NULL, memory, 0);
    lambdabed_dsm_finalize();
    EXPECT(lambdabed_dsm_rank() == rank && lambdabed_dsm_ranks() == ranks);
}

/* Rank 1 goes wrong, and the others wait for it. */
static void misuse(const char *how)
{
    lambdabed_dsm_address freed = lambdabed_dsm_alloc(8, 0);
    lambdabed_dsm_load_u32(freed);
    lambdabed_dsm_free(freed);
    if (rank == 1 && strcmp(how, "beyond") == 0)
        lambdabed_dsm_store_u64(memory + SIZE - 4, 1);
    if (rank == 1 && strcmp(how, "null") == 0)
        lambdabed_dsm_load_u32(0);
    if (rank == 1 && strcmp(how, "freed") == 0)
        lambdabed_dsm_load_u32(freed);
    if (rank == 1 && strcmp(how, "unaligned") == 0)
        lambdabed_dsm_load_u64(memory + 4 + lambdabed_dsm_load_u64(memory));
    if (rank == 1 && strcmp(how, "unlock") == 0)
        lambdabed_dsm_unlock(memory);
    if (rank == 1 && strcmp(how, "get-null") == 0)
        lambdabed_dsm_get(NULL, memory, 8);
    if (rank == 1 && strcmp(how, "put-null") == 0)
        lambdabed_dsm_put(memory, NULL, 8);
    if (strncmp(how, "threads", strlen("threads")) == 0)
        use_two_threads(strcmp(how, "threads") == 0 ? store_often : lambdabed_dsm_finalize);
    if (strcmp(how, "cycle") == 0) {
        lambdabed_dsm_lock(memory + (size_t)rank);
        lambdabed_dsm_barrier();
        lambdabed_dsm_lock(memory + (size_t)(rank + 1) % (size_t)ranks);
    }
    if (rank == 1 && strcmp(how, "keeps") == 0)
        lambdabed_dsm_lock(memory);
    if (rank == 1 && (strcmp(how, "leaves") == 0 || strcmp(how, "keeps") == 0))
        return;
    if (rank == 1 && (strcmp(how, "dies") == 0 || strcmp(how, "stops") == 0))
        (void)raise(strcmp(how, "dies") == 0 ? SIGKILL : SIGSTOP);
    while (strcmp(how, "stops") == 0 && !lambdabed_dsm_load_u32(memory))
        continue;
    lambdabed_dsm_barrier();
}

int main(int argc, char **argv)
{
    if (strcmp(argv[1], "early") == 0)
        return lambdabed_dsm_ranks();
    MPI_Init(&argc, &argv);
    if (lambdabed_dsm_init(NULL) < 0) {
        puts(lambdabed_dsm_error());
        MPI_Finalize();
        return 2;
    }
    rank = lambdabed_dsm_rank();
    ranks = lambdabed_dsm_ranks();
    memory = lambdabed_dsm_alloc(SIZE, LAMBDABED_DSM_CYCLIC);
    if (strcmp(argv[1], "all") == 0) {
        share_a_line();
        mix_accesses();
        use_atomics();
        count_behind_store_barrier();
        fill_memory();
        serve_while_busy(argv[2]);
        hand_over();
    } else if (strcmp(argv[1], "huge") == 0) {
        setrlimit(RLIMIT_DATA, &(struct rlimit){1 << 30, 1 << 30});
        EXPECT(!lambdabed_dsm_alloc((size_t)2 << 30, 1) && lambdabed_dsm_alloc(8, 1));
        puts(lambdabed_dsm_error());
    } else {
        misuse(argv[1]);
    }
    return MPI_Finalize();
}
