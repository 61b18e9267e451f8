#include "transport/relay/relay.h"

#include <stdlib.h>

#include "common/abi/virtual_time.h"
#include "common/memory.h"
#include "transport/wire/bytes.h"

#define MAX_CIRCUIT_RETRY (64 * LB_CIRCUIT_RETRY)

/* Ranks learn of a new table at different moments, so for a while routes can form a loop. A frame
 * that has made this many hops takes the tree. */
#define MAX_HOPS UINT8_MAX

#define NO_RANK UINT32_MAX

/* One of the first hops among which the rank's own frames to a destination are split. */
typedef struct {
    lb_hop hop;
    int64_t parts, credit;
} first_hop;

typedef struct {
    lb_hop hop;
    /* As its origin: */
    first_hop *first_hops;
    size_t first_hop_count;
    lb_frame_queue unacknowledged;
    uint32_t arrived, consumed_there;
    /* As its destination: */
    lb_frame_queue out_of_order; /* sorted by routed sequence number */
    uint32_t next_expected;
    uint32_t consumed;
    bool ack_due;
} peer;

typedef struct circuit {
    struct circuit *next;
    lb_hop hop;
    lb_time unusable_until, backoff;
    bool has_carried_ack, is_draining;
    bool used_by[]; /* by origin */
} circuit;

struct lb_relay {
    uint32_t rank, ranks;
    lb_relay_io io;
    peer *peers;
    uint32_t *acks_due;
    size_t ack_count;
    circuit *circuits;
    first_hop *first_hops; /* of all peers; NULL if its own frames go like relayed ones */
    size_t first_hop_count;
    lb_route *transit; /* sorted by origin and destination */
    size_t transit_count;
    bool acks_take_circuits;
    lb_relay_counters counters;
};

lb_relay *lb_relay_new(uint32_t rank, uint32_t ranks, const lb_relay_io *io)
{
    lb_relay *relay = lb_malloc(sizeof *relay);
    *relay = (lb_relay){.rank = rank,
                        .ranks = ranks,
                        .io = *io,
                        .peers = lb_calloc(ranks, sizeof(peer)),
                        .acks_due = lb_calloc(ranks, sizeof(uint32_t))};
    for (uint32_t i = 0; i < ranks; i++) {
        relay->peers[i].hop.via = i;
        STAILQ_INIT(&relay->peers[i].unacknowledged);
        STAILQ_INIT(&relay->peers[i].out_of_order);
    }
    return relay;
}

void lb_relay_free(lb_relay *relay)
{
    for (uint32_t i = 0; i < relay->ranks; i++) {
        lb_frame_queue_clear(&relay->peers[i].unacknowledged);
        lb_frame_queue_clear(&relay->peers[i].out_of_order);
    }
    for (circuit *known = relay->circuits, *next; known; known = next) {
        next = known->next;
        free(known);
    }
    free(relay->first_hops);
    free(relay->transit);
    free(relay->peers);
    free(relay->acks_due);
    free(relay);
}

lb_relay_counters lb_relay_count(const lb_relay *relay)
{
    return relay->counters;
}

static void send_on_tree(lb_relay *relay, const lb_frame *frame)
{
    relay->io.send(relay->io.context, &(lb_hop){.via = frame->destination}, frame);
}

static void send_control(lb_relay *relay, const lb_hop *hop, lb_frame frame)
{
    frame.origin = relay->rank;
    frame.destination = hop->via;
    lb_frame_seal(&frame);
    relay->io.send(relay->io.context, hop, &frame);
}

static void schedule_ack(lb_relay *relay, uint32_t origin)
{
    if (!relay->peers[origin].ack_due)
        relay->acks_due[relay->ack_count++] = origin;
    relay->peers[origin].ack_due = true;
}

/* Resends the frames that relays were to pass on, and those that took the circuit to one rank. */
static void resend_unacknowledged(lb_relay *relay, uint32_t cut_off)
{
    for (uint32_t i = 0; i < relay->ranks; i++) {
        lb_frame_buffer *buffer = NULL;
        STAILQ_FOREACH (buffer, &relay->peers[i].unacknowledged, next) {
            if (buffer->sent == LB_SENT_ON_TREE ||
                (buffer->sent == LB_SENT_OVER_CIRCUIT && i != cut_off))
                continue;
            send_on_tree(relay, &buffer->frame);
            relay->counters.resent_bytes += lb_frame_size(&buffer->frame);
            buffer->sent = LB_SENT_ON_TREE;
        }
    }
}

static void recover_from(lb_relay *relay, circuit *lost)
{
    for (uint32_t origin = 0; origin < relay->ranks; origin++) {
        if (lost->used_by[origin] && origin == relay->rank)
            resend_unacknowledged(relay, lost->hop.via);
        else if (lost->used_by[origin])
            send_control(relay, &(lb_hop){.via = origin}, (lb_frame){.type = LB_FRAME_RESEND});
        lost->used_by[origin] = false;
    }
    if (lost->has_carried_ack)
        schedule_ack(relay, lost->hop.via);
    lost->has_carried_ack = false;
}

