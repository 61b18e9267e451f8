#include "testbed/trace/otf2.h"

#include <otf2/otf2.h>
#include <stdlib.h>
#include <sys/param.h>

#include "common/memory.h"
#include "common/printable.h"

#define MAX_COMMUNICATORS 65536 /* ob1's headers have 16 bits for one. */

enum {
    CLUSTER_NODE = 0,
    ALL_LOCATIONS = 0, /* groups */
    ALL_RANKS = 1,
    LINK_METRICS = 0,
    LOAD = 0, /* its members */
    QUEUE = 1,
    RELAY = 0, /* parameters */
    CODEC = 1,
};

/* A definition is written when it is first needed, as it must come before those that use it. */
typedef struct {
    const lb_recording *recording;
    OTF2_Archive *archive;
    OTF2_GlobalDefWriter *definitions;
    json_t *strings, *regions, *nodes, *communicators; /* references by name */
    OTF2_LocationGroupRef group_count;
    OTF2_LocationRef location_count;
    uint64_t *ranks; /* the first thread of each rank of all jobs, which is its location */
    uint32_t rank_count;
    OTF2_EvtWriter *events; /* of the location that is being written */
    bool has_failed;
    lb_error *error;
} writer;

static bool is_new(json_t *known, const char *name, uint32_t *reference)
{
    const json_t *found = json_object_get(known, name);
    *reference = (uint32_t)(found ? (size_t)json_integer_value(found) : json_object_size(known));
    if (!found)
        json_object_set_new_nocheck(known, name, json_integer(*reference));
    return !found;
}

static OTF2_StringRef string_of(writer *self, const char *text)
{
    OTF2_StringRef string = 0;
    if (is_new(self->strings, text, &string))
        OTF2_GlobalDefWriter_WriteString(self->definitions, string, text);
    return string;
}

static OTF2_RegionRef region_of(writer *self, const char *name, OTF2_Paradigm paradigm)
{
    OTF2_RegionRef region = 0;
    if (is_new(self->regions, name, &region))
        OTF2_GlobalDefWriter_WriteRegion(
            self->definitions, region, string_of(self, name), string_of(self, name),
            string_of(self, ""),
            paradigm == OTF2_PARADIGM_NONE ? OTF2_REGION_ROLE_ARTIFICIAL
                                           : OTF2_REGION_ROLE_FUNCTION,
            paradigm, OTF2_REGION_FLAG_NONE, OTF2_UNDEFINED_STRING, 0, 0);
    return region;
}

static OTF2_SystemTreeNodeRef node_of(writer *self, const char *name)
{
    OTF2_SystemTreeNodeRef node = 0;
    if (is_new(self->nodes, name, &node))
        OTF2_GlobalDefWriter_WriteSystemTreeNode(self->definitions, node, string_of(self, name),
                                                 string_of(self, node ? "node" : "machine"),
                                                 node ? CLUSTER_NODE
                                                      : OTF2_UNDEFINED_SYSTEM_TREE_NODE);
    return node;
}

static void begin_group(writer *self, const char *name, OTF2_SystemTreeNodeRef node)
{
    OTF2_GlobalDefWriter_WriteLocationGroup(self->definitions, self->group_count++,
                                            string_of(self, name), OTF2_LOCATION_GROUP_TYPE_PROCESS,
                                            node, OTF2_UNDEFINED_LOCATION_GROUP);
}

static void begin_location(writer *self)
{
    self->events = OTF2_Archive_GetEvtWriter(self->archive, self->location_count);
}

/* It belongs to the last group. Readers expect a file of local definitions, if only an empty one.
 */
static void end_location(writer *self, const char *name, OTF2_LocationType type)
{
    uint64_t count = 0;
    OTF2_EvtWriter_GetNumberOfEvents(self->events, &count);
    OTF2_Archive_CloseEvtWriter(self->archive, self->events);
    OTF2_Archive_CloseDefWriter(self->archive,
                                OTF2_Archive_GetDefWriter(self->archive, self->location_count));
    OTF2_GlobalDefWriter_WriteLocation(self->definitions, self->location_count++,
                                       string_of(self, name), type, count, self->group_count - 1);
}

static void write_span(writer *self, OTF2_RegionRef region, lb_time begin, lb_time end)
{
    OTF2_EvtWriter_Enter(self->events, NULL, (uint64_t)begin, region);
    OTF2_EvtWriter_Leave(self->events, NULL, (uint64_t)end, region);
}

