#include "transport/wire/frame_reader.h"

#include <stdlib.h>
#include <string.h>

#include "common/memory.h"

/* Reading no further than this past the current frame keeps what must be moved small. */
#define READ_AHEAD (16 * 1024)

struct iovec lb_reader_space(lb_reader *reader)
{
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
    reader->end += size;
    reader->missing -= size < reader->missing ? size : reader->missing;
}

lb_read_result lb_reader_peek(lb_reader *reader, lb_frame *frame, lb_error *error)
{
    size_t held = reader->end - reader->start;
    if (held < LB_FRAME_HEADER)
        return LB_READ_MORE;
    if (!lb_frame_read_header(reader->buffer + reader->start, frame, error))
        return LB_READ_CORRUPT;
    if (held >= lb_frame_size(frame))
        return LB_READ_FRAME;
    reader->missing = lb_frame_size(frame) - held;
    return LB_READ_MORE;
}

void lb_reader_drop(lb_reader *reader, const lb_frame *frame)
{
    reader->start += lb_frame_size(frame);
}

void lb_reader_clear(lb_reader *reader)
{
    free(reader->buffer);
    *reader = (lb_reader){0};
}
