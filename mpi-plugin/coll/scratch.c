#include "mpi-plugin/coll/scratch.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>

#define MAX_KEPT ((size_t)256 * 1024 * 1024)
#define HUGE_PAGE ((size_t)2 * 1024 * 1024)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static lb_coll_scratch kept;

static lb_coll_scratch swap_with_kept(lb_coll_scratch other)
{
    pthread_mutex_lock(&lock);
    lb_coll_scratch old = kept;
    kept = other;
    pthread_mutex_unlock(&lock);
    return old;
}

/* Huge pages spare the first call most of its page faults. */
static char *allocate(size_t size)
{
    if (size < HUGE_PAGE)
        return malloc(size + 1);
    void *bytes = NULL;
    if (posix_memalign(&bytes, HUGE_PAGE, size) != 0)
        return NULL;
    madvise(bytes, size, MADV_HUGEPAGE);
    return bytes;
}

lb_coll_scratch lb_coll_scratch_take(size_t size)
{
    lb_coll_scratch scratch = swap_with_kept((lb_coll_scratch){0});
    if (scratch.bytes && scratch.size >= size)
        return scratch;
    free(scratch.bytes);
    return (lb_coll_scratch){allocate(size), size};
}

void lb_coll_scratch_return(lb_coll_scratch scratch)
{
    free((scratch.size > MAX_KEPT ? scratch : swap_with_kept(scratch)).bytes);
}

void lb_coll_scratch_clear(void)
{
    lb_coll_scratch_return((lb_coll_scratch){0});
}