/* Among the ranks of all jobs; `rank_count` if it is not in the recording. A launcher's number for
 * a job may come again, so the search goes outwards from the thread's own job. */
static uint32_t peer_of(const writer *self, const lb_traced_thread *thread, uint32_t own,
                        const lb_spool_record *record)
{
    int64_t guess = (int64_t)own - thread->rank + record->message.rank;
    for (int64_t step = 0; step <= 2 * (self->rank_count + (int64_t)UINT16_MAX); step++) {
        int64_t place = guess + (step % 2 ? -(step + 1) / 2 : step / 2);
        if (place < 0 || place >= self->rank_count)
            continue;
        const lb_spool_record *header =
            &self->recording->threads[self->ranks[place]].stream->header;
        if (header->writer.job == record->message.job &&
            header->writer.rank == record->message.rank)
            return (uint32_t)place;
    }
    return self->rank_count;
}

static void write_message(writer *self, const lb_traced_thread *thread, uint32_t own,
                          const lb_spool_record *record)
{
    uint32_t peer = peer_of(self, thread, own, record);
    if (peer == self->rank_count)
        return;
    char name[32] = "MPI_COMM_WORLD";
    if (record->message.communicator)
        snprintf(name, sizeof name, "communicator %u",
                 record->message.communicator % MAX_COMMUNICATORS);
    OTF2_CommRef communicator = 0;
    is_new(self->communicators, name, &communicator);
    (record->kind == LB_SPOOL_SEND ? OTF2_EvtWriter_MpiSend : OTF2_EvtWriter_MpiRecv)(
        self->events, NULL, (uint64_t)record->time, peer, communicator,
        (uint32_t)record->message.tag, record->message.bytes);
}

static void write_parameter(writer *self, lb_time time, OTF2_ParameterRef parameter,
                            const char *value)
{
    OTF2_EvtWriter_ParameterString(self->events, NULL, (uint64_t)time, parameter,
                                   string_of(self, value));
}

/* `own` is its rank among those of all jobs. */
static void write_thread(writer *self, const lb_traced_thread *thread, uint32_t own)
{
    OTF2_RegionRef computation = region_of(self, "compute", OTF2_PARADIGM_USER);
    OTF2_RegionRef call = 0;
    lb_time left = LB_NEVER; /* its last call */
    bool relays = false;
    lb_thread_reader reader;
    begin_location(self);
    for (lb_thread_reader_open(&reader, self->recording, thread); lb_thread_reader_next(&reader);) {
        const lb_spool_record *record = &reader.record;
        if (record->kind == LB_SPOOL_ENTER) {
            if (left < record->time)
                write_span(self, computation, left, record->time);
            call = region_of(self, lb_mpi_call_name(reader.call), OTF2_PARADIGM_MPI);
            OTF2_EvtWriter_Enter(self->events, NULL, (uint64_t)record->time, call);
        } else if (record->kind == LB_SPOOL_LEAVE) {
            OTF2_EvtWriter_Leave(self->events, NULL, (uint64_t)record->time, call);
        } else if (record->kind == LB_SPOOL_RELAY) {
            relays = true;
            write_parameter(
                self, record->time, RELAY,
                lb_sprintf("rank %u to rank %u", record->relay.origin, record->relay.destination)
                    .text);
        } else if (record->kind == LB_SPOOL_CODEC) {
            write_parameter(self, record->time, CODEC,
                            lb_sprintf("%s to rank %u", record->codec.name, record->detail).text);
        } else {
            write_message(self, thread, own, record);
        }
        left = record->kind == LB_SPOOL_LEAVE || left != LB_NEVER ? record->time : LB_NEVER;
    }
    if (thread->index == 0 && lb_mpi_call_kind_of(reader.call) != LB_CALL_ENDS &&
        left < thread->ended)
        write_span(self, computation, left, thread->ended);
    end_location(self, relays ? "relay thread" : lb_sprintf("thread %u", thread->index).text,
                 OTF2_LOCATION_TYPE_CPU_THREAD);
}

static void write_ranks(writer *self)
{
    const lb_recording *recording = self->recording;
    for (size_t i = 0; i < recording->thread_count; i++)
        if (recording->threads[i].index == 0)
            self->ranks[self->rank_count++] = i;
    for (size_t i = 0; i < recording->thread_count; i++) {
        const lb_traced_thread *thread = &recording->threads[i];
        if (thread->index == 0)
            begin_group(self, lb_recording_rank_name(recording, thread).text,
                        node_of(self, LB_SHOWN(thread->host)));
        write_thread(self, thread, self->group_count - 1);
    }
}

