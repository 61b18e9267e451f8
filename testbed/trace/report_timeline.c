#include "testbed/trace/report_timeline.h"

#include <stdlib.h>
#include <sys/param.h>

#include "common/memory.h"
#include "testbed/report/output_file.h"
#include "testbed/trace/messages.h"

#define MAX_CALLS 1500000
#define MAX_MESSAGES 500000

#define PACK(draft, ...)                                                                           \
    lb_timeline_pack((draft).out, (uint64_t[]){__VA_ARGS__}, LB_COUNT(((uint64_t[]){__VA_ARGS__})))

static char *finish(lb_draft *table)
{
    fclose(table->out);
    return table->text;
}

/* Calls that stand in one row. It is as long as they are together, and has the longest's name. */
typedef struct {
    lb_time begin, length, longest;
    lb_mpi_call name;
    uint64_t count;
} call_row;

typedef struct {
    lb_timeline *timeline;
    uint64_t names[LB_MPI_CALL_COUNT]; /* an index into the timeline's, plus 1 */
    lb_draft table;
    lb_time ended; /* the table's last row */
} call_packer;

static void pack_calls(call_packer *self, const call_row *row)
{
    if (!self->names[row->name]) {
        lb_strv_add(&self->timeline->names, "%s", lb_mpi_call_name(row->name));
        self->names[row->name] = self->timeline->names.count;
    }
    PACK(self->table, (uint64_t)(row->begin - self->ended), (uint64_t)row->length,
         self->names[row->name] - 1, row->count);
    self->ended = row->begin + row->length;
}

static bool stands_alone(lb_mpi_call call)
{
    return lb_mpi_call_kind_of(call) >= LB_CALL_BEGINS;
}

/* With an interval, the calls that begin in the same one share a row. */
static char *calls_of(call_packer *self, const lb_recording *recording,
                      const lb_traced_thread *thread, lb_time interval)
{
    call_row row = {0};
    lb_thread_reader reader;
    lb_draft_begin(&self->table);
    self->ended = 0;
    for (lb_thread_reader_open(&reader, recording, thread); lb_thread_reader_next(&reader);) {
        if (reader.record.kind != LB_SPOOL_LEAVE)
            continue;
        lb_time length = reader.record.time - reader.entered;
        bool joins = row.count && interval && row.begin / interval == reader.entered / interval &&
                     length < interval && !stands_alone(row.name) && !stands_alone(reader.call);
        if (!joins && row.count)
            pack_calls(self, &row);
        if (!joins)
            row = (call_row){.begin = reader.entered, .name = reader.call};
        row.name = length > row.longest ? reader.call : row.name;
        row.longest = MAX(row.longest, length);
        row.length += length;
        row.count += MIN(MAX(reader.record.call.count, 1), UINT32_MAX);
    }
    if (row.count)
        pack_calls(self, &row);
    return finish(&self->table);
}

/* 0 if all calls fit. Otherwise each interval of a thread's life gives at most two rows. */
static lb_time interval_for(const lb_recording *recording)
{
    uint64_t calls = 0;
    double lives = 0;
    for (size_t i = 0; i < recording->thread_count; i++) {
        lb_time first = LB_NEVER;
        lb_thread_reader reader;
        for (lb_thread_reader_open(&reader, recording, &recording->threads[i]);
             lb_thread_reader_next(&reader);) {
            calls += reader.record.kind == LB_SPOOL_LEAVE;
            first = reader.record.kind == LB_SPOOL_LEAVE ? MIN(first, reader.record.time) : first;
        }
        lives += first < reader.entered ? (double)(reader.entered - first) : 0;
    }
    return calls > MAX_CALLS ? (lb_time)(2 * lives / MAX_CALLS) + 1 : 0;
}

static void add_threads(lb_timeline *timeline, const lb_recording *recording)
{
    call_packer packer = {.timeline = timeline};
    lb_time interval = interval_for(recording);
    timeline->threads = lb_calloc(recording->thread_count, sizeof *timeline->threads);
    timeline->thread_count = recording->thread_count;
    for (size_t i = 0; i < recording->thread_count; i++) {
        const lb_traced_thread *thread = &recording->threads[i];
        timeline->threads[i] = (lb_timeline_thread){thread->job, thread->rank, thread->index,
                                                    calls_of(&packer, recording, thread, interval)};
    }
}

typedef struct {
    lb_time sent, received;
    uint32_t sender, receiver;
    uint64_t bytes;
} message_row;

/* A random sample, since an even one could fall into step with the program's own pattern. */
typedef struct {
    const lb_recording *recording;
    message_row *rows;
    uint64_t seen;
    unsigned short random[3];
} message_sample;

