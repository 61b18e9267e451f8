#include "dsm/locks_and_barriers.h"

#include <string.h>

#include "common/memory.h"

/* The index of the request that holds the lock, or the number of requests if it is free. */
static size_t holder_of(const lb_synchronizer *synchronizer, uint64_t lock)
{
    size_t index = 0;
    while (index < synchronizer->request_count && synchronizer->requests[index].lock != lock)
        index++;
    return index;
}

static void lock(lb_synchronizer *synchronizer, lb_dsm_message message)
{
    if (holder_of(synchronizer, message.address) == synchronizer->request_count)
        lb_dsm_send(&synchronizer->sender, LB_DSM_PROCEED, message.peer, 0, NULL);
    synchronizer->requests = lb_realloc(synchronizer->requests, synchronizer->request_count + 1,
                                        sizeof *synchronizer->requests);
    synchronizer->requests[synchronizer->request_count++] =
        (lb_lock_request){message.address, message.peer};
}

static void unlock(lb_synchronizer *synchronizer, lb_dsm_message message)
{
    size_t holder = holder_of(synchronizer, message.address);
    memmove(&synchronizer->requests[holder], &synchronizer->requests[holder + 1],
            (--synchronizer->request_count - holder) * sizeof *synchronizer->requests);
    if ((holder = holder_of(synchronizer, message.address)) < synchronizer->request_count)
        lb_dsm_send(&synchronizer->sender, LB_DSM_PROCEED, synchronizer->requests[holder].rank, 0,
                    NULL);
}

static bool arrive(lb_synchronizer *synchronizer, lb_dsm_message message, lb_error *error)
{
    if (synchronizer->arrived++ == 0) {
        synchronizer->first = message.peer;
        synchronizer->digest = message.address >> 1;
        synchronizer->outcome = 0;
    }
    if (message.address & 1)
        synchronizer->outcome = message.peer + 1;
    if (message.address >> 1 != synchronizer->digest)
        return lb_fail(error,
                       "ranks %u and %u are in different collective calls; all must call barrier, "
                       "alloc, free and finalize in one order, with the same arguments",
                       synchronizer->first, message.peer);
    if (synchronizer->arrived < synchronizer->ranks)
        return true;
    for (; synchronizer->arrived > 0; synchronizer->arrived--)
        lb_dsm_send(&synchronizer->sender, LB_DSM_PROCEED, synchronizer->arrived - 1,
                    synchronizer->outcome, NULL);
    return true;
}

bool lb_synchronizer_receive(lb_synchronizer *synchronizer, lb_dsm_message message, lb_error *error)
{
    if (message.type == LB_DSM_ARRIVE)
        return arrive(synchronizer, message, error);
    (message.type == LB_DSM_LOCK ? lock : unlock)(synchronizer, message);
    return true;
}
