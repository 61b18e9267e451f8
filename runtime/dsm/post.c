#include "runtime/dsm/post.h"

#include <stdlib.h>
#include <string.h>

#include "common/memory.h"

#define HEADER (1 + sizeof(uint64_t)) /* the type and the address */
#define FIRST_ROOM 256

void lb_batch_add(lb_batch **batch, lb_dsm_message message, size_t line_size)
{
    size_t used = *batch ? (*batch)->send.message.body_size : 0;
    size_t size = HEADER + (message.data ? line_size : 0);
    if (!*batch || used + size > (*batch)->room) {
        size_t room = FIRST_ROOM + 2 * (used + size);
        *batch = lb_realloc(*batch, 1, sizeof **batch + room);
        (*batch)->room = room;
    }
    uint8_t *at = (*batch)->bytes + used;
    *at = (uint8_t)message.type;
    memcpy(at + 1, &message.address, sizeof message.address);
    if (message.data)
        memcpy(at + HEADER, message.data, line_size);
    (*batch)->send = (lb_send){
        .message = {.head = (*batch)->bytes, .body = (*batch)->bytes, .body_size = used + size}};
}

bool lb_batch_take(const uint8_t **at, const uint8_t *end, size_t line_size,
                   lb_dsm_message *message)
{
    if (*at == end || **at < LB_DSM_READ || **at > LB_DSM_PONG)
        return false;
    size_t size = HEADER + (lb_dsm_has_line(**at) ? line_size : 0);
    if ((size_t)(end - *at) < size)
        return false;
    message->type = **at;
    memcpy(&message->address, *at + 1, sizeof message->address);
    message->data = size > HEADER ? *at + HEADER : NULL;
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
