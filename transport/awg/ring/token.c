/* The token. In the model it circulates all the time, and a board may send a batch of cells at
 * each visit. Here it rests with the last board that used it until another board requests it,
 * and the laps that it would have made meanwhile are calculated. So an idle ring costs nothing,
 * and yet every cell is sent at the time at which a circulating token would have allowed it. */
#include <sys/param.h>

#include "transport/awg/ring/ring_state.h"

static bool has_ready_by(const lb_ring *ring, lb_time time)
{
    return ring->unsent && ring->unsent->cell->due <= time;
}

static bool continues_batch(const lb_ring *ring, lb_time now)
{
    return ring->token.batch > 0 && ring->token.batch < ring->setup.model.frames_per_token &&
           has_ready_by(ring, ring->line_free) && now <= ring->line_free;
}

static lb_time departure(const lb_ring *ring)
{
    return ring->token.batch ? ring->line_free : ring->token.due;
}

/* When the token would be back if nobody else used it. It stays behind the cells on their way. */
static lb_time comes_back(const lb_ring *ring)
{
    const lb_awg *model = &ring->setup.model;
    lb_time line = lb_awg_line_time(model, 0);
    lb_time time = departure(ring);
    for (uint32_t hop = 0; hop < ring->tuning.count; hop++)
        time = MAX(time, ring->lines_ahead[hop]) + line + lb_awg_flight_time(model);
    return time;
}

static lb_time idle_lap(const lb_ring *ring)
{
    return MAX(lb_awg_lap(&ring->setup.model, ring->tuning.count, 0), 1);
}

/* The token's first visit at that time or later. */
static lb_time visit_from(const lb_ring *ring, lb_time time)
{
    if (!ring->token.batch && ring->token.due >= time)
        return ring->token.due;
    lb_time back = comes_back(ring);
    return back < time ? back + roundup(time - back, idle_lap(ring)) : back;
}

static void skip_idle_laps(lb_ring *ring, lb_time now)
{
    if (ring->token.motion == LB_TOKEN_PARKED || comes_back(ring) >= now)
        return;
    ring->token.due = visit_from(ring, now) - idle_lap(ring);
    ring->token.batch = 0;
    if (ring->token.motion == LB_TOKEN_PARKING)
        ring->token.motion = LB_TOKEN_PARKED;
}

/* In the model the token starts from the leader, whichever board holds it here. This makes it due
 * one idle lap before it would first reach this board. */
static void unpark(lb_ring *ring, lb_time now)
{
    uint32_t place = 0;
    while (place < ring->tuning.count && ring->tuning.hosts[place] != ring->setup.host)
        place++;
    ring->token.due = now + lb_awg_lap(&ring->setup.model, place, 0) - idle_lap(ring);
    ring->token.motion = LB_TOKEN_CIRCULATING;
}

/* A future visit is never used ahead of time, for another board may yet use an earlier one. */
static bool may_send(const lb_ring *ring, lb_time now)
{
    return lb_sequencing_has_room(ring) &&
           (continues_batch(ring, now) ||
            (has_ready_by(ring, now) && visit_from(ring, now) == now));
}

static void send_next(lb_ring *ring, lb_time now)
{
    lb_cell *cell = ring->unsent->cell;
    ring->token.batch = continues_batch(ring, now) ? ring->token.batch + 1 : 1;
    cell->due = MAX(cell->due, now);
    lb_sequencing_originate(ring, cell);
    bool is_claim = cell->type == LB_CELL_CLAIM || cell->type == LB_CELL_RELEASE;
    ring->token.motion = is_claim ? LB_TOKEN_PARKING : LB_TOKEN_CIRCULATING;
    ring->unsent = STAILQ_NEXT(ring->unsent, next);
}

static void pass(lb_ring *ring, lb_time now)
{
    ring->token.held = false;
    ring->token.requested = has_ready_by(ring, now) || has_ready_by(ring, comes_back(ring));
    uint32_t hops = ring->token.requested ? ring->tuning.count : ring->token.min_hops;
    ring->token.passed = (lb_cell){.type = LB_CELL_TOKEN,
                                   .min_hops = (uint8_t)(hops - 1),
                                   .address = ring->token.motion,
                                   .sequence = ring->top,
                                   .serial = ring->token.serial + 1,
                                   .due = departure(ring)};
    if (ring->token.motion == LB_TOKEN_PARKED)
        lb_line_send_untimed(ring, ring->token.passed);
    else
        ring->token.passed = lb_line_send_timed(ring, ring->token.passed);
}

static lb_time next_use(const lb_ring *ring, lb_time now)
{
    if (!ring->unsent)
        return LB_NEVER;
    lb_time ready = ring->unsent->cell->due;
    bool may_park = ring->token.motion != LB_TOKEN_CIRCULATING;
    return ready > now && may_park ? ready : visit_from(ring, MAX(ready, now));
}

/* Whether this board has, or may yet get, a cell that is ready before the token leaves. */
static bool may_still_use(const lb_ring *ring, lb_time now)
{
    return departure(ring) > now &&
           (!ring->unsent || (!ring->token.batch && has_ready_by(ring, departure(ring))));
}

static lb_time use(lb_ring *ring, lb_time now)
{
    skip_idle_laps(ring, now);
    if (ring->token.motion == LB_TOKEN_PARKED && has_ready_by(ring, now))
        unpark(ring, now);
    while (may_send(ring, now))
        send_next(ring, now);
    if (!lb_sequencing_has_room(ring))
        return LB_NEVER;
    if (!ring->token.min_hops)
        return next_use(ring, now);
    if (may_still_use(ring, now))
        return departure(ring);
    pass(ring, now);
    return LB_NEVER;
}

lb_time lb_token_advance(lb_ring *ring, lb_time now)
{
    lb_time deadline = ring->token.held ? use(ring, now) : LB_NEVER;
    if (ring->token.held || ring->token.requested || !ring->unsent)
        return deadline;
    if (!has_ready_by(ring, now))
        return ring->unsent->cell->due;
    ring->token.requested = true;
    lb_line_send_untimed(
        ring, (lb_cell){.type = LB_CELL_TOKEN_REQUEST, .origin = (uint8_t)ring->setup.host});
    return LB_NEVER;
}

void lb_token_receive(lb_ring *ring, const lb_cell *cell, lb_time now)
{
    if (cell->serial <= ring->token.serial || ring->token.held)
        return;
    if (ring->token.requested)
        lb_ring_reset_retries(ring);
    ring->token = (__typeof__(ring->token)){.held = true,
                                            .motion = MIN(cell->address, LB_TOKEN_PARKED),
                                            .serial = cell->serial,
                                            .min_hops = MIN(cell->min_hops, ring->tuning.count),
                                            .due = cell->due};
    ring->top = MAX(ring->top, cell->sequence);
    lb_sequencing_raise_stable(ring, cell->stable, now);
}

bool lb_token_take_request(lb_ring *ring, const lb_cell *cell)
{
    if (ring->token.held)
        ring->token.min_hops = MAX(ring->token.min_hops, ring->tuning.count - cell->hops - 1);
    return ring->token.held;
}

/* The next board drops it by its serial number if the first one did arrive. */
void lb_token_send_again(lb_ring *ring, lb_time now)
{
    lb_cell again = ring->token.passed;
    again.due = MAX(again.due, now);
    if (again.type)
        lb_line_send_untimed(ring, again);
}
