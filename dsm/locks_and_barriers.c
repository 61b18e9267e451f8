#include "dsm/locks_and_barriers.h"

#include <string.h>

#include "common/memory.h"

/* The number of claims if there is none. */
static size_t holder_of(const lb_meeting *meeting, uint64_t lock)
{
    size_t index = 0;
    while (index < meeting->claim_count && meeting->claims[index].lock != lock)
        index++;
    return index;
}

static void lock(lb_meeting *meeting, lb_dsm_message message)
{
    if (holder_of(meeting, message.address) == meeting->claim_count)
        lb_dsm_send(&meeting->outlet, LB_DSM_PROCEED, message.peer, 0, NULL);
    meeting->claims =
        lb_realloc(meeting->claims, meeting->claim_count + 1, sizeof *meeting->claims);
    meeting->claims[meeting->claim_count++] = (lb_claim_of_lock){message.address, message.peer};
}

static void unlock(lb_meeting *meeting, lb_dsm_message message)
{
    size_t holder = holder_of(meeting, message.address);
    memmove(&meeting->claims[holder], &meeting->claims[holder + 1],
            (--meeting->claim_count - holder) * sizeof *meeting->claims);
    if ((holder = holder_of(meeting, message.address)) < meeting->claim_count)
        lb_dsm_send(&meeting->outlet, LB_DSM_PROCEED, meeting->claims[holder].rank, 0, NULL);
}

static bool arrive(lb_meeting *meeting, lb_dsm_message message, lb_error *error)
{
    if (meeting->arrived++ == 0) {
        meeting->first = message.peer;
        meeting->digest = message.address >> 1;
        meeting->outcome = 0;
    }
    if (message.address & 1)
        meeting->outcome = message.peer + 1;
    if (message.address >> 1 != meeting->digest)
        return lb_fail(error,
                       "ranks %u and %u are in different collective calls; all must call barrier, "
                       "alloc, free and finalize in one order, with the same arguments",
                       meeting->first, message.peer);
    if (meeting->arrived < meeting->ranks)
        return true;
    for (; meeting->arrived > 0; meeting->arrived--)
        lb_dsm_send(&meeting->outlet, LB_DSM_PROCEED, meeting->arrived - 1, meeting->outcome, NULL);
    return true;
}

bool lb_meeting_receive(lb_meeting *meeting, lb_dsm_message message, lb_error *error)
{
    if (message.type == LB_DSM_ARRIVE)
        return arrive(meeting, message, error);
    (message.type == LB_DSM_LOCK ? lock : unlock)(meeting, message);
    return true;
}
