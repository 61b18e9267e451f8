/* Working memory for a collective. The process keeps the last buffer for the next call, since fresh
 * pages cost about as much as sending them over a circuit. Any thread may call these. */
#pragma once

#include <stddef.h>

typedef struct {
    char *bytes; /* NULL if there is not so much memory */
    size_t size;
} lb_coll_scratch;

lb_coll_scratch lb_coll_scratch_take(size_t size);
void lb_coll_scratch_return(lb_coll_scratch scratch);

/* Frees the buffer that is kept. */
void lb_coll_scratch_clear(void);