static void sample_message(void *context, const lb_traced_message *message)
{
    message_sample *self = context;
    if (!message->receiver)
        return;
    uint64_t place = self->seen++;
    if (place < MAX_MESSAGES)
        self->rows = lb_grown(self->rows, place, sizeof *self->rows);
    else
        place = (uint64_t)(erand48(self->random) * (double)self->seen);
    if (place < MAX_MESSAGES)
        self->rows[place] =
            (message_row){message->sent, message->received,
                          (uint32_t)(message->sender - self->recording->threads),
                          (uint32_t)(message->receiver - self->recording->threads), message->bytes};
}

static int by_sending(const void *one, const void *other)
{
    const message_row *a = one;
    const message_row *b = other;
    return (a->sent > b->sent) - (a->sent < b->sent);
}

static void add_messages(lb_timeline *timeline, const lb_recording *recording)
{
    message_sample sample = {.recording = recording};
    lb_recording_messages(recording, sample_message, &sample);
    size_t count = MIN(sample.seen, MAX_MESSAGES);
    if (count)
        qsort(sample.rows, count, sizeof *sample.rows, by_sending);
    lb_draft table;
    lb_draft_begin(&table);
    for (size_t i = 0; i < count; i++) {
        const message_row *row = &sample.rows[i];
        PACK(table, (uint64_t)(row->sent - (i ? row[-1].sent : 0)),
             (uint64_t)(row->received - row->sent), row->sender, row->receiver, row->bytes);
    }
    timeline->messages = finish(&table);
    timeline->omitted_messages = sample.seen - count;
    free(sample.rows);
}

/* Returns its index plus 1, or 0 if it has carried nothing. */
static uint64_t add_link(lb_timeline *timeline, const lb_recording *recording,
                         uint32_t directed_link)
{
    const lb_topology *topology = recording->topology;
    const lb_link_load *load = &recording->loads.by_directed_link[directed_link];
    if (!load->count)
        return 0;
    lb_draft table;
    lb_draft_begin(&table);
    for (size_t i = 0; i < load->count; i++) {
        const lb_busy_span *span = &load->spans[i];
        PACK(table, (uint64_t)(span->begin - (i ? span[-1].end : 0)),
             (uint64_t)(span->end - span->begin), lb_busy_span_thousandths(span), span->queue);
    }
    timeline->links[timeline->link_count++] = (lb_timeline_link){
        lb_strdup(topology->links[directed_link / 2].name),
        lb_strdup(topology->nodes[lb_directed_link_source(topology, directed_link)->node].name),
        lb_strdup(topology->nodes[lb_directed_link_source(topology, directed_link ^ 1)->node].name),
        finish(&table)};
    return timeline->link_count;
}

static void add_setups(lb_timeline *timeline, const lb_recording *recording)
{
    timeline->setups = lb_calloc(recording->circuits.count, sizeof *timeline->setups);
    for (size_t i = 0; i < recording->circuits.count; i++) {
        const lb_circuit_life *life = &recording->circuits.items[i];
        if (life->began == MIN(life->up, life->gone))
            continue;
        lb_timeline_setup *setup = &timeline->setups[timeline->setup_count++];
        setup->from = (double)life->began / LB_SECOND;
        setup->to = (double)MIN(life->up, life->gone) / LB_SECOND;
        lb_strv_add(&setup->hosts, "%s", recording->topology->nodes[life->hosts.a].name);
        lb_strv_add(&setup->hosts, "%s", recording->topology->nodes[life->hosts.b].name);
    }
}

static char *steps_of(const lb_recording *recording, const lb_critical_path *path,
                      const uint64_t *links)
{
    lb_draft table;
    lb_draft_begin(&table);
    for (size_t i = 0; i < path->step_count; i++) {
        const lb_path_step *step = &path->steps[i];
        PACK(table, (uint64_t)(step->begin - (i ? step[-1].end : 0)),
             (uint64_t)(step->end - step->begin), step->part,
             step->thread ? (uint64_t)(step->thread - recording->threads) + 1 : 0,
             step->directed_link == LB_NO_DIRECTED_LINK ? 0 : links[step->directed_link]);
    }
    return finish(&table);
}

lb_timeline *lb_report_timeline(const lb_recording *recording, const lb_critical_path *paths)
{
    size_t link_count = recording->loads.directed_link_count;
    uint64_t *links = lb_calloc(link_count, sizeof *links);
    lb_timeline *timeline = lb_calloc(1, sizeof *timeline);
    timeline->links = lb_calloc(link_count, sizeof *timeline->links);
    timeline->paths = lb_calloc(recording->jobs->count, sizeof *timeline->paths);
    add_threads(timeline, recording);
    add_messages(timeline, recording);
    add_setups(timeline, recording);
    for (uint32_t link = 0; link < link_count; link++)
        links[link] = add_link(timeline, recording, link);
    for (uint32_t job = 0; job < recording->jobs->count; job++)
        if (paths[job].step_count)
            timeline->paths[timeline->path_count++] =
                (lb_timeline_path){job, steps_of(recording, &paths[job], links)};
    free(links);
    return timeline;
}
