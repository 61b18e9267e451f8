/* Cuts a byte stream into frames, in a buffer of fixed size. A long frame's block goes to a place
 * that the caller gives instead. No I/O. Starts zeroed. */
#pragma once

#include <sys/uio.h>

#include "transport/wire/frame.h"

typedef struct {
    uint8_t *buffer;
    size_t start, end;
    size_t missing;        /* bytes that the first frame still lacks, where its header has told */
    size_t low_water_mark; /* for lb_socket_await_frame */
    uint32_t sequence;     /* that a short header implies: one more than the last data frame's */
    uint8_t *place;        /* of the first frame's block if that is long, or NULL */
    size_t placed;         /* the bytes that are there */
} lb_reader;

typedef enum {
    LB_READ_FRAME,
    LB_READ_MORE,
    LB_READ_CORRUPT,
    /* Only the header and the head of a long frame. Where none is expected, `error` says so. */
    LB_READ_LONG,
} lb_read_result;

/* Where the next bytes go. Ask only at the start or after LB_READ_MORE. */
struct iovec lb_reader_space(lb_reader *reader);
void lb_reader_filled(lb_reader *reader, size_t size);

/* The first frame stays until it is dropped, and its bytes until space is asked for again. */
lb_read_result lb_reader_peek(lb_reader *reader, lb_frame *frame, lb_error *error);
void lb_reader_drop(lb_reader *reader, const lb_frame *frame);

/* After LB_READ_LONG: the block is to be read to `place`. */
void lb_reader_place(lb_reader *reader, const lb_frame *frame, uint8_t *place);

void lb_reader_clear(lb_reader *reader);