/* Each has all ranks, so a message names its other end by that end's place among those. */
static void define_communicators(writer *self)
{
    OTF2_StringRef nothing = string_of(self, "");
    OTF2_GlobalDefWriter_WriteGroup(self->definitions, ALL_LOCATIONS, nothing,
                                    OTF2_GROUP_TYPE_COMM_LOCATIONS, OTF2_PARADIGM_MPI,
                                    OTF2_GROUP_FLAG_NONE, self->rank_count, self->ranks);
    for (uint32_t i = 0; i < self->rank_count; i++)
        self->ranks[i] = i;
    OTF2_GlobalDefWriter_WriteGroup(self->definitions, ALL_RANKS, nothing,
                                    OTF2_GROUP_TYPE_COMM_GROUP, OTF2_PARADIGM_MPI,
                                    OTF2_GROUP_FLAG_NONE, self->rank_count, self->ranks);
    const char *name = NULL;
    const json_t *reference = NULL;
    json_object_foreach (self->communicators, name, reference)
        OTF2_GlobalDefWriter_WriteComm(
            self->definitions, (OTF2_CommRef)json_integer_value(reference), string_of(self, name),
            ALL_RANKS, OTF2_UNDEFINED_COMM, OTF2_COMM_FLAG_NONE);
}

static void write_load(writer *self, lb_time time, double load, uint64_t queue)
{
    OTF2_EvtWriter_Metric(self->events, NULL, (uint64_t)time, LINK_METRICS, 2,
                          (OTF2_Type[]){OTF2_TYPE_DOUBLE, OTF2_TYPE_UINT64},
                          (OTF2_MetricValue[]){{.floating_point = load}, {.unsigned_int = queue}});
}

static void write_link(writer *self, uint32_t directed_link)
{
    const lb_topology *topology = self->recording->topology;
    const lb_link_load *load = &self->recording->loads.by_directed_link[directed_link];
    uint32_t to = lb_directed_link_source(topology, directed_link ^ 1)->node;
    begin_location(self);
    for (size_t i = 0; i < load->count; i++) {
        const lb_busy_span *span = &load->spans[i];
        write_load(self, span->begin, lb_busy_span_thousandths(span) / 10.0, span->queue);
        if (lb_link_load_pauses_after(load, i))
            write_load(self, span->end, 0, 0);
    }
    end_location(
        self,
        lb_sprintf("%s to %s", topology->links[directed_link / 2].name, topology->nodes[to].name)
            .text,
        OTF2_LOCATION_TYPE_METRIC);
}

/* The first is there even if it was idle, for readers refuse an archive without a location. */
static void write_links(writer *self)
{
    const lb_link_loads *loads = &self->recording->loads;
    begin_group(self, "links", CLUSTER_NODE);
    for (uint32_t link = 0; link < loads->directed_link_count; link++)
        if (link == 0 || loads->by_directed_link[link].count)
            write_link(self, link);
}

static void write_annotations(writer *self, const lb_annotations *annotations)
{
    for (size_t i = 0; i < annotations->count; i++) {
        const lb_track *track = &annotations->tracks[i];
        if (i == 0 || track[-1].group != track->group)
            begin_group(self, lb_track_group_names[track->group], CLUSTER_NODE);
        begin_location(self);
        for (size_t k = 0; k < track->span_count; k++)
            write_span(self, region_of(self, track->spans[k].name, OTF2_PARADIGM_NONE),
                       track->spans[k].begin, track->spans[k].end);
        end_location(self, track->name, OTF2_LOCATION_TYPE_CPU_THREAD);
    }
}

static void define_metric(writer *self, OTF2_MetricMemberRef member, const char *name,
                          OTF2_Type type, const char *unit)
{
    OTF2_GlobalDefWriter_WriteMetricMember(self->definitions, member, string_of(self, name),
                                           string_of(self, name), OTF2_METRIC_TYPE_OTHER,
                                           OTF2_METRIC_ABSOLUTE_NEXT, type, OTF2_BASE_DECIMAL, 0,
                                           string_of(self, unit));
}

