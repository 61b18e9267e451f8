#include "transport/awg/path/descriptor.h"

#include <string.h>

void lb_awg_descriptor_post(lb_transport *transport, const lb_peer *peer,
                            lb_awg_descriptor descriptor, const uint8_t *frame)
{
    lb_awg_signal signal = {.host = peer->endpoint.board.host, .port = peer->endpoint.board.port};
    descriptor.from = transport->endpoint.name;
    descriptor.reply_port = transport->endpoint.board.port;
    descriptor.to_job = peer->endpoint.name.job;
    descriptor.consumed = peer->in.sequence;
    memcpy(signal.value, &descriptor, sizeof descriptor);
    lb_board_write(transport->awg.board, descriptor.offset, frame, descriptor.size, &signal,
                   &(lb_error){0});
}

void lb_awg_descriptor_request_ack(lb_transport *transport, lb_peer *peer)
{
    if (lb_ring_buffer_take_ack_request(&peer->awg.queue, true))
        lb_awg_descriptor_post(transport, peer, (lb_awg_descriptor){.requests_ack = true}, NULL);
}
