/* Distributed shared memory for the ranks of an MPI job. `man lambdabed-dsm` has the rest.
 *
 *     mpicc program.c $(pkg-config --cflags --libs lambdabed-dsm)
 *
 * One thread of a rank at a time may call these. "Collective" means that all ranks must, in the
 * same order and with the same arguments. An access that cannot be made ends the job with a
 * message, and so does a call before lambdabed_dsm_init or while another thread is in one. */
#ifndef LAMBDABED_DSM_H
#define LAMBDABED_DSM_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

#define LAMBDABED_DSM_PAGE 4096

/* Of a byte, and the same on every rank. 0 is none. */
typedef uint64_t lambdabed_dsm_address;

typedef enum {
    LAMBDABED_DSM_SC = 1, /* sequential consistency */
    LAMBDABED_DSM_PSO     /* partial store ordering */
} lambdabed_dsm_model;

/* A member that is 0 comes from its variable, such as LAMBDABED_DSM_LINE, or is the default. */
typedef struct {
    lambdabed_dsm_model model; /* PSO */
    size_t line;               /* bytes: 32; a power of two from 16 to 4,096 */
    size_t entries;            /* of the Transaction Buffer: 16; up to 256 */
    size_t memory;             /* bytes that each rank is the home of, at most: 16 MiB */
    size_t cache;              /* bytes: 4 MiB; a power of two from one line to 1 GiB */
} lambdabed_dsm_options;

/* Collective. Starts MPI if the program has not. `options` may be NULL. Returns 0, or -1 on all. */
int lambdabed_dsm_init(const lambdabed_dsm_options *options);

/* Collective. Ends MPI if it started it. MPI_Finalize calls it if the program has not. */
void lambdabed_dsm_finalize(void);

/* Why the last call that returned -1 or no address failed. */
const char *lambdabed_dsm_error(void);

int lambdabed_dsm_rank(void);
int lambdabed_dsm_ranks(void);
lambdabed_dsm_options lambdabed_dsm_settings(void); /* those in force */

/* Placements, beside a rank's number for all pages on that one. */
#define LAMBDABED_DSM_CYCLIC (-1)  /* page p on rank p mod N */
#define LAMBDABED_DSM_BLOCKED (-2) /* equal runs of pages, in order of rank */

/* Collective. Zeroed, and at the start of a page. Returns 0 on all ranks if there is no room. */
lambdabed_dsm_address lambdabed_dsm_alloc(size_t size, int placement);
void lambdabed_dsm_free(lambdabed_dsm_address address); /* collective */
int lambdabed_dsm_home(lambdabed_dsm_address address);

/* Any number of bytes inside one allocation, line by line. A get fetches many lines at once. */
void lambdabed_dsm_get(void *to, lambdabed_dsm_address from, size_t size);
void lambdabed_dsm_put(lambdabed_dsm_address to, const void *from, size_t size);

/* No later store is seen before an earlier one. It does not wait; the next store may. */
void lambdabed_dsm_store_barrier(void);

/* Returns when all ranks can see this one's stores. Each of the following is a fence too. */
void lambdabed_dsm_fence(void);

/* On 64 aligned bits. Each returns the value from before. */
uint64_t lambdabed_dsm_fetch_add(lambdabed_dsm_address address, uint64_t value);
uint64_t lambdabed_dsm_swap(lambdabed_dsm_address address, uint64_t value);
uint64_t lambdabed_dsm_compare_swap(lambdabed_dsm_address address, uint64_t expected,
                                    uint64_t value);

/* Any allocated address names a lock, which its home hands out in order. No byte is touched. */
void lambdabed_dsm_lock(lambdabed_dsm_address address);
void lambdabed_dsm_unlock(lambdabed_dsm_address address);

void lambdabed_dsm_barrier(void); /* collective */

/* A counter of this rank's, by its name in the manual; or -1. */
double lambdabed_dsm_counter(const char *name);

/* From here on, only the names of the accessors at the end are for programs. */
typedef struct {
    uint64_t *tags;       /* by slot: the line's address if it can be read; else bit 3 is set */
    unsigned char *dirty; /* by slot: 1 if it can be written too */
    unsigned char *data;
    uint64_t geometry; /* in one load: the mask for an offset in `data`, over the log of a line */
    uint64_t line_mask;
    uint64_t key_masks[2]; /* the line's bits, and those that misalign 4 and 8 bytes */
    unsigned char barrier; /* 1 while a store barrier may hold stores back */
    uint64_t read_hits[8]; /* Several, or each hit would wait for the count of the one before. */
    uint64_t write_hits;
    uint64_t writing; /* the line that is being written, which must not be given away meanwhile */
} lambdabed_dsm_cache;

