/* lambdabed-dsm-sort: a radix sort. In each pass a rank orders its own keys by the digit, and
 * then stores them one by one into their places in the shared array. */
#include <stdlib.h>

#include "workloads/dsm/job.h"
#include "workloads/shared/mix.h"
#include "workloads/shared/result.h"

enum {
    DIGIT_BITS = 8,
    DIGITS = 1 << DIGIT_BITS,
    KEY = sizeof(uint32_t)
};

typedef struct {
    size_t first, count; /* this rank's keys */
    uint32_t *keys, *ordered;
    lambdabed_dsm_address histograms; /* a page for each rank */
} sorter;

/* Where this rank's first key with each digit goes. */
static void find_places(const sorter *self, const uint32_t counts[DIGITS], uint32_t places[DIGITS])
{
    uint32_t own[DIGITS];
    uint32_t totals[DIGITS] = {0};
    lambdabed_dsm_put(self->histograms + (size_t)lb_job_rank() * LAMBDABED_DSM_PAGE, counts,
                      sizeof own);
    lambdabed_dsm_barrier();
    memset(places, 0, sizeof own);
    for (int i = 0; i < lb_job_ranks(); i++) {
        int rank = (lb_job_rank() + i) % lb_job_ranks();
        lambdabed_dsm_get(own, self->histograms + (size_t)rank * LAMBDABED_DSM_PAGE, sizeof own);
        for (size_t digit = 0; digit < DIGITS; digit++) {
            totals[digit] += own[digit];
            places[digit] += rank < lb_job_rank() ? own[digit] : 0;
        }
    }
    for (uint32_t digit = 0, before = 0; digit < DIGITS; before += totals[digit++])
        places[digit] += before;
}

static void order_own(const sorter *self, int shift, uint32_t counts[DIGITS])
{
    uint32_t next[DIGITS] = {0};
    for (size_t i = 0; i < self->count; i++)
        counts[self->keys[i] >> shift & (DIGITS - 1)]++;
    for (size_t digit = 1; digit < DIGITS; digit++)
        next[digit] = next[digit - 1] + counts[digit - 1];
    for (size_t i = 0; i < self->count; i++)
        self->ordered[next[self->keys[i] >> shift & (DIGITS - 1)]++] = self->keys[i];
}

/* Each rank begins with another digit, or all would write to one rank's pages at once. */
static void pass(const sorter *self, int shift, lambdabed_dsm_address from,
                 lambdabed_dsm_address to)
{
    uint32_t counts[DIGITS] = {0};
    uint32_t places[DIGITS];
    lambdabed_dsm_get(self->keys, from + self->first * KEY, self->count * KEY);
    order_own(self, shift, counts);
    find_places(self, counts, places);
    size_t at = 0;
    for (size_t digit = 0; digit < lb_dsm_job_share(DIGITS, lb_job_rank()); digit++)
        at += counts[digit];
    for (size_t left = self->count; left > 0; left--, at++) {
        at = at < self->count ? at : 0;
        uint32_t key = self->ordered[at];
        lambdabed_dsm_store_u32(to + (size_t)places[key >> shift & (DIGITS - 1)]++ * KEY, key);
    }
    lambdabed_dsm_barrier();
}

static int by_value(const void *one, const void *other)
{
    uint32_t a = *(const uint32_t *)one, b = *(const uint32_t *)other;
    return (a > b) - (a < b);
}

int main(int argc, char **argv)
{
    int64_t count = 0, bits = 0, seed = 0;
    const lb_workload_option options[] = {
        {"--keys", LB_OPTION_NUMBER, &count, "N", "32768", "keys for each rank", 1, 1 << 20},
        {"--bits", LB_OPTION_NUMBER, &bits, "N", "24", "in a key; each 8 take a pass", 1, 32},
        {"--seed", LB_OPTION_NUMBER, &seed, "N", "1", "seed of the keys", 0, INT64_MAX},
        {0},
    };
    lb_dsm_job_start(argc, argv, "Sorts random keys in shared memory, and checks against qsort.",
                     options);
    count *= lb_job_ranks();
    size_t size = (size_t)count * KEY;
    lambdabed_dsm_address arrays[] = {lb_dsm_job_allocate(size, LAMBDABED_DSM_BLOCKED),
                                      lb_dsm_job_allocate(size, LAMBDABED_DSM_BLOCKED)};
    sorter self = {.first = lb_dsm_job_share((size_t)count, lb_job_rank())};
    self.count = lb_dsm_job_share((size_t)count, lb_job_rank() + 1) - self.first;
    self.keys = lb_job_allocate(self.count * KEY);
    self.ordered = lb_job_allocate(self.count * KEY);
    self.histograms =
        lb_dsm_job_allocate((size_t)lb_job_ranks() * LAMBDABED_DSM_PAGE, LAMBDABED_DSM_CYCLIC);
    uint32_t *all = lb_job_allocate(size);
    for (int64_t i = 0; i < count; i++)
        all[i] = (uint32_t)(lb_mix_in((uint64_t)seed, (uint64_t)i) >> (64 - bits));
    lambdabed_dsm_put(arrays[0] + self.first * KEY, all + self.first, self.count * KEY);
    /* This untimed exchange opens the connections. */
    find_places(&self, (uint32_t[DIGITS]){0}, (uint32_t[DIGITS]){0});

    int passes = 0;
    double began = lb_dsm_job_time();
    for (; passes * DIGIT_BITS < bits; passes++)
        pass(&self, passes * DIGIT_BITS, arrays[passes % 2], arrays[!(passes % 2)]);
    json_t *result = lb_dsm_job_result("dsm-sort", lb_dsm_job_time() - began);
    lb_result_integer(result, "keys", count);

    lambdabed_dsm_get(self.keys, arrays[passes % 2] + self.first * KEY, self.count * KEY);
    qsort(all, (size_t)count, KEY, by_value);
    lb_job_check("serial", memcmp(self.keys, all + self.first, self.count * KEY) == 0,
                 "the keys of rank %d are not those of qsort", lb_job_rank());
    free(all);
    free(self.ordered);
    free(self.keys);
    return lb_job_finish(result);
}