static circuit *circuit_of(lb_relay *relay, const lb_hop *hop)
{
    for (circuit *known = relay->circuits; known; known = known->next)
        if (lb_same_hop(&known->hop, hop))
            return known;
    circuit *fresh = lb_calloc(1, sizeof *fresh + relay->ranks * sizeof(bool));
    fresh->hop = *hop;
    fresh->next = relay->circuits;
    relay->circuits = fresh;
    return fresh;
}

static lb_hop hop_of(const lb_route *route)
{
    return (lb_hop){route->via, route->local, route->remote};
}

static bool is_routed_over(const lb_relay *relay, const lb_hop *hop)
{
    for (uint32_t i = 0; i < relay->ranks; i++)
        if (lb_same_hop(&relay->peers[i].hop, hop))
            return true;
    for (size_t i = 0; i < relay->first_hop_count; i++)
        if (lb_same_hop(&relay->first_hops[i].hop, hop))
            return true;
    for (size_t i = 0; i < relay->transit_count; i++) {
        lb_hop onward = hop_of(&relay->transit[i]);
        if (lb_same_hop(&onward, hop))
            return true;
    }
    return false;
}

static int compare_transit(const void *one, const void *other)
{
    const lb_route *a = one;
    const lb_route *b = other;
    return a->from != b->from ? (a->from > b->from) - (a->from < b->from)
                              : (a->to > b->to) - (a->to < b->to);
}

static void set_transit(lb_relay *relay, const lb_route_table *table)
{
    relay->transit = lb_realloc(relay->transit, table->transit_count + 1, sizeof(lb_route));
    relay->transit_count = 0;
    for (size_t i = 0; i < table->transit_count; i++)
        if (table->transit[i].via != relay->rank)
            relay->transit[relay->transit_count++] = table->transit[i];
    qsort(relay->transit, relay->transit_count, sizeof(lb_route), compare_transit);
}

static lb_hop onward_hop(const lb_relay *relay, const lb_frame *frame)
{
    const lb_route *route =
        relay->transit
            ? bsearch(&(lb_route){.from = frame->origin, .to = frame->destination}, relay->transit,
                      relay->transit_count, sizeof *route, compare_transit)
            : NULL;
    return route ? hop_of(route) : relay->peers[frame->destination].hop;
}

static bool is_among(const lb_route *circuits, size_t count, const lb_hop *hop)
{
    for (size_t i = 0; i < count; i++)
        if (circuits[i].local == hop->local && circuits[i].remote == hop->remote)
            return true;
    return false;
}

static void forget(lb_relay *relay, circuit *gone)
{
    circuit **place = &relay->circuits;
    while (*place != gone)
        place = &(*place)->next;
    *place = gone->next;
    free(gone);
}

static void set_first_hops(lb_relay *relay, const lb_route_table *table)
{
    free(relay->first_hops);
    relay->first_hops = table->own ? lb_calloc(table->own_count, sizeof(first_hop)) : NULL;
    relay->first_hop_count = table->own ? table->own_count : 0;
    for (uint32_t i = 0; i < relay->ranks; i++)
        relay->peers[i].first_hop_count = 0;
    for (size_t i = 0; i < table->own_count && table->own; i++) {
        const lb_route *route = &table->own[i];
        peer *to = &relay->peers[route->to];
        relay->first_hops[i] = (first_hop){
            {route->via == relay->rank ? route->to : route->via, route->local, route->remote},
            route->parts,
            0};
        if (i == 0 || route[-1].to != route->to) {
            to->first_hops = &relay->first_hops[i];
            to->first_hop_count = 0;
        }
        to->first_hop_count++;
    }
}

void lb_relay_set_routes(lb_relay *relay, const lb_route_table *table)
{
    relay->acks_take_circuits = table->direct_threshold == 0;
    set_first_hops(relay, table);
    set_transit(relay, table);
    for (uint32_t i = 0; i < relay->ranks; i++)
        relay->peers[i].hop = (lb_hop){.via = i};
    for (size_t i = 0; i < table->count; i++) {
        const lb_route *route = &table->routes[i];
        if (route->via != relay->rank)
            relay->peers[route->to].hop = hop_of(route);
    }
    for (circuit *known = relay->circuits, *next = NULL; known; known = next) {
        next = known->next;
        if (is_among(table->draining, table->draining_count, &known->hop)) {
            if (!known->is_draining)
                relay->io.drain(relay->io.context, &known->hop);
            known->is_draining = true;
        } else if (known->is_draining ||
                   !(is_routed_over(relay, &known->hop) ||
                     is_among(table->spare, table->spare_count, &known->hop))) {
            relay->io.abandon(relay->io.context, &known->hop);
            recover_from(relay, known);
            forget(relay, known);
        }
    }
}