extern lambdabed_dsm_cache lambdabed_dsm_view;
uint64_t lambdabed_dsm_load_miss(lambdabed_dsm_address address, size_t size);
void lambdabed_dsm_store_miss(lambdabed_dsm_address address, uint64_t bytes, size_t size);

/* One read hit in so many is reported, so that a loop that polls sees time pass. */
#define LAMBDABED_DSM_HITS_A_SAMPLE 256
void lambdabed_dsm_sample_hit(lambdabed_dsm_address address);

#pragma GCC visibility pop

/* An address that is not aligned matches no tag. A slot's data changes only while its tag is not
 * valid, after a miss of this thread's own. */
#define LAMBDABED_DSM_ACCESSORS(name, type)                                                        \
    static inline type lambdabed_dsm_load_##name(lambdabed_dsm_address address)                    \
    {                                                                                              \
        lambdabed_dsm_cache *cache = &lambdabed_dsm_view;                                          \
        uint64_t geometry = cache->geometry;                                                       \
        uint64_t offset = address & geometry >> 32;                                                \
        uint64_t key = address & cache->key_masks[sizeof(type) / 8];                               \
        type value;                                                                                \
        if (__builtin_expect(                                                                      \
                __atomic_load_n(&cache->tags[offset >> (geometry & 63)], __ATOMIC_ACQUIRE) == key, \
                1)) {                                                                              \
            memcpy(&value, cache->data + offset, sizeof value);                                    \
            uint64_t *hits = (uint64_t *)((char *)cache->read_hits +                               \
                                          (offset & 7 * sizeof value) * (8 / sizeof value));       \
            if (__builtin_expect(++*hits % LAMBDABED_DSM_HITS_A_SAMPLE == 0, 0))                   \
                lambdabed_dsm_sample_hit(address);                                                 \
        } else {                                                                                   \
            uint64_t bytes = lambdabed_dsm_load_miss(address, sizeof value);                       \
            memcpy(&value, &bytes, sizeof value);                                                  \
        }                                                                                          \
        return value;                                                                              \
    }                                                                                              \
    static inline void lambdabed_dsm_store_##name(lambdabed_dsm_address address, type value)       \
    {                                                                                              \
        lambdabed_dsm_cache *cache = &lambdabed_dsm_view;                                          \
        uint64_t geometry = cache->geometry;                                                       \
        uint64_t offset = address & geometry >> 32;                                                \
        uint64_t key = address & cache->key_masks[sizeof(type) / 8];                               \
        uint64_t slot = offset >> (geometry & 63);                                                 \
        __atomic_store_n(&cache->writing, key, __ATOMIC_SEQ_CST);                                  \
        int hit = __atomic_load_n(&cache->tags[slot], __ATOMIC_SEQ_CST) == key &&                  \
                  __atomic_load_n(&cache->dirty[slot], __ATOMIC_SEQ_CST) > cache->barrier;         \
        if (hit)                                                                                   \
            memcpy(cache->data + offset, &value, sizeof value);                                    \
        __atomic_store_n(&cache->writing, 0, __ATOMIC_RELEASE);                                    \
        cache->write_hits += hit ? 1 : 0;                                                          \
        if (!hit) {                                                                                \
            uint64_t bytes = 0;                                                                    \
            memcpy(&bytes, &value, sizeof value);                                                  \
            lambdabed_dsm_store_miss(address, bytes, sizeof value);                                \
        }                                                                                          \
    }

/* lambdabed_dsm_load_u32(address), lambdabed_dsm_store_u32(address, value), and so on. The address
 * is a multiple of the type's size. */
LAMBDABED_DSM_ACCESSORS(u32, uint32_t)
LAMBDABED_DSM_ACCESSORS(u64, uint64_t)
LAMBDABED_DSM_ACCESSORS(float, float)
LAMBDABED_DSM_ACCESSORS(double, double)

#ifdef __cplusplus
}
#endif

#endif
