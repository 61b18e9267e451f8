/* The AWG ring's shared memory, for programs on the hosts of a lambdabed cluster.
 *
 *     cc program.c $(pkg-config --cflags --libs lambdabed-awg)
 *
 * Every host has its own copy of a region. A read is local. A write goes round the ring, and all
 * hosts apply all writes in one order. Each call takes the time that the topology's model gives it.
 *
 * A call that fails returns -1 or NULL, and lambdabed_awg_error says why. A NULL handle is such a
 * failure, and so is one that another thread is using: open a handle for each thread. A handle does
 * not survive fork. */
#ifndef LAMBDABED_AWG_H
#define LAMBDABED_AWG_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

typedef struct lambdabed_awg lambdabed_awg;

/* Opens the region of that name, of 1 to 47 bytes. If there is none, it is made with `size` zeroed
 * bytes. If there is, `size` must be its size, or 0. It stays until it is removed. */
lambdabed_awg *lambdabed_awg_open(const char *name, size_t size);

/* Flushes, and frees the handle even if that fails, unless another thread is using it.
 * Closing NULL does nothing. */
int lambdabed_awg_close(lambdabed_awg *region);

/* Frees a region's memory. Fails while any program has it open. */
int lambdabed_awg_remove(const char *name);

/* Any thread may call these three at any time. The size of a NULL handle is 0. */
size_t lambdabed_awg_size(const lambdabed_awg *region);
int lambdabed_awg_host(const lambdabed_awg *region);  /* 3 on h3 */
int lambdabed_awg_hosts(const lambdabed_awg *region); /* of the cluster, in any ring or none */

/* Returns once the bytes are on the board. Other hosts may see a write frame by frame. */
int lambdabed_awg_write(lambdabed_awg *region, size_t offset, const void *bytes, size_t size);

/* Sees this handle's own writes, and flushes first if it has to for that. */
int lambdabed_awg_read(lambdabed_awg *region, size_t offset, void *bytes, size_t size);

/* Waits until this handle's writes and signals have been round the ring. */
int lambdabed_awg_flush(lambdabed_awg *region);

/* The signal arrives after all that this handle has written before. Every handle that the host has
 * on the region gets it; if there is none, the next one does. The host must be in this ring. */
int lambdabed_awg_signal(lambdabed_awg *region, int host, uint64_t value);

/* Returns 1 with the next signal's sender and value, or 0 if there is none in so many seconds.
 * A negative time is for ever, and NaN fails. Either pointer may be NULL. */
int lambdabed_awg_wait(lambdabed_awg *region, double seconds, int *host, uint64_t *value);

/* The calling thread's last failure. */
const char *lambdabed_awg_error(void);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
