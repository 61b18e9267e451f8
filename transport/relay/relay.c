#include "transport/relay/relay.h"

#include <stdlib.h>

#include "common/memory.h"
#include "transport/wire/bytes.h"

/* Ranks learn of a new table at different moments, so for a while a frame can go in a circle. */
#define MAX_CIRCUIT_RETRY (64 * LB_CIRCUIT_RETRY)
#define MAX_HOPS UINT8_MAX

/* One of the first hops among which the rank's own frames to a destination are split. */
typedef struct {
    lb_hop hop;
    int64_t parts, credit;
} branch;

typedef struct {
    lb_hop hop;
    /* As its origin: */
    branch *branches;
    size_t branch_count;
    lb_frame_queue kept;
    uint32_t safe_before; /* tickets before this one have been sent again, and cannot be lost */
    uint32_t arrived;
    /* As its destination: */
    lb_frame_queue early; /* sorted by ticket */
    uint32_t next_ticket;
    uint32_t consumed;
    bool ack_due;
} partner;

typedef struct circuit {
    struct circuit *next;
    lb_hop hop;
    lb_time unusable_until, pause;
    bool used_by[]; /* by origin */
} circuit;

struct lb_relay {
    uint32_t rank, ranks;
    lb_relay_io io;
    partner *partners;
    uint32_t *acks_due;
    size_t ack_count;
    circuit *circuits;
    branch *branches; /* of all partners; NULL if its own frames go like those that it relays */
    lb_relay_counters counters;
};

lb_relay *lb_relay_new(uint32_t rank, uint32_t ranks, const lb_relay_io *io)
{
    lb_relay *relay = lb_malloc(sizeof *relay);
    *relay = (lb_relay){.rank = rank,
                        .ranks = ranks,
                        .io = *io,
                        .partners = lb_calloc(ranks, sizeof(partner)),
                        .acks_due = lb_calloc(ranks, sizeof(uint32_t))};
    for (uint32_t i = 0; i < ranks; i++) {
        relay->partners[i].hop.via = i;
        STAILQ_INIT(&relay->partners[i].kept);
        STAILQ_INIT(&relay->partners[i].early);
    }
    return relay;
}

