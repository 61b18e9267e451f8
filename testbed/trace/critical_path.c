#include "testbed/trace/critical_path.h"

#include <stdlib.h>
#include <sys/param.h>

#include "common/memory.h"
#include "testbed/trace/path_parts.h"
#include "topologies/model/attachment.h"

typedef struct {
    lb_spool_cursor cursor; /* It only ever moves back. */
    lb_spool_record leave;  /* the last that it has passed */
} thread_place;

typedef struct {
    const lb_recording *recording;
    const lb_logged_job *job;
    lb_time start;
    lb_path_tally *tally;
    thread_place *places;      /* by thread */
    lb_circuit_life *circuits; /* in the order of by_pair */
    size_t slice;              /* None of the job's from here on begins before the walk's time. */
} walk;

/* Takes the time in which the scheduler had stopped the job out of a step. */
static void add(walk *self, lb_path_piece piece)
{
    const lb_recording *recording = self->recording;
    while (self->job->id && piece.end > MAX(piece.begin, recording->slices_known_from)) {
        while (self->slice > 0 && (recording->slices[self->slice - 1].job != *self->job->id ||
                                   recording->slices[self->slice - 1].begin >= piece.end))
            self->slice--;
        lb_traced_slice slice = self->slice ? recording->slices[self->slice - 1]
                                            : (lb_traced_slice){0, 0, recording->slices_known_from};
        bool runs = slice.end >= piece.end;
        lb_path_piece last = runs ? piece : lb_path_piece_of(LB_PART_SCHEDULER, 0);
        last.begin = MAX(piece.begin, runs ? slice.begin : slice.end);
        last.end = piece.end;
        lb_path_tally_add(self->tally, last);
        piece.end = last.begin;
    }
    lb_path_tally_add(self->tally, piece);
}

static void add_between(walk *self, lb_path_piece piece, lb_time begin, lb_time end)
{
    piece.begin = begin;
    piece.end = end;
    add(self, piece);
}

static uint32_t pair_of(const lb_circuit_life *life)
{
    return lb_path_pair(life->hosts.a, life->hosts.b);
}

static int by_pair(const void *one, const void *other)
{
    const lb_circuit_life *a = one;
    const lb_circuit_life *b = other;
    if (pair_of(a) != pair_of(b))
        return pair_of(a) < pair_of(b) ? -1 : 1;
    return (a->wanted > b->wanted) - (a->wanted < b->wanted);
}

/* The last circuit that was wanted before a time, between those hosts or for NULL between any. */
static const lb_circuit_life *circuit_before(const walk *self, const lb_host_pair *hosts,
                                             lb_time time)
{
    const lb_circuit_life *all = hosts ? self->circuits : self->recording->circuits.items;
    lb_circuit_life key = {hosts ? *hosts : (lb_host_pair){0}, .wanted = time};
    size_t low = 0;
    for (size_t high = self->recording->circuits.count; low < high;) {
        size_t middle = (low + high) / 2;
        if (hosts ? by_pair(&all[middle], &key) < 0 : all[middle].wanted < time)
            low = middle + 1;
        else
            high = middle;
    }
    return low > 0 && (!hosts || pair_of(&all[low - 1]) == pair_of(&key)) ? &all[low - 1] : NULL;
}

/* The same as add_between, but the time in which a circuit was on its way counts as its set-up. */
static void add_beside_setups(walk *self, lb_path_piece piece, const lb_host_pair *hosts,
                              lb_time begin, lb_time end)
{
    for (const lb_circuit_life *life; end > begin && (life = circuit_before(self, hosts, end)) &&
                                      MIN(life->up, life->gone) > begin;) {
        lb_path_piece setup = lb_path_piece_of(LB_PART_SETUP, pair_of(life));
        setup.directed_link = piece.directed_link;
        lb_time since = MAX(life->wanted, begin);
        lb_time over = MIN(MAX(MIN(life->up, life->gone), since), end);
        add_between(self, piece, over, end);
        add_between(self, setup, since, over);
        end = since;
    }
    add_between(self, piece, begin, end);
}

