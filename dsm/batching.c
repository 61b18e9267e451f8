#include "dsm/batching.h"

#include <stdlib.h>
#include <string.h>

#include "common/memory.h"

/* A message is its type, its address unless that is the line after the last, and its data. */
#define NEXT_LINE 0x80
#define MIN_ROOM 256

void lb_batch_add(lb_batch **batch, lb_dsm_message message, size_t line_size)
{
    size_t used = *batch ? (*batch)->send.message.body_size : 0;
    bool follows = *batch && message.address == (*batch)->last + line_size;
    size_t header = 1 + (follows ? 0 : sizeof message.address);
    size_t size = header + (message.data ? line_size : 0);
    if (!*batch || used + size > (*batch)->room) {
        size_t room = MIN_ROOM + 2 * (used + size);
        *batch = lb_realloc(*batch, 1, sizeof **batch + room);
        (*batch)->room = room;
    }
    uint8_t *at = (*batch)->bytes + used;
    *at = (uint8_t)(message.type | (follows ? NEXT_LINE : 0));
    memcpy(at + 1, &message.address, header - 1);
    (*batch)->last = message.address;
    if (message.data)
        memcpy(at + header, message.data, line_size);
    (*batch)->send = (lb_send){
        .message = {.head = (*batch)->bytes, .body = (*batch)->bytes, .body_size = used + size}};
}

bool lb_batch_take(const uint8_t **at, const uint8_t *end, size_t line_size,
                   lb_dsm_message *message)
{
    lb_dsm_type type = *at == end ? 0 : **at & ~NEXT_LINE;
    if (type < LB_DSM_READ || type > LB_DSM_PONG)
        return false;
    size_t header = 1 + (**at & NEXT_LINE ? 0 : sizeof message->address);
    size_t size = header + (lb_dsm_has_line(type) ? line_size : 0);
    if ((size_t)(end - *at) < size)
        return false;
    message->type = type;
    message->address += line_size;
    memcpy(&message->address, *at + 1, header - 1);
    message->data = size > header ? *at + header : NULL;
    *at += size;
    return true;
}

static void on_sent(lb_send *send)
{
    free(send);
}

void lb_batch_send(lb_batch *batch, lb_transport *transport, lb_peer *peer)
{
    batch->send.done = on_sent;
    if (lb_transport_send(transport, peer, &batch->send))
        free(batch);
}
