/* Cuts a byte stream into frames, in a buffer of fixed size. No I/O. Starts zeroed. */
#pragma once

#include <sys/uio.h>

#include "transport/wire/frame.h"

typedef struct {
    uint8_t *buffer;
    size_t start, end;
    size_t missing;        /* bytes that the first frame still lacks, where its header has told */
    size_t low_water_mark; /* for lb_socket_await_frame */
} lb_reader;

typedef enum {
    LB_READ_FRAME,
    LB_READ_MORE,
    LB_READ_CORRUPT,
} lb_read_result;

/* Where the next bytes go. Ask only at the start or after LB_READ_MORE. */
struct iovec lb_reader_space(lb_reader *reader);
void lb_reader_filled(lb_reader *reader, size_t size);

/* The first frame stays until it is dropped, and its bytes until space is asked for again. */
lb_read_result lb_reader_peek(lb_reader *reader, lb_frame *frame, lb_error *error);
void lb_reader_drop(lb_reader *reader, const lb_frame *frame);

void lb_reader_clear(lb_reader *reader);
