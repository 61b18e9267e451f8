#include "mpi-plugin/mpich/message_trace.h"

#include "common/abi/virtual_time.h"
#include "mpi-plugin/mpich/job.h"

/* Bits of a mask that MPI_ANY_SOURCE and MPI_ANY_TAG clear. */
#define WILDCARDS UINT64_C(0xffff0000ffff)

/* As posted. MPICH lets one thread at a time into UCX, so this needs no lock. */
static TAILQ_HEAD(, lb_posted_receive) pending = TAILQ_HEAD_INITIALIZER(pending);

static _Atomic uint16_t *sender_of(uint32_t receiver, ucp_tag_t tag)
{
    return lb_job_sender(receiver, (uint16_t)(tag >> 48), (uint16_t)(tag >> 32));
}

/* Collectives get negative tags, as they have in Open MPI. */
static void record(lb_spool_kind kind, uint32_t peer, ucp_tag_t tag, size_t size,
                   uint32_t overtaken)
{
    int32_t own = (int32_t)(tag & INT32_MAX);
    lb_virtual_time()->trace(
        (lb_spool_record){0, kind, overtaken,
                          .message = {lb_job.id, peer, (uint32_t)(tag >> 49),
                                      lb_tag_is_collective(tag) ? -1 - own : own, size}});
}

void lb_trace_send(uint32_t to, ucp_tag_t tag, size_t size)
{
    if (!lb_virtual_time()->is_traced())
        return;
    *sender_of(to, tag) = (uint16_t)lb_job.rank;
    record(LB_SPOOL_SEND, to, tag, size, 0);
}

void lb_trace_posted(lb_posted_receive *receive)
{
    if (lb_virtual_time()->is_traced())
        TAILQ_INSERT_TAIL(&pending, receive, next);
}

/* An earlier receive for the same envelope has matched an earlier message, which is still on its
 * way. Of one with a wildcard, that is not known. */
void lb_trace_completed(lb_posted_receive *receive, const ucp_tag_recv_info_t *message)
{
    if (!lb_virtual_time()->is_traced())
        return;
    uint32_t overtaken = 0;
    for (const lb_posted_receive *earlier = TAILQ_FIRST(&pending); message && earlier != receive;
         earlier = TAILQ_NEXT(earlier, next))
        overtaken += (earlier->mask & WILDCARDS) == WILDCARDS &&
                     ((earlier->tag ^ message->sender_tag) & earlier->mask) == 0;
    TAILQ_REMOVE(&pending, receive, next);
    if (message)
        record(LB_SPOOL_RECEIVE, *sender_of(lb_job.rank, message->sender_tag), message->sender_tag,
               message->length, overtaken);
}
