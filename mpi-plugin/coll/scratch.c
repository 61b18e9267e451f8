#include "mpi-plugin/coll/scratch.h"

#include <pthread.h>
#include <stdlib.h>

#define MAX_KEPT ((size_t)256 * 1024 * 1024)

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

lb_coll_scratch lb_coll_scratch_take(size_t size)
{
    lb_coll_scratch scratch = swap_with_kept((lb_coll_scratch){0});
    if (scratch.bytes && scratch.size >= size)
        return scratch;
    free(scratch.bytes);
    return (lb_coll_scratch){malloc(size + 1), size};
}

void lb_coll_scratch_return(lb_coll_scratch scratch)
{
    free((scratch.size > MAX_KEPT ? scratch : swap_with_kept(scratch)).bytes);
}

void lb_coll_scratch_clear(void)
{
    lb_coll_scratch_return((lb_coll_scratch){0});
}
