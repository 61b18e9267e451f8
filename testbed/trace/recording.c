#include "testbed/trace/recording.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "common/memory.h"
#include "common/printable.h"

#define MAX_LOAD_SPANS 400000

lb_time lb_recording_time(const lb_recording *recording, lb_time on_clock)
{
    return on_clock < recording->since ? 0 : MIN(on_clock - recording->since, recording->length);
}

static int by_number(const void *number, const void *stream)
{
    uint32_t wanted = *(const uint32_t *)number;
    uint32_t own = ((const lb_spool_stream *)stream)->header.writer.thread;
    return (wanted > own) - (wanted < own);
}

static const lb_spool_stream *stream_numbered(const lb_spool *spool, uint32_t number)
{
    return spool->thread_count ? bsearch(&number, spool->threads, spool->thread_count,
                                         sizeof *spool->threads, by_number)
                               : NULL;
}

const lb_traced_thread *lb_recording_thread(const lb_recording *recording, uint32_t number)
{
    const lb_spool_stream *stream = stream_numbered(&recording->spool, number);
    return stream ? recording->by_stream[stream - recording->spool.threads] : NULL;
}

static void add_thread(lb_recording *recording, lb_traced_thread thread)
{
    const lb_traced_thread **known =
        &recording->by_stream[thread.stream - recording->spool.threads];
    if (*known)
        return;
    recording->threads[recording->thread_count] = thread;
    *known = &recording->threads[recording->thread_count++];
}

static void add_rank(lb_recording *recording, uint32_t job, const lb_logged_rank *rank)
{
    const lb_spool *spool = &recording->spool;
    const lb_spool_stream *first = stream_numbered(spool, rank->thread);
    if (!first)
        return;
    lb_traced_thread thread = {first, job, rank->rank, 0, rank->host, recording->length};
    add_thread(recording, thread);
    for (thread.stream = spool->threads; thread.stream < spool->threads + spool->thread_count;
         thread.stream++) {
        if (thread.stream == first || thread.stream->header.writer.first_thread != rank->thread)
            continue;
        thread.index++;
        add_thread(recording, thread);
    }
}

/* A span that reaches beyond the report keeps its load. */
static void add_load(lb_recording *recording, const lb_spool_record *record)
{
    lb_busy_span span = {lb_recording_time(recording, record->time),
                         lb_recording_time(recording, record->load.end), 0, record->load.queue};
    if (span.end <= span.begin || record->load.busy < 0 ||
        record->detail >= recording->loads.directed_link_count)
        return;
    double load = (double)record->load.busy / ((double)record->load.end - (double)record->time);
    span.busy = (lb_time)(MIN(load, 1) * (double)(span.end - span.begin) + 0.5);
    lb_link_loads_add(&recording->loads, record->detail, span);
}

static void read_keeper(lb_recording *recording)
{
    lb_spool_cursor cursor;
    lb_spool_rewind(&cursor, &recording->spool, &recording->spool.keeper);
    for (const lb_spool_record *record; (record = lb_spool_next(&cursor));) {
        if (record->kind == LB_SPOOL_LOAD)
            add_load(recording, record);
        const lb_traced_thread *ended =
            record->kind == LB_SPOOL_EXIT ? lb_recording_thread(recording, record->activity.thread)
                                          : NULL;
        if (ended)
            recording->threads[ended - recording->threads].ended =
                lb_recording_time(recording, record->time);
    }
}

void lb_recording_load(lb_recording *recording)
{
    size_t streams = recording->spool.thread_count;
    recording->threads = lb_calloc(streams, sizeof *recording->threads);
    recording->by_stream = lb_calloc(streams, sizeof(lb_traced_thread *));
    recording->loads = lb_link_loads_new(2 * recording->topology->link_count, MAX_LOAD_SPANS);
    for (uint32_t job = 0; job < recording->jobs->count; job++)
        for (size_t i = 0; i < recording->jobs->items[job].rank_count; i++)
            add_rank(recording, job, &recording->jobs->items[job].ranks[i]);
    read_keeper(recording);
}

void lb_recording_clear(lb_recording *recording)
{
    lb_spool_close(&recording->spool);
    lb_link_loads_clear(&recording->loads);
    free(recording->circuits.items);
    free(recording->slices);
    free(recording->threads);
    free(recording->by_stream);
}

lb_text lb_recording_rank_name(const lb_recording *recording, const lb_traced_thread *thread)
{
    lb_text rank = lb_sprintf("rank %u on %s", thread->rank, LB_SHOWN(thread->host));
    return recording->jobs->count > 1 ? lb_sprintf("job %u, %s", thread->job + 1, rank.text) : rank;
}

void lb_thread_reader_open(lb_thread_reader *reader, const lb_recording *recording,
                           const lb_traced_thread *thread)
{
    *reader = (lb_thread_reader){.recording = recording, .thread = thread};
    lb_spool_rewind(&reader->cursor, &recording->spool, thread->stream);
}

static bool fits(const lb_thread_reader *reader, const lb_spool_record *record)
{
    if (record->kind == LB_SPOOL_ENTER)
        return !reader->is_in_call && record->call.name < LB_MPI_CALL_COUNT;
    if (record->kind == LB_SPOOL_LEAVE)
        return reader->is_in_call;
    return record->kind >= LB_SPOOL_SEND && record->kind <= LB_SPOOL_CODEC;
}

bool lb_thread_reader_next(lb_thread_reader *reader)
{
    const lb_spool_record *next = NULL;
    while ((next = lb_spool_next(&reader->cursor)) && !fits(reader, next))
        continue;
    if (!next && !reader->is_in_call)
        return false;
    lb_spool_record *own = &reader->record;
    lb_time time = next ? lb_recording_time(reader->recording, next->time) : reader->thread->ended;
    time = MAX(time, own->time);
    *own = next ? *next : (lb_spool_record){.kind = LB_SPOOL_LEAVE};
    own->time = time;
    if (own->kind == LB_SPOOL_ENTER) {
        reader->call = own->call.name;
        reader->entered = time;
    }
    if (own->kind == LB_SPOOL_ENTER || own->kind == LB_SPOOL_LEAVE)
        reader->is_in_call = own->kind == LB_SPOOL_ENTER;
    if (own->kind == LB_SPOOL_CODEC) {
        char *name = own->codec.name;
        name[sizeof own->codec.name - 1] = '\0';
        name[strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789+-_")] = '\0';
    }
    return true;
}
