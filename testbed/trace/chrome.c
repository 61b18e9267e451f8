#include "testbed/trace/chrome.h"

#include <inttypes.h>
#include <sys/param.h>

#include "testbed/trace/messages.h"

/* The format counts in microseconds. */
#define TIME "%" PRId64 ".%03d"
#define MICROSECONDS(time) (time) / 1000, (int)((time) % 1000)

typedef struct {
    FILE *out;
    const lb_recording *recording;
    uint64_t flows;
} writer;

/* Each thread and each other track has a number from 1, and a process has that of its first. */
typedef struct {
    size_t process, thread;
} place;

static place place_of(const lb_recording *recording, const lb_traced_thread *thread)
{
    size_t number = (size_t)(thread - recording->threads) + 1;
    return (place){number - thread->index, number};
}

/* Leaves the event open for further members. */
static void begin_event(FILE *out, char phase, const char *name, place where, lb_time time)
{
    fprintf(out, ",\n{\"ph\":\"%c\",\"name\":\"%s\",\"pid\":%zu,\"tid\":%zu,\"ts\":" TIME, phase,
            name, where.process, where.thread, MICROSECONDS(time));
}

static void begin_span(FILE *out, const char *name, place where, lb_time begin, lb_time end)
{
    begin_event(out, 'X', name, where, begin);
    fprintf(out, ",\"dur\":" TIME, MICROSECONDS(end - begin));
}

static void print_metadata(FILE *out, const char *key, place where, json_t *arguments)
{
    begin_event(out, 'M', key, where, 0);
    fputs(",\"args\":", out);
    json_dumpf(arguments, out, JSON_COMPACT);
    putc('}', out);
    json_decref(arguments);
}

static void name_process(FILE *out, size_t process, const char *name, long order)
{
    place where = {process, process};
    print_metadata(out, "process_name", where, json_pack("{ss}", "name", name));
    print_metadata(out, "process_sort_index", where,
                   json_pack("{sI}", "sort_index", (json_int_t)order));
}

static void name_thread(FILE *out, place where, const char *name)
{
    print_metadata(out, "thread_name", where, json_pack("{ss}", "name", name));
}

static void print_computation(FILE *out, place where, lb_time begin, lb_time end)
{
    if (begin >= end)
        return;
    begin_span(out, "compute", where, begin, end);
    putc('}', out);
}

static void print_call(FILE *out, place where, const lb_thread_reader *reader)
{
    uint64_t count = reader->record.call.count;
    begin_span(out, lb_mpi_call_name(reader->call), where, reader->entered, reader->record.time);
    if (count > 1)
        fprintf(out, ",\"args\":{\"calls\":%" PRIu64 "}", count);
    fputs(count ? "}" : ",\"args\":{\"unfinished\":true}}", out);
}

static void print_thread(FILE *out, const lb_recording *recording, const lb_traced_thread *thread)
{
    place where = place_of(recording, thread);
    lb_time left = LB_NEVER; /* its last call */
    bool relays = false;
    lb_thread_reader reader;
    for (lb_thread_reader_open(&reader, recording, thread); lb_thread_reader_next(&reader);) {
        const lb_spool_record *record = &reader.record;
        if (record->kind == LB_SPOOL_ENTER) {
            print_computation(out, where, left, record->time);
        } else if (record->kind == LB_SPOOL_LEAVE) {
            print_call(out, where, &reader);
            left = record->time;
        } else if (record->kind == LB_SPOOL_RELAY) {
            relays = true;
            begin_event(out, 'i', "relay", where, record->time);
            fprintf(out, ",\"s\":\"t\",\"args\":{\"from\":%u,\"to\":%u,\"bytes\":%u}}",
                    record->relay.origin, record->relay.destination, record->relay.bytes);
        } else if (record->kind == LB_SPOOL_CODEC) {
            begin_event(out, 'i', "codec", where, record->time);
            fprintf(
                out,
                ",\"s\":\"t\",\"args\":{\"codec\":\"%s\",\"to\":%u,\"bytes\":%u,\"packed\":%u}}",
                record->codec.name, record->detail, record->codec.plain_bytes,
                record->codec.packed_bytes);
        }
    }
    if (thread->index == 0 && lb_mpi_call_kind_of(reader.call) != LB_CALL_ENDS)
        print_computation(out, where, left, thread->ended);
    if (thread->index == 0)
        name_process(out, where.process, lb_recording_rank_name(recording, thread).text,
                     (long)where.process);
    name_thread(out, where, relays ? "relay thread" : lb_sprintf("thread %u", thread->index).text);
}

