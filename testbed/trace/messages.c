#include "testbed/trace/messages.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/queue.h>
#include <xxhash.h>

#include "common/memory.h"

#define BUCKETS 65536

/* MPI delivers the messages of one envelope in order. It has no padding. */
typedef struct {
    uint32_t from_job, from_rank, to_job, to_rank, communicator;
    int32_t tag;
} envelope;

/* A message of which only one end has been seen. That is its receive only if both ends lie at one
 * instant, or if the sender is not in the recording. */
typedef struct half {
    TAILQ_ENTRY(half) next;
    envelope envelope;
    lb_traced_message message;
} half;

typedef TAILQ_HEAD(half_list, half) half_list;

typedef struct {
    half_list buckets[BUCKETS];
    lb_message_visitor *visit;
    void *context;
} matcher;

static envelope envelope_of(const lb_thread_reader *reader)
{
    const lb_spool_record *own = &reader->thread->stream->header;
    const lb_spool_record *other = &reader->record;
    envelope out = {own->writer.job,
                    own->writer.rank,
                    other->message.job,
                    other->message.rank,
                    other->message.communicator,
                    other->message.tag};
    envelope in = {out.to_job, out.to_rank, out.from_job, out.from_rank, out.communicator, out.tag};
    return other->kind == LB_SPOOL_SEND ? out : in;
}

static void fill_in(lb_traced_message *message, const lb_thread_reader *reader)
{
    const lb_spool_record *record = &reader->record;
    if (record->kind == LB_SPOOL_SEND) {
        message->sender = reader->thread;
        message->sent = record->time;
        message->to_rank = record->message.rank;
        message->tag = record->message.tag;
        message->bytes = record->message.bytes;
    } else {
        message->receiver = reader->thread;
        message->received = record->time;
        message->receive_entered = reader->is_in_call ? reader->entered : record->time;
    }
}

static void match(matcher *self, const lb_thread_reader *reader)
{
    bool sends = reader->record.kind == LB_SPOOL_SEND;
    uint32_t to_skip = sends ? 0 : reader->record.detail;
    envelope wanted = envelope_of(reader);
    half_list *bucket = &self->buckets[XXH3_64bits(&wanted, sizeof wanted) % BUCKETS];
    /* Sends join the end and receives the front, so a send need not look at the other sends. */
    half *one = TAILQ_FIRST(bucket);
    for (; one && !(sends && one->message.sender); one = TAILQ_NEXT(one, next)) {
        if (sends == !one->message.sender && memcmp(&one->envelope, &wanted, sizeof wanted) == 0 &&
            to_skip-- == 0) {
            fill_in(&one->message, reader);
            one->message.received = MAX(one->message.received, one->message.sent);
            self->visit(self->context, &one->message);
            TAILQ_REMOVE(bucket, one, next);
            free(one);
            return;
        }
    }
    one = lb_malloc(sizeof *one);
    *one = (half){.envelope = wanted};
    fill_in(&one->message, reader);
    if (sends)
        TAILQ_INSERT_TAIL(bucket, one, next);
    else
        TAILQ_INSERT_HEAD(bucket, one, next);
}

static bool advance(lb_thread_reader *reader)
{
    while (lb_thread_reader_next(reader))
        if (reader->record.kind == LB_SPOOL_SEND || reader->record.kind == LB_SPOOL_RECEIVE)
            return true;
    return false;
}

static bool is_before(const lb_thread_reader *one, const lb_thread_reader *other)
{
    return one->record.time != other->record.time ? one->record.time < other->record.time
                                                  : one->record.kind < other->record.kind;
}

static void sift_down(lb_thread_reader **heap, size_t count, size_t place)
{
    for (size_t child; (child = 2 * place + 1) < count; place = child) {
        child += child + 1 < count && is_before(heap[child + 1], heap[child]);
        if (!is_before(heap[child], heap[place]))
            return;
        lb_thread_reader *earlier = heap[child];
        heap[child] = heap[place];
        heap[place] = earlier;
    }
}

static void match_all(matcher *self, const lb_recording *recording)
{
    lb_thread_reader *readers = lb_calloc(recording->thread_count, sizeof *readers);
    lb_thread_reader **heap = lb_calloc(recording->thread_count, sizeof(lb_thread_reader *));
    size_t count = 0;
    for (size_t i = 0; i < recording->thread_count; i++) {
        lb_thread_reader_open(&readers[i], recording, &recording->threads[i]);
        if (advance(&readers[i]))
            heap[count++] = &readers[i];
    }
    for (size_t place = count; place-- > 0;)
        sift_down(heap, count, place);
    while (count > 0) {
        match(self, heap[0]);
        if (!advance(heap[0]))
            heap[0] = heap[--count];
        sift_down(heap, count, 0);
    }
    free(heap);
    free(readers);
}

void lb_recording_messages(const lb_recording *recording, lb_message_visitor *visit, void *context)
{
    matcher *self = lb_malloc(sizeof *self);
    self->visit = visit;
    self->context = context;
    for (size_t i = 0; i < BUCKETS; i++)
        TAILQ_INIT(&self->buckets[i]);
    match_all(self, recording);
    for (size_t i = 0; i < BUCKETS; i++) {
        for (half *one = TAILQ_FIRST(&self->buckets[i]), *after = NULL; one; one = after) {
            after = TAILQ_NEXT(one, next);
            if (one->message.sender)
                visit(context, &one->message);
            free(one);
        }
    }
    free(self);
}