static void add_crossing(walk *self, const lb_spool_record *activity, lb_time begin, lb_time end)
{
    const lb_link *link = &self->recording->topology->links[activity->detail / 2];
    lb_part_kind kind = activity->kind == LB_SPOOL_RETRANSMISSION ? LB_PART_RETRANSMISSION
                        : activity->kind == LB_SPOOL_SLICE_WAIT   ? LB_PART_SLICE
                                                                  : LB_PART_LINK;
    lb_path_piece piece = lb_path_piece_of(kind, activity->detail / 2);
    piece.directed_link = activity->detail;
    lb_host_pair hosts = {activity->activity.from, activity->activity.to};
    const lb_topology *topology = self->recording->topology;
    const lb_attachment *attachment = lb_attachment_of(topology);
    /* Of the hosts' own ports, only our BTL makes use. */
    bool takes_circuits = attachment->at_leaves || self->job->ranks[0].payload_bytes >= 0;
    if (attachment->at_leaves && MAX(hosts.a, hosts.b) < topology->host_count)
        hosts =
            (lb_host_pair){lb_topology_leaf_node(topology, lb_topology_leaf(topology, hosts.a)),
                           lb_topology_leaf_node(topology, lb_topology_leaf(topology, hosts.b))};
    if (takes_circuits && hosts.a != hosts.b && lb_link_kind_properties(link->kind)->is_packet)
        add_beside_setups(self, piece, attachment->has_blocks ? NULL : &hosts, begin, end);
    else
        add_between(self, piece, begin, end);
}

/* The thread's last entry to or exit from a call before a time, or NULL. */
static const lb_spool_record *edge_before(walk *self, const lb_traced_thread *thread, lb_time time)
{
    thread_place *place = &self->places[thread - self->recording->threads];
    if (!place->cursor.stream) {
        lb_spool_rewind(&place->cursor, &self->recording->spool, thread->stream);
        lb_spool_seek_end(&place->cursor);
    }
    for (const lb_spool_record *record; (record = lb_spool_previous(&place->cursor));) {
        if (record->kind == LB_SPOOL_LEAVE)
            place->leave = *record;
        if ((record->kind == LB_SPOOL_ENTER || record->kind == LB_SPOOL_LEAVE) &&
            lb_recording_time(self->recording, record->time) < time) {
            place->cursor.position++; /* The next piece may lie in the same call. */
            return record;
        }
    }
    return NULL;
}

/* Of the time that follows such an edge. Joined polls have computation between them. */
static double computed_share(const walk *self, const lb_traced_thread *thread,
                             const lb_spool_record *edge)
{
    const lb_spool_record *leave = &self->places[thread - self->recording->threads].leave;
    if (!edge || edge->kind == LB_SPOOL_LEAVE)
        return 1;
    double length = (double)leave->time - (double)edge->time;
    return leave->call.computed > 0 && length > 0 ? MIN((double)leave->call.computed / length, 1)
                                                  : 0;
}

/* Divides a program's time into its calls and the computation between them. */
static void add_program(walk *self, const lb_traced_thread *thread, uint32_t host, lb_time begin,
                        lb_time end)
{
    lb_path_piece computing = lb_path_piece_of(LB_PART_COMPUTE, host);
    lb_path_piece calling = lb_path_piece_of(LB_PART_MPI, host);
    computing.thread = calling.thread = thread;
    while (end > begin) {
        const lb_spool_record *edge = edge_before(self, thread, end);
        lb_time since = edge ? MAX(lb_recording_time(self->recording, edge->time), begin) : begin;
        lb_time middle =
            since + (lb_time)(computed_share(self, thread, edge) * (double)(end - since));
        add_between(self, calling, middle, end);
        add_between(self, computing, since, middle);
        end = since;
    }
}