void lb_relay_circuit_drained(lb_relay *relay, const lb_hop *circuit_hop)
{
    forget(relay, circuit_of(relay, circuit_hop));
}

bool lb_relay_is_draining(const lb_relay *relay, uint32_t local)
{
    for (const circuit *known = relay->circuits; known; known = known->next)
        if (known->is_draining && known->hop.local == local)
            return true;
    return false;
}

void lb_relay_circuit_failed(lb_relay *relay, const lb_hop *circuit_hop, lb_time now)
{
    circuit *failed = circuit_of(relay, circuit_hop);
    if (!failed->backoff || now > failed->unusable_until + MAX_CIRCUIT_RETRY)
        failed->backoff = LB_CIRCUIT_RETRY;
    else if (now >= failed->unusable_until && failed->backoff < MAX_CIRCUIT_RETRY)
        failed->backoff *= 2;
    failed->unusable_until = now + failed->backoff;
    recover_from(relay, failed);
    if (failed->is_draining)
        forget(relay, failed);
}

/* The circuit to that very rank, or else the tree. */
static lb_hop direct_hop(const lb_relay *relay, uint32_t to)
{
    return relay->peers[to].hop.via == to ? relay->peers[to].hop : (lb_hop){.via = to};
}

/* Weighted round robin by bytes: the first hop that is furthest behind its share. */
static lb_hop choose_first_hop(lb_relay *relay, const lb_frame *frame)
{
    peer *to = &relay->peers[frame->destination];
    if (frame->is_small)
        return direct_hop(relay, frame->destination);
    if (!relay->first_hops)
        return to->hop;
    first_hop *best = NULL;
    int64_t total_credit = 0;
    for (size_t i = 0; i < to->first_hop_count; i++) {
        first_hop *each = &to->first_hops[i];
        each->credit += each->parts * (int64_t)lb_frame_size(frame);
        total_credit += each->parts * (int64_t)lb_frame_size(frame);
        best = !best || each->credit > best->credit ? each : best;
    }
    if (!best)
        return (lb_hop){.via = frame->destination};
    best->credit -= total_credit;
    return best->hop;
}

static lb_frame_way forward(lb_relay *relay, const lb_hop *hop, const lb_frame *frame, lb_time now)
{
    circuit *over = hop->remote ? circuit_of(relay, hop) : NULL;
    if (frame->hops == MAX_HOPS || (over && now < over->unusable_until)) {
        send_on_tree(relay, frame);
        return LB_SENT_ON_TREE;
    }
    if (over)
        over->used_by[frame->origin] = true;
    relay->io.send(relay->io.context, hop, frame);
    if (hop->via != frame->destination)
        return LB_SENT_TO_RELAY;
    return over ? LB_SENT_OVER_CIRCUIT : LB_SENT_ON_TREE;
}

void lb_relay_originate(lb_relay *relay, lb_frame_buffer *buffer, lb_time now)
{
    if (buffer->frame.type == LB_FRAME_UNORDERED) {
        send_on_tree(relay, &buffer->frame);
        lb_frame_buffer_free(buffer);
        return;
    }
    STAILQ_INSERT_TAIL(&relay->peers[buffer->frame.destination].unacknowledged, buffer, next);
    lb_hop hop = choose_first_hop(relay, &buffer->frame);
    buffer->sent = forward(relay, &hop, &buffer->frame, now);
}

static void insert_sorted(peer *from, const lb_frame *frame)
{
    lb_frame_buffer *previous = NULL;
    lb_frame_buffer *held = NULL;
    STAILQ_FOREACH (held, &from->out_of_order, next) {
        if (held->frame.routed_sequence == frame->routed_sequence)
            return;
        if (lb_before(frame->routed_sequence, held->frame.routed_sequence))
            break;
        previous = held;
    }
    lb_frame_buffer *buffer = lb_frame_buffer_new(frame);
    buffer->frame.checked = true;
    if (previous)
        STAILQ_INSERT_AFTER(&from->out_of_order, previous, buffer, next);
    else
        STAILQ_INSERT_HEAD(&from->out_of_order, buffer, next);
}

static void accept_data(lb_relay *relay, const lb_frame *frame)
{
    peer *from = &relay->peers[frame->origin];
    if (lb_before(frame->routed_sequence, from->next_expected))
        return;
    insert_sorted(from, frame);
    lb_frame_buffer *first = NULL;
    while ((first = STAILQ_FIRST(&from->out_of_order)) &&
           first->frame.routed_sequence == from->next_expected) {
        STAILQ_REMOVE_HEAD(&from->out_of_order, next);
        from->next_expected++;
        if (!first->frame.more)
            schedule_ack(relay, frame->origin);
        relay->io.deliver(relay->io.context, first);
    }
}

