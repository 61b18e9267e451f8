/* The token. In the model it circles for ever. Here it rests with the last board that used it until
 * another sends a want, and the laps that it would have made meanwhile are calculated. */
#include <sys/param.h>

#include "transport/awg/ring_state.h"

static bool is_offered(const lb_queued *item, lb_time now)
{
    return item && item->offered <= now;
}

static bool continues_batch(const lb_ring *ring, lb_time ready)
{
    return ring->token.batch > 0 && ring->token.batch < ring->setup.model.frames_per_token &&
           ready <= ring->line_free;
}

/* After a batch, the token comes back behind it. */
static lb_time next_visit(const lb_ring *ring)
{
    return ring->token.batch ? ring->token.returns + lb_awg_line_time(&ring->setup.model, 0)
                             : ring->token.due;
}

static lb_time idle_lap(const lb_ring *ring)
{
    return MAX(lb_awg_lap(&ring->setup.model, ring->tuning.count, 0), 1);
}

static lb_time visit_from(const lb_ring *ring, lb_time ready)
{
    lb_time visit = next_visit(ring);
    return visit < ready ? visit + roundup(ready - visit, idle_lap(ring)) : visit;
}

static void send_next(lb_ring *ring)
{
    const lb_awg *model = &ring->setup.model;
    lb_cell *cell = ring->unsent->cell;
    if (!continues_batch(ring, cell->due)) {
        cell->due = visit_from(ring, cell->due);
        ring->token.batch = 0;
    }
    lb_order_originate(ring, cell);
    lb_time line = lb_awg_line_time(model, cell->size);
    lb_time alone = ring->line_free - line + lb_awg_lap(model, ring->tuning.count, cell->size);
    ring->token.returns = MAX(ring->token.returns + line, alone);
    ring->token.batch++;
    ring->token.turn += ring->token.owed > 0;
    ring->unsent = STAILQ_NEXT(ring->unsent, next);
}

static void pass(lb_ring *ring, lb_time now)
{
    ring->token.held = false;
    ring->token.wanted = is_offered(ring->unsent, now);
    uint32_t hops = ring->token.wanted ? ring->tuning.count : ring->token.owed;
    ring->token.passed = lb_ring_send_timed(
        ring, (lb_cell){.type = LB_CELL_TOKEN,
                        .owed = (uint8_t)(hops - 1),
                        .sequence = ring->top,
                        .serial = ring->token.serial + 1,
                        .due = ring->token.batch ? ring->line_free : ring->token.due});
}

/* A visit in the future is not booked, for another board may yet have something for an earlier one.
 */
static bool may_send(const lb_ring *ring, lb_time now)
{
    return is_offered(ring->unsent, now) && lb_order_has_room(ring) &&
           ring->token.turn < ring->setup.model.frames_per_token &&
           (continues_batch(ring, ring->unsent->cell->due) ||
            visit_from(ring, ring->unsent->cell->due) <= now + LB_RING_LEAD);
}

static lb_time use(lb_ring *ring, lb_time now)
{
    while (may_send(ring, now))
        send_next(ring);
    if (!lb_order_has_room(ring))
        return LB_NEVER;
    lb_time visit = ring->unsent ? visit_from(ring, ring->unsent->cell->due) : LB_NEVER;
    if (!ring->token.owed)
        return ring->unsent ? MAX(ring->unsent->offered, visit - LB_RING_LEAD) : LB_NEVER;
    if (is_offered(ring->unsent, now) && visit > MAX(next_visit(ring), now + LB_RING_LEAD)) {
        ring->token.due = visit - idle_lap(ring);
        ring->token.batch = 0;
    }
    lb_time here = next_visit(ring) - LB_RING_LEAD;
    if (!ring->token.batch && here > now)
        return here; /* something may become ready before its time */
    pass(ring, now);
    return LB_NEVER;
}

lb_time lb_token_advance(lb_ring *ring, lb_time now)
{
    lb_time deadline = ring->token.held ? use(ring, now) : LB_NEVER;
    if (ring->token.held || ring->token.wanted || !ring->unsent)
        return deadline;
    if (!is_offered(ring->unsent, now))
        return ring->unsent->offered;
    ring->token.wanted = true;
    lb_ring_send_untimed(ring,
                         (lb_cell){.type = LB_CELL_WANT, .origin = (uint8_t)ring->setup.host});
    return LB_NEVER;
}

void lb_token_receive(lb_ring *ring, const lb_cell *cell, lb_time now)
{
    if (cell->serial <= ring->token.serial || ring->token.held)
        return;
    if (ring->token.wanted)
        lb_ring_progressed(ring);
    ring->token = (__typeof__(ring->token)){.held = true,
                                            .serial = cell->serial,
                                            .owed = MIN(cell->owed, ring->tuning.count),
                                            .due = cell->due};
    ring->top = MAX(ring->top, cell->sequence);
    lb_order_hear_stable(ring, cell->stable, now);
}

bool lb_token_hear_want(lb_ring *ring, const lb_cell *cell)
{
    if (ring->token.held)
        ring->token.owed = MAX(ring->token.owed, ring->tuning.count - cell->hops - 1);
    return ring->token.held;
}

/* The next board knows by the serial whether it has had this one. */
void lb_token_send_again(lb_ring *ring, lb_time now)
{
    lb_cell again = ring->token.passed;
    again.due = MAX(again.due, now);
    if (again.type)
        lb_ring_send_untimed(ring, again);
}
