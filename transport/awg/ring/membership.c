/* Membership: how the boards agree on one memory after the lasers have been tuned.
 *
 * The leader sends a gather round the ring, in which each board enters its history and how many
 * cells of it it has. The leader then sends that table round as a commit. All boards draw the
 * same conclusions from it. Those with the commonest history keep their copies, and the others
 * wipe theirs. The first that keeps its copy is the source: it holds the token, sends its memory
 * to the others, and ends with a settled cell. No board sends a write of its own before that. */
#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "common/log.h"
#include "transport/awg/ring/ring_state.h"
#include "transport/wire/bytes.h"

#define HAS_BEEN_OUT (UINT64_C(1) << 63) /* beside a board's count in the table */
#define SETTLED_SIZE 16                  /* its epoch, and the hosts that were up to date */

static uint64_t bit(uint32_t host)
{
    return UINT64_C(1) << host;
}

static uint64_t members_of(const lb_tuning *tuning)
{
    uint64_t members = 0;
    for (uint32_t i = 0; i < tuning->count; i++)
        members |= bit(tuning->hosts[i]);
    return members;
}

/* A history is named after its ring, for no other has the same epoch and leader. */
static uint64_t history_of(const lb_tuning *tuning)
{
    return tuning->epoch * LB_AWG_MAX_HOSTS + tuning->hosts[0];
}

static void lose(lb_ring *ring, uint64_t hosts)
{
    for (uint32_t host = 0; host < LB_AWG_MAX_HOSTS; host++)
        if (hosts & bit(host))
            ring->view.lost_at[host] = ring->tuning.epoch;
    ring->view.present &= ~hosts;
    ring->setup.io.changed(ring->setup.io.context, &ring->view);
}

static void enter_own_state(const lb_ring *ring, uint8_t *table, size_t place)
{
    lb_put64(table + place * LB_MEMBER_SIZE, ring->membership.history);
    lb_put64(table + place * LB_MEMBER_SIZE + 8,
             ring->have | (ring->membership.has_been_out ? HAS_BEEN_OUT : 0));
}

void lb_membership_lead(lb_ring *ring)
{
    if (!ring->membership.committed)
        enter_own_state(ring, ring->membership.table, 0);
    lb_line_send_untimed(
        ring, (lb_cell){.type = ring->membership.committed ? LB_CELL_COMMIT : LB_CELL_GATHER,
                        .payload = ring->membership.table,
                        .size = (uint16_t)(ring->tuning.count * LB_MEMBER_SIZE)});
}

void lb_ring_tune(lb_ring *ring, const lb_tuning *tuning)
{
    if (tuning->epoch <= ring->tuning.epoch)
        return;
    lb_info("h%u is tuned into a ring of %u hosts in epoch %" PRIu64, ring->setup.host,
            tuning->count, tuning->epoch);
    ring->tuning = *tuning;
    ring->membership.has_been_out |= tuning->count == 0;
    ring->membership.committed = ring->membership.copying = false;
    ring->membership.leading = tuning->count > 0 && tuning->hosts[0] == ring->setup.host;
    ring->token = (__typeof__(ring->token)){0};
    lb_ring_reset_retries(ring);
    lose(ring, ring->view.present & ~members_of(tuning));
    if (ring->membership.leading)
        lb_membership_lead(ring);
}

static uint64_t history_at(const lb_ring *ring, size_t place)
{
    return lb_get64(ring->membership.table + place * LB_MEMBER_SIZE);
}

static uint64_t count_at(const lb_ring *ring, size_t place)
{
    return lb_get64(ring->membership.table + place * LB_MEMBER_SIZE + 8);
}

/* The place of the first board with the commonest history; the leader's if none has any. Boards
 * that have been out count only if no other has a history, for theirs is old. */
static uint32_t find_source(const lb_ring *ring)
{
    uint32_t source = 0;
    uint32_t max = 0;
    for (uint32_t place = 0; place < ring->tuning.count; place++) {
        uint32_t alike = 0;
        for (uint32_t other = 0; other < ring->tuning.count && history_at(ring, place); other++)
            alike += history_at(ring, other) == history_at(ring, place);
        alike += alike && !(count_at(ring, place) & HAS_BEEN_OUT) ? LB_AWG_MAX_HOSTS : 0;
        source = alike > max ? place : source;
        max = MAX(max, alike);
    }
    return source;
}

/* Its own cells beyond the common history are sent again, under new numbers. */
static void keep_copy(lb_ring *ring)
{
    lose(ring, members_of(&ring->tuning) & ~ring->membership.up_to_date);
    ring->membership.history = history_of(&ring->tuning);
    lb_sequencing_forget_from(ring, ring->top);
    lb_queued_cell *item = STAILQ_FIRST(&ring->own);
    while (item != ring->unsent && item->cell->sequence < ring->top)
        item = STAILQ_NEXT(item, next);
    ring->unsent = item;
}

