/* Records tagged messages in a trace. Without one, these do nothing. A receive is recorded when UCX
 * completes it, which may be in an earlier call than the one in which the program learns of it. */
#pragma once

#include <stdbool.h>
#include <sys/queue.h>
#include <ucp/api/ucp.h>

/* MPICH's tag for UCX has 16 bits each for the communicator's context and the sender's rank in it,
 * and then MPI's tag. A communicator's collectives have the odd context after its own. */
static inline bool lb_tag_is_collective(ucp_tag_t tag)
{
    return tag >> 48 & 1;
}

typedef struct lb_posted_receive {
    TAILQ_ENTRY(lb_posted_receive) next;
    ucp_tag_t tag, mask;
} lb_posted_receive;

void lb_trace_send(uint32_t to, ucp_tag_t tag, size_t size);

/* The second is given NULL for a receive that has failed or was cancelled. */
void lb_trace_posted(lb_posted_receive *receive);
void lb_trace_completed(lb_posted_receive *receive, const ucp_tag_recv_info_t *message);
