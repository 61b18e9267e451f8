#include "transport/wire/frame_reader.h"

#include <stdlib.h>
#include <string.h>

#include "common/memory.h"

/* Reading no further than this past the current frame keeps what must be moved small. */
#define READ_AHEAD (16 * 1024)

struct iovec lb_reader_space(lb_reader *reader)
{
    if (reader->place)
        return (struct iovec){reader->place + reader->placed, reader->missing};
    if (!reader->buffer)
        reader->buffer = lb_malloc(LB_MAX_FRAME + READ_AHEAD);
    if (reader->start > 0) {
        reader->end -= reader->start;
        memmove(reader->buffer, reader->buffer + reader->start, reader->end);
        reader->start = 0;
    }
    return (struct iovec){reader->buffer + reader->end, reader->missing + READ_AHEAD};
}

void lb_reader_filled(lb_reader *reader, size_t size)
{
    *(reader->place ? &reader->placed : &reader->end) += size;
    reader->missing -= size < reader->missing ? size : reader->missing;
}

static size_t size_before_block(const lb_frame *frame)
{
    return lb_frame_size(frame) - frame->block_size;
}

static lb_read_result peek_long(const lb_reader *reader, lb_frame *frame, lb_error *error)
{
    if (reader->place) {
        frame->block = reader->place;
        return reader->missing ? LB_READ_MORE : LB_READ_FRAME;
    }
    if (reader->end - reader->start < size_before_block(frame))
        return LB_READ_MORE;
    lb_fail(error, "a long frame is out of place");
    return LB_READ_LONG;
}

/* A long block is more than READ_AHEAD, so all that follows the head belongs to it. */
void lb_reader_place(lb_reader *reader, const lb_frame *frame, uint8_t *place)
{
    reader->place = place;
    reader->placed = reader->end - reader->start - size_before_block(frame);
    reader->missing = frame->block_size - reader->placed;
    reader->end -= reader->placed;
    memcpy(place, frame->block, reader->placed);
}

lb_read_result lb_reader_peek(lb_reader *reader, lb_frame *frame, lb_error *error)
{
    size_t held = reader->end - reader->start;
    if (held < LB_SHORT_HEADER)
        return LB_READ_MORE;
    const uint8_t *header = reader->buffer + reader->start;
    bool is_short = lb_frame_begins_short_header(*header);
    if (!is_short && held < LB_FRAME_HEADER)
        return LB_READ_MORE;
    if (is_short ? !lb_frame_read_short_header(header, reader->sequence, frame, error)
                 : !lb_frame_read_header(header, frame, error))
        return LB_READ_CORRUPT;
    if (frame->block_size > LB_MAX_BLOCK)
        return peek_long(reader, frame, error);
    if (held >= lb_frame_size(frame))
        return LB_READ_FRAME;
    reader->missing = lb_frame_size(frame) - held;
    return LB_READ_MORE;
}

void lb_reader_drop(lb_reader *reader, const lb_frame *frame)
{
    reader->start += reader->place ? size_before_block(frame) : lb_frame_size(frame);
    reader->place = NULL;
    if (frame->type == LB_FRAME_DATA)
        reader->sequence = frame->sequence + 1;
}

void lb_reader_clear(lb_reader *reader)
{
    free(reader->buffer);
    *reader = (lb_reader){0};
}