static void start_afresh(lb_ring *ring)
{
    lose(ring, UINT64_MAX);
    ring->membership.history = 0;
    ring->have = ring->top;
    lb_sequencing_forget_from(ring, 0);
    lb_cell_queue_clear(&ring->arriving);
    lb_cell_queue_clear(&ring->own);
    ring->unsent = NULL;
    ring->backlog = 0;
    lb_replica_wipe(ring->setup.replica);
}

static void commit(lb_ring *ring, const lb_cell *cell, lb_time now)
{
    memcpy(ring->membership.table, cell->payload, cell->size);
    uint32_t source = find_source(ring);
    uint64_t min = UINT64_MAX;
    ring->top = ring->membership.up_to_date = 0;
    for (uint32_t place = 0; place < ring->tuning.count; place++) {
        if (!history_at(ring, place) || history_at(ring, place) != history_at(ring, source))
            continue;
        uint64_t have = count_at(ring, place) & ~HAS_BEEN_OUT;
        ring->membership.up_to_date |= bit(ring->tuning.hosts[place]);
        ring->top = MAX(ring->top, have);
        min = MIN(min, have);
    }
    (ring->membership.up_to_date & bit(ring->setup.host) ? keep_copy : start_afresh)(ring);
    ring->stable = MIN(min, ring->top);
    ring->own_top = ring->top; /* so that it checks until it has been told that all are there */
    ring->membership.committed = true;
    ring->membership.has_been_out = false;
    ring->membership.copying = ring->token.held = ring->tuning.hosts[source] == ring->setup.host;
    ring->membership.copied = 0;
    ring->line_free = MAX(ring->line_free, now);
    ring->random = ring->setup.seed * LB_AWG_MAX_HOSTS + ring->setup.host;
}

void lb_membership_receive(lb_ring *ring, const lb_cell *cell, lb_time now)
{
    bool gathering = cell->type == LB_CELL_GATHER;
    if (cell->size != ring->tuning.count * LB_MEMBER_SIZE)
        return;
    if (!lb_ring_is_back(ring, cell)) {
        uint8_t table[sizeof ring->membership.table];
        lb_cell onward = *cell;
        onward.payload = memcpy(table, cell->payload, cell->size);
        onward.hops++;
        if (gathering)
            enter_own_state(ring, table, onward.hops);
        else if (!ring->membership.committed)
            commit(ring, cell, now);
        lb_line_send_untimed(ring, onward);
    } else if (!gathering) {
        ring->membership.leading = false;
    } else if (!ring->membership.committed) {
        commit(ring, cell, now);
        lb_ring_reset_retries(ring);
        lb_membership_lead(ring);
    }
}

static void originate(lb_ring *ring, lb_cell cell)
{
    cell.origin = (uint8_t)ring->setup.host;
    lb_sequencing_originate(ring, &cell);
}

static void finish_copying(lb_ring *ring)
{
    uint8_t payload[SETTLED_SIZE];
    lb_put64(payload, ring->tuning.epoch);
    lb_put64(payload + 8, ring->membership.up_to_date);
    originate(ring, (lb_cell){.type = LB_CELL_SETTLED, .payload = payload, .size = sizeof payload});
    ring->membership.copying = false;
    ring->token.due = ring->line_free;
    ring->token.motion = LB_TOKEN_PARKING;
}

/* The source keeps the token meanwhile, so once it has caught up its memory stands still. */
lb_time lb_membership_copy(lb_ring *ring, lb_time now)
{
    const lb_awg *model = &ring->setup.model;
    bool has_joiners = ring->membership.up_to_date != members_of(&ring->tuning);
    if (ring->membership.copied == 0 &&
        (ring->have < ring->top || lb_ring_next_due(ring) != LB_NEVER))
        return lb_ring_next_due(ring);
    if (ring->line_free > now)
        return ring->line_free;
    ring->line_free = now;
    for (int i = 0; i < LB_CELL_LOG_SIZE / 16 && lb_sequencing_has_room(ring); i++) {
        size_t size = 0;
        const uint8_t *bytes =
            has_joiners ? lb_replica_next_written(ring->setup.replica, &ring->membership.copied,
                                                  model->frame, &size)
                        : NULL;
        if (!bytes) {
            finish_copying(ring);
            return LB_NEVER;
        }
        originate(ring, (lb_cell){.type = LB_CELL_COPY,
                                  .address = ring->membership.copied,
                                  .payload = bytes,
                                  .size = (uint16_t)size});
        ring->membership.copied += (uint32_t)size;
    }
    return lb_sequencing_has_room(ring) ? ring->line_free : LB_NEVER;
}

void lb_membership_settle(lb_ring *ring, const lb_cell *cell)
{
    if (cell->size != SETTLED_SIZE)
        return;
    lb_replica_keep_only(ring->setup.replica, lb_get64(cell->payload + 8));
    if (lb_get64(cell->payload) != ring->tuning.epoch)
        return;
    ring->membership.history = history_of(&ring->tuning);
    lb_info("the ring of h%u is whole in epoch %" PRIu64, ring->setup.host, ring->tuning.epoch);
    ring->view.settled = ring->tuning.epoch;
    ring->view.present = members_of(&ring->tuning);
    ring->setup.io.changed(ring->setup.io.context, &ring->view);
}
