#include "transport/receive_merge.h"

#include <stdlib.h>

#include "transport/failure_report.h"

bool lb_merge_deliver(lb_transport *transport, lb_peer *peer, const lb_frame *frame)
{
    lb_message message;
    lb_error error;
    lb_unpack_result result =
        lb_unpack(&transport->unpacker, &peer->in.unpacking, frame, &message, &error);
    if (result == LB_UNPACK_CORRUPT) {
        lb_failure_corrupt_data(transport, peer, &error);
        return false;
    }
    peer->in.sequence++;
    if (result == LB_UNPACK_MESSAGE)
        transport->config.receive(transport->config.context, peer, &message);
    return true;
}

size_t lb_merge_take_first(lb_transport *transport, lb_peer *peer, lb_frame_queue *frames)
{
    lb_frame_buffer *first = STAILQ_FIRST(frames);
    if (!first || lb_before(peer->in.sequence, first->frame.sequence))
        return 0;
    if (first->frame.sequence == peer->in.sequence &&
        !lb_merge_deliver(transport, peer, &first->frame))
        return 0;
    size_t size = lb_frame_size(&first->frame);
    STAILQ_REMOVE_HEAD(frames, next);
    lb_frame_buffer_free(first);
    return size;
}

static bool deliver_from_any_path(lb_transport *transport, lb_peer *peer)
{
    for (size_t i = 0; i < transport->path_count; i++)
        if (transport->paths[i]->deliver_next(transport, peer))
            return true;
    return false;
}

void lb_merge_paths(lb_transport *transport, lb_peer *peer)
{
    while (!peer->in.corrupt && deliver_from_any_path(transport, peer))
        continue;
    for (size_t i = 0; i < transport->path_count; i++)
        if (transport->paths[i]->delivery_done)
            transport->paths[i]->delivery_done(transport, peer);
}
