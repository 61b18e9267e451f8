#include "transport/wire/frame.h"

#include <stdlib.h>
#include <xxhash.h>

#include "common/memory.h"
#include "transport/wire/bytes.h"

#ifdef LB_HAVE_XXH_DISPATCH
#include <xxh_x86dispatch.h> /* picks the widest vectors at run time */
#endif

#define MORE 0x80 /* in the type's byte */

size_t lb_frame_size(const lb_frame *frame)
{
    return LB_FRAME_HEADER + (size_t)frame->head_size + frame->block_size;
}

/* The sizes must be trusted before the rest of the frame is there to be checked, or a damaged one
 * would have the reader wait for ever. So one byte makes the header's bytes add up to 0. */
static uint8_t sum_of(const uint8_t header[LB_FRAME_HEADER])
{
    uint8_t sum = 0;
    for (size_t i = 0; i < LB_FRAME_HEADER; i++)
        sum += header[i];
    return sum;
}

void lb_frame_write_header(const lb_frame *frame, uint8_t header[LB_FRAME_HEADER])
{
    const uint8_t small[8] = {frame->type | (frame->more ? MORE : 0),
                              frame->hops,
                              frame->tag,
                              frame->head_size,
                              frame->form,
                              frame->codec,
                              frame->filter};
    const uint32_t large[8] = {frame->block_size,  frame->plain_size,      frame->body_size,
                               frame->sequence,    frame->routed_sequence, frame->origin,
                               frame->destination, frame->checksum};
    memcpy(header, small, sizeof small);
    for (size_t i = 0; i < LB_COUNT(large); i++)
        lb_put32(header + sizeof small + 4 * i, large[i]);
    header[7] -= sum_of(header);
}

bool lb_frame_read_header(const uint8_t *header, lb_frame *frame, lb_error *error)
{
    *frame = (lb_frame){
        .type = header[0] & ~MORE,
        .more = header[0] & MORE,
        .hops = header[1],
        .tag = header[2],
        .head_size = header[3],
        .form = header[4],
        .codec = header[5],
        .filter = header[6],
        .block_size = lb_get32(header + 8),
        .plain_size = lb_get32(header + 12),
        .body_size = lb_get32(header + 16),
        .sequence = lb_get32(header + 20),
        .routed_sequence = lb_get32(header + 24),
        .origin = lb_get32(header + 28),
        .destination = lb_get32(header + 32),
        .checksum = lb_get32(header + 36),
    };
    if (sum_of(header) != 0)
        return lb_fail(error, "a frame's header is damaged");
    if (frame->type < LB_FRAME_DATA || frame->type > LB_FRAME_BYE || frame->form >= LB_FORM_COUNT)
        return lb_fail(error, "a frame is of no known type");
    if (frame->block_size > LB_MAX_BLOCK || frame->plain_size > LB_MAX_BLOCK ||
        frame->body_size > LB_MAX_BODY)
        return lb_fail(error, "a frame states a size beyond the limits");
    frame->head = header + LB_FRAME_HEADER;
    frame->block = frame->head + frame->head_size;
    return true;
}

static uint32_t checksum_of(const lb_frame *frame)
{
    lb_frame fixed = *frame;
    fixed.hops = 0;
    fixed.checksum = 0;
    uint8_t start[LB_FRAME_HEADER + LB_MAX_HEAD];
    lb_frame_write_header(&fixed, start);
    if (frame->head_size)
        memcpy(start + LB_FRAME_HEADER, frame->head, frame->head_size);
    return (uint32_t)(XXH3_64bits(start, LB_FRAME_HEADER + (size_t)frame->head_size) +
                      XXH3_64bits(frame->block, frame->block_size));
}

void lb_frame_seal(lb_frame *frame)
{
    frame->checksum = checksum_of(frame);
}

bool lb_frame_check(const lb_frame *frame, lb_error *error)
{
    return frame->checked || frame->checksum == checksum_of(frame) ||
           lb_fail(error, "a frame's checksum is wrong");
}

static lb_frame_buffer *new_buffer(const lb_frame *frame, size_t ahead)
{
    lb_frame_buffer *buffer =
        lb_malloc(sizeof *buffer + ahead + frame->head_size + frame->block_size);
    uint8_t *head = buffer->bytes + ahead;
    buffer->frame = *frame;
    buffer->frame.head = head;
    buffer->frame.block = head + frame->head_size;
    if (frame->head_size)
        memcpy(head, frame->head, frame->head_size);
    if (frame->block_size)
        memcpy(head + frame->head_size, frame->block, frame->block_size);
    return buffer;
}

lb_frame_buffer *lb_frame_buffer_new(const lb_frame *frame)
{
    return new_buffer(frame, 0);
}

lb_frame_buffer *lb_frame_buffer_as_sent(const lb_frame *frame)
{
    lb_frame_buffer *buffer = new_buffer(frame, LB_FRAME_HEADER);
    lb_frame_write_header(frame, buffer->bytes);
    return buffer;
}

void lb_frame_queue_clear(lb_frame_queue *buffers)
{
    for (lb_frame_buffer *buffer = STAILQ_FIRST(buffers), *next; buffer; buffer = next) {
        next = STAILQ_NEXT(buffer, next);
        free(buffer);
    }
    STAILQ_INIT(buffers);
}

size_t lb_frame_queue_length(const lb_frame_queue *buffers)
{
    size_t length = 0;
    const lb_frame_buffer *buffer = NULL;
    STAILQ_FOREACH (buffer, buffers, next)
        length++;
    return length;
}