static void accept_ack(lb_relay *relay, const lb_frame *ack, lb_time now)
{
    peer *to = &relay->peers[ack->origin];
    lb_frame_buffer *first = NULL;
    while ((first = STAILQ_FIRST(&to->unacknowledged)) &&
           lb_before(first->frame.routed_sequence, ack->routed_sequence)) {
        STAILQ_REMOVE_HEAD(&to->unacknowledged, next);
        to->arrived += (uint32_t)lb_frame_size(&first->frame);
        lb_frame_buffer_free(first);
    }
    if (lb_before(to->consumed_there, lb_get32(ack->block))) /* It may have been overtaken. */
        to->consumed_there = lb_get32(ack->block);
    relay->io.acknowledged(relay->io.context,
                           &(lb_relay_ack){ack->origin, to->arrived, to->consumed_there, now});
}

bool lb_relay_receive(lb_relay *relay, const lb_frame *frame, lb_time now, lb_error *error)
{
    if (frame->origin >= relay->ranks || frame->destination >= relay->ranks)
        return lb_fail(error, "a frame names a rank that the job does not have");
    if (frame->type == LB_FRAME_DATA && frame->destination != relay->rank) {
        lb_frame onward = *frame;
        onward.hops += onward.hops < MAX_HOPS;
        relay->counters.relayed_bytes += lb_frame_size(frame);
        lb_virtual_time()->trace((lb_spool_record){
            .kind = LB_SPOOL_RELAY,
            .relay = {frame->origin, frame->destination, (uint32_t)lb_frame_size(frame)}});
        lb_hop hop = onward_hop(relay, frame);
        forward(relay, &hop, &onward, now);
        return true;
    }
    /* Checked here, or a damaged number could make a frame pass for a duplicate. */
    if (!lb_frame_check(frame, error))
        return false;
    if (frame->type == LB_FRAME_DATA)
        accept_data(relay, frame);
    else if (frame->type == LB_FRAME_ACK && frame->block_size == sizeof(uint32_t))
        accept_ack(relay, frame, now);
    else if (frame->type == LB_FRAME_UNORDERED)
        relay->io.deliver(relay->io.context, lb_frame_buffer_new(frame));
    else if (frame->type == LB_FRAME_RESEND)
        resend_unacknowledged(relay, NO_RANK);
    else
        return lb_fail(error, "a frame is of a type that relays do not exchange");
    return true;
}

void lb_relay_consumed(lb_relay *relay, uint32_t origin, uint32_t total)
{
    relay->peers[origin].consumed = total;
    schedule_ack(relay, origin);
}

static lb_hop hop_of_ack(lb_relay *relay, uint32_t to, lb_time now)
{
    lb_hop hop = direct_hop(relay, to);
    circuit *over = relay->acks_take_circuits && hop.remote ? circuit_of(relay, &hop) : NULL;
    if (!over || now < over->unusable_until)
        return (lb_hop){.via = to};
    over->has_carried_ack = true;
    return hop;
}

void lb_relay_acknowledge(lb_relay *relay, lb_time now)
{
    for (size_t i = 0; i < relay->ack_count; i++) {
        peer *from = &relay->peers[relay->acks_due[i]];
        uint8_t consumed[sizeof(uint32_t)];
        lb_put32(consumed, from->consumed);
        from->ack_due = false;
        lb_hop hop = hop_of_ack(relay, relay->acks_due[i], now);
        send_control(relay, &hop,
                     (lb_frame){.type = LB_FRAME_ACK,
                                .routed_sequence = from->next_expected,
                                .block = consumed,
                                .block_size = sizeof consumed});
    }
    relay->ack_count = 0;
}

void lb_relay_describe(const lb_relay *relay, lb_time now, FILE *out)
{
    for (uint32_t rank = 0; rank < relay->ranks; rank++) {
        const peer *other = &relay->peers[rank];
        if (!STAILQ_EMPTY(&other->unacknowledged))
            fprintf(out, "rank %u: has not acknowledged routed frame %u; frames kept: %zu\n", rank,
                    STAILQ_FIRST(&other->unacknowledged)->frame.routed_sequence,
                    lb_frame_queue_length(&other->unacknowledged));
        if (!STAILQ_EMPTY(&other->out_of_order))
            fprintf(out, "rank %u: its routed frame %u is missing; later frames held: %zu\n", rank,
                    other->next_expected, lb_frame_queue_length(&other->out_of_order));
    }
    for (const circuit *known = relay->circuits; known; known = known->next)
        if (now < known->unusable_until)
            fprintf(out, "rank %u: the circuit has failed, and is avoided for another %.3f s\n",
                    known->hop.via, (double)(known->unusable_until - now) / LB_SECOND);
}