static void define_basics(writer *self)
{
    OTF2_GlobalDefWriter_WriteClockProperties(self->definitions, LB_SECOND, 0,
                                              (uint64_t)self->recording->length,
                                              OTF2_UNDEFINED_TIMESTAMP);
    node_of(self, lb_sprintf("cluster %s", self->recording->topology->name).text);
    define_metric(self, LOAD, "load", OTF2_TYPE_DOUBLE, "%");
    define_metric(self, QUEUE, "queue", OTF2_TYPE_UINT64, "bytes");
    OTF2_GlobalDefWriter_WriteMetricClass(self->definitions, LINK_METRICS, 2,
                                          (OTF2_MetricMemberRef[]){LOAD, QUEUE},
                                          OTF2_METRIC_ASYNCHRONOUS, OTF2_RECORDER_KIND_ABSTRACT);
    OTF2_GlobalDefWriter_WriteParameter(self->definitions, RELAY, string_of(self, "relay"),
                                        OTF2_PARAMETER_TYPE_STRING);
    OTF2_GlobalDefWriter_WriteParameter(self->definitions, CODEC, string_of(self, "codec"),
                                        OTF2_PARAMETER_TYPE_STRING);
}

static OTF2_FlushType always_flush(void *context, OTF2_FileType type, OTF2_LocationRef location,
                                   void *caller, bool is_final)
{
    (void)context, (void)type, (void)location, (void)caller, (void)is_final;
    return OTF2_FLUSH;
}

/* A buffer gets one chunk. When it asks for another, the library writes that one out instead. */
static void *one_chunk(void *context, OTF2_FileType type, OTF2_LocationRef location, void **chunk,
                       uint64_t size)
{
    (void)context, (void)type, (void)location;
    return *chunk ? NULL : (*chunk = lb_malloc(size));
}

static void free_chunk(void *context, OTF2_FileType type, OTF2_LocationRef location, void **chunk,
                       bool is_final)
{
    (void)context, (void)type, (void)location, (void)is_final;
    free(*chunk);
    *chunk = NULL;
}

/* The library reports every failure here, and the first is the cause. */
static OTF2_ErrorCode on_error(void *context, const char *file, uint64_t line, const char *function,
                               OTF2_ErrorCode code, const char *format, va_list arguments)
{
    (void)file, (void)line, (void)function, (void)format, (void)arguments;
    writer *self = context;
    if (!self->has_failed && code > OTF2_SUCCESS)
        self->has_failed = !lb_fail(self->error, "%s", OTF2_Error_GetDescription(code));
    return code;
}

static void write_archive(writer *self, const lb_annotations *annotations)
{
    static const OTF2_FlushCallbacks flushing = {always_flush, NULL};
    static const OTF2_MemoryCallbacks memory = {one_chunk, free_chunk};
    OTF2_Archive_SetFlushCallbacks(self->archive, &flushing, NULL);
    OTF2_Archive_SetMemoryCallbacks(self->archive, &memory, NULL);
    OTF2_Archive_SetSerialCollectiveCallbacks(self->archive);
    OTF2_Archive_SetCreator(self->archive, "lambdabed " LB_VERSION);
    OTF2_Archive_OpenEvtFiles(self->archive);
    OTF2_Archive_OpenDefFiles(self->archive);
    if (self->has_failed || !(self->definitions = OTF2_Archive_GetGlobalDefWriter(self->archive)))
        return;
    define_basics(self);
    write_ranks(self);
    define_communicators(self);
    write_links(self);
    write_annotations(self, annotations);
    OTF2_Archive_CloseEvtFiles(self->archive);
    OTF2_Archive_CloseDefFiles(self->archive);
}

bool lb_otf2_write(const char *folder, const char *name, const lb_recording *recording,
                   const lb_annotations *annotations, lb_error *error)
{
    writer self = {.recording = recording,
                   .strings = json_object(),
                   .regions = json_object(),
                   .nodes = json_object(),
                   .communicators = json_object(),
                   .ranks = lb_calloc(recording->thread_count, sizeof *self.ranks),
                   .error = error};
    OTF2_Error_RegisterCallback(on_error, &self);
    self.archive =
        OTF2_Archive_Open(folder, name, OTF2_FILEMODE_WRITE, OTF2_CHUNK_SIZE_MIN,
                          OTF2_CHUNK_SIZE_MIN, OTF2_SUBSTRATE_POSIX, OTF2_COMPRESSION_NONE);
    if (self.archive) {
        write_archive(&self, annotations);
        OTF2_Archive_Close(self.archive);
    }
    OTF2_Error_RegisterCallback(NULL, NULL);
    json_decref(self.strings);
    json_decref(self.regions);
    json_decref(self.nodes);
    json_decref(self.communicators);
    free(self.ranks);
    return !self.has_failed;
}
