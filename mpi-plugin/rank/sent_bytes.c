#include "mpi-plugin/rank/sent_bytes.h"

#include "common/memory.h"

static _Atomic uint64_t *sent_to; /* by rank */
static uint32_t rank_count;

void lb_sent_bytes_begin(uint32_t ranks)
{
    if (!sent_to)
        sent_to = lb_calloc(ranks, sizeof *sent_to);
    rank_count = ranks;
}

void lb_sent_bytes_add(uint32_t rank, size_t size)
{
    if (rank < rank_count)
        sent_to[rank] += size;
}

json_t *lb_sent_bytes_to_json(void)
{
    json_t *counts = json_object();
    for (uint32_t rank = 0; rank < rank_count; rank++) {
        char key[16];
        snprintf(key, sizeof key, "%u", rank);
        if (sent_to[rank])
            json_object_set_new(counts, key, json_integer((json_int_t)sent_to[rank]));
    }
    return counts;
}