static void add_run(walk *self, const lb_spool_record *run, lb_time begin, lb_time end)
{
    static const lb_part_kind kinds[] = {[LB_ACTOR_PROGRAM] = LB_PART_COMPUTE,
                                         [LB_ACTOR_LIBRARY] = LB_PART_MPI,
                                         [LB_ACTOR_RELAY] = LB_PART_RELAY,
                                         [LB_ACTOR_RING] = LB_PART_RING};
    const lb_traced_thread *thread = lb_recording_thread(self->recording, run->activity.thread);
    uint32_t host = run->activity.domain;
    bool is_on_host = host < self->recording->topology->host_count;
    if (thread && is_on_host &&
        (run->detail == LB_ACTOR_PROGRAM || run->detail == LB_ACTOR_DAEMON)) {
        add_program(self, thread, host, begin, end);
    } else if (is_on_host && run->detail < LB_COUNT(kinds)) {
        lb_path_piece piece =
            lb_path_piece_of(kinds[run->detail], run->detail == LB_ACTOR_RING ? 0 : host);
        piece.thread = thread;
        add_between(self, piece, begin, end);
    } else { /* A program may have waited for the controller to make a circuit. */
        add_beside_setups(self, lb_path_piece_of(LB_PART_OTHER, 0), NULL, begin, end);
    }
}

/* Of the rank that was the last to enter MPI_Finalize. */
static lb_activity_id last_activity(walk *self)
{
    const lb_recording *recording = self->recording;
    lb_spool_record latest = {0};
    for (size_t i = 0; i < self->job->rank_count; i++) {
        const lb_traced_thread *first = lb_recording_thread(recording, self->job->ranks[i].thread);
        if (!first)
            continue;
        lb_spool_cursor cursor;
        lb_spool_rewind(&cursor, &recording->spool, first->stream);
        lb_spool_seek_end(&cursor);
        const lb_spool_record *record = NULL;
        while ((record = lb_spool_previous(&cursor)) && record->kind != LB_SPOOL_FINISH)
            continue;
        if (record && record->time > latest.time)
            latest = *record;
    }
    return latest.activity.cause;
}

static void follow(walk *self, lb_time end)
{
    const lb_recording *recording = self->recording;
    lb_spool_window window = {0};
    for (lb_activity_id id = last_activity(self); id && end > self->start;) {
        lb_spool_record activity = *lb_spool_at(&recording->spool, &window, id);
        lb_time begin = MIN(MAX(lb_recording_time(recording, activity.time), self->start), end);
        if (activity.kind == LB_SPOOL_RUN)
            add_run(self, &activity, begin, end);
        else if ((activity.kind == LB_SPOOL_CROSSING || activity.kind == LB_SPOOL_RETRANSMISSION ||
                  activity.kind == LB_SPOOL_SLICE_WAIT) &&
                 activity.detail / 2 < recording->topology->link_count)
            add_crossing(self, &activity, begin, end);
        else
            break;
        end = begin;
        id = activity.activity.cause < id ? activity.activity.cause : 0;
    }
    add_between(self, lb_path_piece_of(LB_PART_OTHER, 0), self->start, end);
}

lb_critical_path lb_critical_path_find(const lb_recording *recording, uint32_t job,
                                       size_t max_steps)
{
    const lb_logged_job *logged = &recording->jobs->items[job];
    lb_time start = lb_recording_time(recording, logged->started);
    lb_time end = lb_recording_time(recording, logged->finished);
    walk self = {.recording = recording,
                 .job = logged,
                 .start = start,
                 .tally = lb_path_tally_new(start, end, max_steps),
                 .places = lb_calloc(recording->thread_count, sizeof *self.places),
                 .circuits = lb_calloc(recording->circuits.count, sizeof *self.circuits),
                 .slice = recording->slice_count};
    for (size_t i = 0; i < recording->circuits.count; i++)
        self.circuits[i] = recording->circuits.items[i];
    qsort(self.circuits, recording->circuits.count, sizeof *self.circuits, by_pair);
    follow(&self, end);
    free(self.places);
    free(self.circuits);
    return lb_path_tally_finish(self.tally, recording->topology);
}
