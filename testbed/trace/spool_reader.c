#include "testbed/trace/spool_reader.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "common/descriptors.h"
#include "common/memory.h"

/* A thread's first chunk is usually among the last, so the search begins there. */
static lb_spool_stream *stream_of(lb_spool *spool, const lb_spool_record *header)
{
    size_t place = spool->thread_count;
    while (place > 0 && spool->threads[place - 1].header.writer.thread > header->writer.thread)
        place--;
    if (place > 0 && spool->threads[place - 1].header.writer.thread == header->writer.thread)
        return &spool->threads[place - 1];
    spool->threads = lb_grown(spool->threads, spool->thread_count, sizeof *spool->threads);
    lb_spool_stream *fresh = &spool->threads[place];
    memmove(fresh + 1, fresh, (spool->thread_count++ - place) * sizeof *fresh);
    *fresh = (lb_spool_stream){.header = *header};
    return fresh;
}

lb_spool lb_spool_open(int fd)
{
    lb_spool spool = {.fd = fd};
    lb_spool_record header;
    for (uint32_t chunk = 0;
         pread(fd, &header, sizeof header, chunk * (off_t)LB_CHUNK_SIZE) == sizeof header;
         chunk++) {
        if (header.kind != LB_SPOOL_KEEPER_HEADER && header.kind != LB_SPOOL_THREAD_HEADER)
            continue;
        lb_spool_stream *stream =
            header.kind == LB_SPOOL_KEEPER_HEADER ? &spool.keeper : stream_of(&spool, &header);
        stream->chunks = lb_grown(stream->chunks, stream->chunk_count, sizeof *stream->chunks);
        stream->chunks[stream->chunk_count++] = chunk;
    }
    return spool;
}

void lb_spool_close(lb_spool *spool)
{
    lb_close(&spool->fd);
    for (size_t i = 0; i < spool->thread_count; i++)
        free(spool->threads[i].chunks);
    free(spool->threads);
    free(spool->keeper.chunks);
}

const lb_spool_record *lb_spool_at(const lb_spool *spool, lb_spool_window *window, uint64_t place)
{
    uint64_t number = place / LB_WINDOW_RECORDS;
    if (window->number != number + 1) {
        ssize_t size = pread(spool->fd, window->records, sizeof window->records,
                             (off_t)(number * sizeof window->records));
        size_t count = (size_t)MAX(size, 0) / sizeof *window->records;
        memset(window->records + count, 0, (LB_WINDOW_RECORDS - count) * sizeof *window->records);
        window->number = number + 1;
    }
    return &window->records[place % LB_WINDOW_RECORDS];
}

void lb_spool_rewind(lb_spool_cursor *cursor, const lb_spool *spool, const lb_spool_stream *stream)
{
    cursor->spool = spool;
    cursor->stream = stream;
    cursor->position = cursor->window.number = 0;
}

void lb_spool_seek_end(lb_spool_cursor *cursor)
{
    cursor->position = cursor->stream->chunk_count * LB_CHUNK_RECORDS;
}

/* NULL for a header, and for room that is not used. */
static const lb_spool_record *record_at(lb_spool_cursor *cursor, uint64_t position)
{
    uint64_t chunk = cursor->stream->chunks[position / LB_CHUNK_RECORDS];
    uint64_t within = position % LB_CHUNK_RECORDS;
    const lb_spool_record *record =
        lb_spool_at(cursor->spool, &cursor->window, chunk * LB_CHUNK_RECORDS + within);
    return within > 0 && record->kind != LB_SPOOL_END ? record : NULL;
}

const lb_spool_record *lb_spool_next(lb_spool_cursor *cursor)
{
    const lb_spool_record *record = NULL;
    while (!record && cursor->position < cursor->stream->chunk_count * LB_CHUNK_RECORDS)
        record = record_at(cursor, cursor->position++);
    return record;
}

const lb_spool_record *lb_spool_previous(lb_spool_cursor *cursor)
{
    const lb_spool_record *record = NULL;
    while (!record && cursor->position > 0)
        record = record_at(cursor, --cursor->position);
    return record;
}
