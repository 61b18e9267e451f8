#include "transport/wire/frame_buffer.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "common/memory.h"

#define MIN_REUSED (LB_MAX_BLOCK / 4 * 3)
#define MAX_SPARES 96 /* for the windows of a circuit in both directions */

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static lb_frame_buffer *spares[MAX_SPARES];
static size_t spare_count;

static lb_frame_buffer *take_spare(void)
{
    pthread_mutex_lock(&lock);
    lb_frame_buffer *spare = spare_count > 0 ? spares[--spare_count] : NULL;
    pthread_mutex_unlock(&lock);
    return spare;
}

static lb_frame_buffer *allocate(size_t size)
{
    bool is_reusable = size >= MIN_REUSED && size <= LB_MAX_FRAME;
    lb_frame_buffer *buffer = is_reusable ? take_spare() : NULL;
    if (!buffer)
        buffer = lb_malloc(sizeof *buffer + (is_reusable ? LB_MAX_FRAME : size));
    buffer->is_reusable = is_reusable;
    return buffer;
}

static bool keep_spare(lb_frame_buffer *buffer)
{
    pthread_mutex_lock(&lock);
    bool has_room = spare_count < MAX_SPARES;
    if (has_room)
        spares[spare_count++] = buffer;
    pthread_mutex_unlock(&lock);
    return has_room;
}

void lb_frame_buffer_free(lb_frame_buffer *buffer)
{
    if (!buffer->is_reusable || !keep_spare(buffer))
        free(buffer);
}

void lb_frame_buffers_free_spares(void)
{
    for (lb_frame_buffer *spare = NULL; (spare = take_spare());)
        free(spare);
}

static lb_frame_buffer *new_buffer(const lb_frame *frame, size_t ahead)
{
    lb_frame_buffer *buffer = allocate(ahead + frame->head_size + frame->block_size);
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
    lb_frame_buffer *buffer =
        new_buffer(frame, lb_frame_size(frame) - frame->head_size - frame->block_size);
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
