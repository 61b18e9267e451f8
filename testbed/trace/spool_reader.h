/* Reads the spool (common/abi/spool.h) in small pieces, so that its size does not matter. What
 * cannot be read is taken as not written. */
#pragma once

#include <stddef.h>

#include "common/abi/spool.h"

#define LB_WINDOW_RECORDS 128

/* The chunks of one writer, in order. */
typedef struct {
    lb_spool_record header;
    uint32_t *chunks;
    size_t chunk_count;
} lb_spool_stream;

typedef struct {
    int fd;
    lb_spool_stream keeper;
    lb_spool_stream *threads; /* in order of the clock's numbers */
    size_t thread_count;
} lb_spool;

/* Takes over the descriptor. */
lb_spool lb_spool_open(int fd);
void lb_spool_close(lb_spool *spool);

/* The records around the one that was read last. Starts zeroed. */
typedef struct {
    uint64_t number; /* of the window in the file, plus 1 */
    lb_spool_record records[LB_WINDOW_RECORDS];
} lb_spool_window;

/* By its place in the file. It is valid until the window is used again. */
const lb_spool_record *lb_spool_at(const lb_spool *spool, lb_spool_window *window, uint64_t place);

/* Stands between two records of a stream. */
typedef struct {
    const lb_spool *spool;
    const lb_spool_stream *stream;
    uint64_t position;
    lb_spool_window window;
} lb_spool_cursor;

void lb_spool_rewind(lb_spool_cursor *cursor, const lb_spool *spool, const lb_spool_stream *stream);
void lb_spool_seek_end(lb_spool_cursor *cursor);

/* Each passes over one record and returns it, or NULL at the stream's end. */
const lb_spool_record *lb_spool_next(lb_spool_cursor *cursor);
const lb_spool_record *lb_spool_previous(lb_spool_cursor *cursor);