void lb_relay_free(lb_relay *relay)
{
    for (uint32_t i = 0; i < relay->ranks; i++) {
        lb_frame_queue_clear(&relay->partners[i].kept);
        lb_frame_queue_clear(&relay->partners[i].early);
    }
    for (circuit *known = relay->circuits, *next; known; known = next) {
        next = known->next;
        free(known);
    }
    free(relay->branches);
    free(relay->partners);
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

static void send_notice(lb_relay *relay, uint32_t to, lb_frame frame)
{
    frame.origin = relay->rank;
    frame.destination = to;
    lb_frame_seal(&frame);
    send_on_tree(relay, &frame);
}

static void resend_kept(lb_relay *relay)
{
    for (uint32_t i = 0; i < relay->ranks; i++) {
        partner *to = &relay->partners[i];
        const lb_frame_buffer *parcel = NULL;
        STAILQ_FOREACH (parcel, &to->kept, next) {
            if (lb_before(parcel->frame.ticket, to->safe_before))
                continue;
            send_on_tree(relay, &parcel->frame);
            relay->counters.resent_bytes += lb_frame_size(&parcel->frame);
            to->safe_before = parcel->frame.ticket + 1;
        }
    }
}

static void tell_users_of(lb_relay *relay, circuit *lost)
{
    for (uint32_t origin = 0; origin < relay->ranks; origin++) {
        if (lost->used_by[origin] && origin == relay->rank)
            resend_kept(relay);
        else if (lost->used_by[origin])
            send_notice(relay, origin, (lb_frame){.type = LB_FRAME_RESEND});
        lost->used_by[origin] = false;
    }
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

static bool is_routed_over(const lb_relay *relay, const lb_hop *hop)
{
    for (uint32_t i = 0; i < relay->ranks; i++)
        if (lb_same_hop(&relay->partners[i].hop, hop))
            return true;
    return false;
}

static void set_branches(lb_relay *relay, const lb_route_table *table)
{
    free(relay->branches);
    relay->branches = table->own ? lb_calloc(table->own_count, sizeof(branch)) : NULL;
    for (uint32_t i = 0; i < relay->ranks; i++)
        relay->partners[i].branch_count = 0;
    for (size_t i = 0; i < table->own_count && table->own; i++) {
        const lb_route *route = &table->own[i];
        partner *to = &relay->partners[route->to];
        relay->branches[i] = (branch){
            {route->via == relay->rank ? route->to : route->via, route->local, route->remote},
            route->parts,
            0};
        if (i == 0 || route[-1].to != route->to) {
            to->branches = &relay->branches[i];
            to->branch_count = 0;
        }
        to->branch_count++;
    }
}

void lb_relay_set_routes(lb_relay *relay, const lb_route_table *table)
{
    set_branches(relay, table);
    for (uint32_t i = 0; i < relay->ranks; i++)
        relay->partners[i].hop = (lb_hop){.via = i};
    for (size_t i = 0; i < table->count; i++) {
        const lb_route *route = &table->routes[i];
        if (route->via != relay->rank)
            relay->partners[route->to].hop = (lb_hop){route->via, route->local, route->remote};
    }
    for (circuit **place = &relay->circuits; *place;) {
        circuit *known = *place;
        if (is_routed_over(relay, &known->hop)) {
            place = &known->next;
            continue;
        }
        *place = known->next;
        relay->io.abandon(relay->io.context, &known->hop);
        tell_users_of(relay, known);
        free(known);
    }
}

void lb_relay_circuit_failed(lb_relay *relay, const lb_hop *circuit_hop, lb_time now)
{
    circuit *failed = circuit_of(relay, circuit_hop);
    if (!failed->pause || now > failed->unusable_until + MAX_CIRCUIT_RETRY)
        failed->pause = LB_CIRCUIT_RETRY;
    else if (now >= failed->unusable_until && failed->pause < MAX_CIRCUIT_RETRY)
        failed->pause *= 2;
    failed->unusable_until = now + failed->pause;
    tell_users_of(relay, failed);
}

/* The branch that is furthest behind its share of the bytes. */
static lb_hop first_hop(lb_relay *relay, const lb_frame *frame)
{
    partner *to = &relay->partners[frame->destination];
    if (!relay->branches)
        return to->hop;
    branch *best = NULL;
    int64_t dealt = 0;
    for (size_t i = 0; i < to->branch_count; i++) {
        branch *each = &to->branches[i];
        each->credit += each->parts * (int64_t)lb_frame_size(frame);
        dealt += each->parts * (int64_t)lb_frame_size(frame);
        best = !best || each->credit > best->credit ? each : best;
    }
    if (!best)
        return (lb_hop){.via = frame->destination};
    best->credit -= dealt;
    return best->hop;
}

static void forward(lb_relay *relay, const lb_hop *hop, const lb_frame *frame, lb_time now)
{
    circuit *over = hop->remote ? circuit_of(relay, hop) : NULL;
    if (frame->hops == MAX_HOPS || (over && now < over->unusable_until)) {
        send_on_tree(relay, frame);
        return;
    }
    if (over)
        over->used_by[frame->origin] = true;
    relay->io.send(relay->io.context, hop, frame);
}

void lb_relay_originate(lb_relay *relay, lb_frame_buffer *parcel, lb_time now)
{
    STAILQ_INSERT_TAIL(&relay->partners[parcel->frame.destination].kept, parcel, next);
    lb_hop hop = first_hop(relay, &parcel->frame);
    forward(relay, &hop, &parcel->frame, now);
}

static void owe_ack(lb_relay *relay, uint32_t origin)
{
    if (!relay->partners[origin].ack_due)
        relay->acks_due[relay->ack_count++] = origin;
    relay->partners[origin].ack_due = true;
}

static void hold(partner *from, const lb_frame *frame)
{
    lb_frame_buffer *previous = NULL;
    lb_frame_buffer *held = NULL;
    STAILQ_FOREACH (held, &from->early, next) {
        if (held->frame.ticket == frame->ticket)
            return;
        if (lb_before(frame->ticket, held->frame.ticket))
            break;
        previous = held;
    }
    lb_frame_buffer *parcel = lb_frame_buffer_new(frame);
    parcel->frame.checked = true;
    if (previous)
        STAILQ_INSERT_AFTER(&from->early, previous, parcel, next);
    else
        STAILQ_INSERT_HEAD(&from->early, parcel, next);
}

static void accept_data(lb_relay *relay, const lb_frame *frame)
{
    partner *from = &relay->partners[frame->origin];
    if (lb_before(frame->ticket, from->next_ticket))
        return;
    hold(from, frame);
    lb_frame_buffer *first = NULL;
    while ((first = STAILQ_FIRST(&from->early)) && first->frame.ticket == from->next_ticket) {
        STAILQ_REMOVE_HEAD(&from->early, next);
        from->next_ticket++;
        if (!first->frame.more)
            owe_ack(relay, frame->origin);
        relay->io.deliver(relay->io.context, first);
    }
}

static void accept_ack(lb_relay *relay, const lb_frame *ack, lb_time now)
{
    partner *to = &relay->partners[ack->origin];
    lb_frame_buffer *first = NULL;
    while ((first = STAILQ_FIRST(&to->kept)) && lb_before(first->frame.ticket, ack->ticket)) {
        STAILQ_REMOVE_HEAD(&to->kept, next);
        to->arrived += (uint32_t)lb_frame_size(&first->frame);
        free(first);
    }
    if (lb_before(to->safe_before, ack->ticket))
        to->safe_before = ack->ticket;
    relay->io.receipt(relay->io.context,
                      &(lb_receipt){ack->origin, to->arrived, lb_get32(ack->block), now});
}

bool lb_relay_receive(lb_relay *relay, const lb_frame *frame, lb_time now, lb_error *error)
{
    if (frame->origin >= relay->ranks || frame->destination >= relay->ranks)
        return lb_fail(error, "a frame names a rank that the job does not have");
    if (frame->type == LB_FRAME_DATA && frame->destination != relay->rank) {
        lb_frame onward = *frame;
        onward.hops += onward.hops < MAX_HOPS;
        relay->counters.relayed_bytes += lb_frame_size(frame);
        forward(relay, &relay->partners[frame->destination].hop, &onward, now);
        return true;
    }
    /* Checked here, or a damaged ticket could make a frame pass for a duplicate. */
    if (!lb_frame_check(frame, error))
        return false;
    if (frame->type == LB_FRAME_DATA)
        accept_data(relay, frame);
    else if (frame->type == LB_FRAME_ACK && frame->block_size == sizeof(uint32_t))
        accept_ack(relay, frame, now);
    else if (frame->type == LB_FRAME_RESEND)
        resend_kept(relay);
    else
        return lb_fail(error, "a frame is of a type that relays do not exchange");
    return true;
}

void lb_relay_consumed(lb_relay *relay, uint32_t origin, uint32_t total)
{
    relay->partners[origin].consumed = total;
    owe_ack(relay, origin);
}

void lb_relay_acknowledge(lb_relay *relay)
{
    for (size_t i = 0; i < relay->ack_count; i++) {
        partner *from = &relay->partners[relay->acks_due[i]];
        uint8_t consumed[sizeof(uint32_t)];
        lb_put32(consumed, from->consumed);
        from->ack_due = false;
        send_notice(relay, relay->acks_due[i],
                    (lb_frame){.type = LB_FRAME_ACK,
                               .ticket = from->next_ticket,
                               .block = consumed,
                               .block_size = sizeof consumed});
    }
    relay->ack_count = 0;
}