/* Perfetto joins the end of a flow to the event that has begun last, and turns an arrow round if
 * its target began before its source. So each end gets an instant of its own. */
static void begin_flow_end(writer *self, bool sends, const lb_traced_thread *thread, lb_time time)
{
    place where = place_of(self->recording, thread);
    begin_event(self->out, 'i', sends ? "send" : "receive", where, time);
    putc('}', self->out);
    begin_event(self->out, sends ? 's' : 'f', "message", where, time);
    fprintf(self->out, ",\"cat\":\"mpi\",\"id\":%" PRIu64, self->flows);
}

/* At a call's very edge an end could pass for its neighbour's, so each is a nanosecond inside. */
static void print_message(void *context, const lb_traced_message *message)
{
    writer *self = context;
    lb_time received = MAX(MAX(message->received - 1, message->receive_entered), message->sent);
    self->flows++;
    if (message->receiver)
        begin_flow_end(self, true, message->sender, MIN(message->sent + 1, received));
    else
        begin_event(self->out, 'i', "message never received",
                    place_of(self->recording, message->sender), message->sent);
    fprintf(self->out, ",\"args\":{\"to\":%u,\"tag\":%d,\"bytes\":%" PRIu64 "}}", message->to_rank,
            message->tag, message->bytes);
    if (!message->receiver)
        return;
    begin_flow_end(self, false, message->receiver, received);
    fputs(",\"bp\":\"e\"}", self->out);
}

static void print_link(FILE *out, const lb_recording *recording, uint32_t directed_link,
                       size_t process)
{
    const lb_topology *topology = recording->topology;
    const lb_link_load *load = &recording->loads.by_directed_link[directed_link];
    const char *name = topology->links[directed_link / 2].name;
    const char *to =
        topology->nodes[lb_directed_link_source(topology, directed_link ^ 1)->node].name;
    for (size_t i = 0; i < load->count; i++) {
        const lb_busy_span *span = &load->spans[i];
        unsigned busy = lb_busy_span_thousandths(span);
        begin_event(out, 'C', name, (place){process, process}, span->begin);
        fprintf(out, ",\"args\":{\"load to %s (%%)\":%u.%u,\"queue to %s (bytes)\":%" PRIu64 "}}",
                to, busy / 10, busy % 10, to, span->queue);
        if (!lb_link_load_pauses_after(load, i))
            continue;
        begin_event(out, 'C', name, (place){process, process}, span->end);
        fprintf(out, ",\"args\":{\"load to %s (%%)\":0,\"queue to %s (bytes)\":0}}", to, to);
    }
}

static void print_track(FILE *out, const lb_track *track, place where)
{
    name_thread(out, where, track->name);
    for (size_t i = 0; i < track->span_count; i++) {
        begin_span(out, track->spans[i].name, where, track->spans[i].begin, track->spans[i].end);
        putc('}', out);
    }
}

void lb_chrome_trace_print(FILE *out, const lb_recording *recording,
                           const lb_annotations *annotations)
{
    size_t next = recording->thread_count + 1;
    fprintf(
        out,
        "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n{\"ph\":\"M\",\"name\":\"process_name\","
        "\"pid\":%zu,\"tid\":%zu,\"ts\":0,\"args\":{\"name\":\"links, upward\"}}",
        next, next);
    name_process(out, next + 1, "links, downward", (long)next + 1);
    for (uint32_t link = 0; link < recording->loads.directed_link_count; link++)
        print_link(out, recording, link, next + link % 2);
    next += 2;
    size_t processes[LB_GROUP_COUNT] = {0};
    for (size_t i = 0; i < annotations->count; i++, next++) {
        lb_track_group group = annotations->tracks[i].group;
        if (!processes[group])
            name_process(out, processes[group] = next, lb_track_group_names[group],
                         group == LB_GROUP_CRITICAL_PATH ? -1 : (long)next);
        print_track(out, &annotations->tracks[i], (place){processes[group], next});
    }
    for (size_t i = 0; i < recording->thread_count; i++)
        print_thread(out, recording, &recording->threads[i]);
    lb_recording_messages(recording, print_message, &(writer){.out = out, .recording = recording});
    fputs("\n]}\n", out);
}
