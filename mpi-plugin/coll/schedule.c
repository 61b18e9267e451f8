#include "mpi-plugin/coll/schedule.h"

#include <assert.h>
#include <sys/param.h>

/* A node of the hypercube is one rank, or a folded pair. The pairs come first. */

static uint32_t pairs_of(const lb_schedule *schedule)
{
    return schedule->folded ? schedule->call.ranks - (1U << schedule->dimensions) : 0;
}

static uint32_t node_of(const lb_schedule *schedule, uint32_t rank)
{
    return rank < 2 * pairs_of(schedule) ? rank / 2 : rank - pairs_of(schedule);
}

static uint32_t first_rank(const lb_schedule *schedule, uint32_t node)
{
    return node + MIN(node, pairs_of(schedule));
}

static uint32_t ranks_in(const lb_schedule *schedule, uint32_t node)
{
    return node < pairs_of(schedule) ? 2 : 1;
}

/* The rank that stands for the node. */
static uint32_t leader_of(const lb_schedule *schedule, uint32_t node)
{
    const lb_collective *call = &schedule->call;
    return call->kind == LB_BROADCAST && node_of(schedule, call->root) == node
               ? call->root
               : first_rank(schedule, node);
}

typedef enum {
    FOLD,
    OUTWARD, /* along the dimensions in turn */
    RETURN,  /* along those that were halved, backwards */
    UNFOLD,
} phase_kind;

typedef struct {
    phase_kind phase;
    uint32_t level; /* how many dimensions come before this one on the way out */
    uint32_t round; /* of the meetings along it */
} stage;

static uint32_t rounds_of(const lb_schedule *schedule, uint32_t level)
{
    uint32_t radix = schedule->radices[level];
    return radix % 2 ? radix : radix - 1;
}

static bool begins_with_fold(const lb_schedule *schedule)
{
    return schedule->folded && schedule->call.kind != LB_BROADCAST;
}

size_t lb_schedule_steps(const lb_schedule *schedule)
{
    size_t steps = schedule->halvings + begins_with_fold(schedule) + schedule->folded;
    for (uint32_t level = 0; level < schedule->dimensions; level++)
        steps += rounds_of(schedule, level);
    return steps;
}

static stage stage_of(const lb_schedule *schedule, size_t step)
{
    if (schedule->call.backwards && !schedule->folded)
        step = lb_schedule_steps(schedule) - 1 - step;
    if (begins_with_fold(schedule) && step-- == 0)
        return (stage){.phase = FOLD};
    for (uint32_t level = 0; level < schedule->dimensions; level++) {
        if (step < rounds_of(schedule, level))
            return (stage){OUTWARD, level, (uint32_t)step};
        step -= rounds_of(schedule, level);
    }
    if (step < schedule->halvings)
        return (stage){.phase = RETURN, .level = schedule->halvings - 1 - (uint32_t)step};
    return (stage){.phase = UNFOLD};
}

uint32_t lb_schedule_pairing(const lb_schedule *schedule, size_t step)
{
    stage at = stage_of(schedule, step);
    return at.phase == FOLD || at.phase == UNFOLD ? 0 : 1 + at.level + at.round * LB_MAX_DIMENSIONS;
}

bool lb_schedule_reduces(const lb_schedule *schedule, size_t step)
{
    return schedule->call.kind == LB_ALLREDUCE && stage_of(schedule, step).phase <= OUTWARD;
}

/* The distance between neighbours along a dimension. A reduction has to begin with the nearest, to
 * keep the order of its operands. A broadcast ends with them, since that is when most ranks send,
 * and they are the likeliest to share a host or a leaf. */
static uint32_t stride_of(const lb_schedule *schedule, uint32_t level)
{
    if (schedule->call.kind == LB_BROADCAST)
        return 1U << (schedule->dimensions - 1 - level);
    uint32_t stride = 1;
    while (level > 0)
        stride *= schedule->radices[--level];
    return stride;
}

static uint32_t digit_of(const lb_schedule *schedule, uint32_t level, uint32_t node)
{
    return node / stride_of(schedule, level) % schedule->radices[level];
}

/* A round-robin tournament. Among an odd number of players, one sits out and gets itself. */
static uint32_t opponent_of(uint32_t player, uint32_t players, uint32_t round)
{
    if (powerof2(players))
        return player ^ (round + 1);
    uint32_t circle = players % 2 ? players : players - 1;
    if (player == circle)
        return (round % 2 ? round + circle : round) / 2;
    uint32_t other = (round + circle - player) % circle;
    return other == player && circle < players ? circle : other;
}

static uint32_t neighbour_of(const lb_schedule *schedule, stage at, uint32_t node)
{
    uint32_t own = digit_of(schedule, at.level, node);
    uint32_t other = opponent_of(own, schedule->radices[at.level], at.round);
    return node + (other - own) * stride_of(schedule, at.level);
}

/* Whether a broadcast has reached the node before it goes out along this dimension. */
static bool is_reached(const lb_schedule *schedule, uint32_t level, uint32_t node)
{
    return (node ^ node_of(schedule, schedule->call.root)) % (2 * stride_of(schedule, level)) == 0;
}

uint32_t lb_schedule_partner(const lb_schedule *schedule, size_t step, uint32_t rank)
{
    stage at = stage_of(schedule, step);
    uint32_t node = node_of(schedule, rank);
    if (at.phase == FOLD || at.phase == UNFOLD)
        return ranks_in(schedule, node) == 2 ? rank ^ 1 : LB_NO_PARTNER;
    uint32_t other = neighbour_of(schedule, at, node);
    if (rank != leader_of(schedule, node) || other == node ||
        (schedule->call.kind == LB_BROADCAST && at.phase == OUTWARD &&
         !is_reached(schedule, at.level, node) && !is_reached(schedule, at.level, other)))
        return LB_NO_PARTNER;
    return leader_of(schedule, other);
}

/* What is left to a node once the data has been halved in so many dimensions. */
static lb_unit_span part_of(const lb_schedule *schedule, uint32_t node, uint32_t levels)
{
    lb_unit_span part = {0, schedule->call.units};
    for (uint32_t level = 0; level < MIN(levels, schedule->halvings); level++) {
        uint64_t half = part.count / 2;
        part = digit_of(schedule, level, node)
                   ? (lb_unit_span){part.first + half, part.count - half}
                   : (lb_unit_span){part.first, half};
    }
    return part;
}

/* Except in an all-to-all, a message is one span, which has the same place at both ranks. */
static lb_unit_span span_sent(const lb_schedule *schedule, stage at, uint32_t rank)
{
    const lb_collective *call = &schedule->call;
    uint32_t node = node_of(schedule, rank);
    if (at.phase == FOLD || at.phase == UNFOLD) {
        if ((rank == leader_of(schedule, node)) == (at.phase == FOLD))
            return (lb_unit_span){0};
        return call->kind == LB_ALLGATHER && at.phase == FOLD ? (lb_unit_span){rank, 1}
                                                              : (lb_unit_span){0, call->units};
    }
    if (call->kind == LB_ALLGATHER) {
        uint32_t nodes = stride_of(schedule, at.level);
        uint32_t first = first_rank(schedule, node - node % nodes);
        return (lb_unit_span){first, first_rank(schedule, node - node % nodes + nodes) - first};
    }
    uint32_t other = neighbour_of(schedule, at, node);
    if (call->kind == LB_BROADCAST && is_reached(schedule, at.level, other))
        return (lb_unit_span){0};
    return part_of(schedule, at.phase == OUTWARD ? other : node, at.level + 1);
}

/* An all-to-all's buffer has a slot for each node, which begins with the blocks for that node and
 * ends with those from it. A step swaps the slots that have the partner's digit. In between, a
 * slot's number has the source's digits in the dimensions that are done, and the destination's in
 * the others. Where ranks are folded, a slot has room for two sources and two destinations. */

static uint64_t place_of(uint32_t slot, uint32_t source, uint32_t destination)
{
    return 4 * (uint64_t)slot + 2 * (uint64_t)source + destination;
}

static size_t add_span(lb_unit_span *spans, size_t count, lb_unit_span span)
{
    if (count > 0 && spans[count - 1].first + spans[count - 1].count == span.first)
        spans[count - 1].count += span.count;
    else
        spans[count++] = span;
    return count;
}

/* The blocks from or for the second rank of a pair. */
static size_t spans_of_fold(const lb_schedule *schedule, phase_kind phase, uint32_t rank,
                            lb_unit_span *spans)
{
    for (uint32_t other = 0; other < schedule->call.ranks; other++)
        spans[other] = (lb_unit_span){phase == FOLD ? lb_schedule_input(schedule, rank | 1, other)
                                                    : lb_schedule_output(schedule, rank | 1, other),
                                      1};
    return schedule->call.ranks;
}

static size_t spans_of_slots(const lb_schedule *schedule, stage at, uint32_t node, bool sends,
                             lb_unit_span *spans)
{
    uint32_t other = neighbour_of(schedule, at, node);
    uint32_t stride = stride_of(schedule, at.level);
    uint32_t period = stride * schedule->radices[at.level];
    uint32_t done = sends ? stride : period; /* the slot's digits below this are the source's */
    size_t count = 0;
    for (uint32_t first = other % period - other % stride;
         first < schedule->call.ranks - pairs_of(schedule); first += period) {
        if (!schedule->folded)
            count = add_span(spans, count, (lb_unit_span){first, stride});
        for (uint32_t slot = first; slot < first + stride && schedule->folded; slot++) {
            uint32_t source = node - node % done + slot % done;
            uint32_t destination = slot - slot % done + node % done;
            for (uint32_t i = 0; i < ranks_in(schedule, source); i++)
                count =
                    add_span(spans, count,
                             (lb_unit_span){place_of(slot, i, 0), ranks_in(schedule, destination)});
        }
    }
    return count;
}

size_t lb_schedule_spans(const lb_schedule *schedule, size_t step, uint32_t rank, bool sends,
                         lb_unit_span *spans)
{
    stage at = stage_of(schedule, step);
    uint32_t sender = sends ? rank : lb_schedule_partner(schedule, step, rank);
    if (lb_schedule_sent(schedule, step, sender) == 0)
        return 0;
    if (schedule->call.kind != LB_ALLTOALL) {
        *spans = span_sent(schedule, at, sender);
        return 1;
    }
    return at.phase == OUTWARD ? spans_of_slots(schedule, at, node_of(schedule, rank), sends, spans)
                               : spans_of_fold(schedule, at.phase, rank, spans);
}

/* The sources are a range of nodes, and the destinations are evenly spaced. */
uint64_t lb_schedule_sent(const lb_schedule *schedule, size_t step, uint32_t rank)
{
    stage at = stage_of(schedule, step);
    if (schedule->call.kind != LB_ALLTOALL || at.phase != OUTWARD)
        return span_sent(schedule, at, rank).count;
    uint32_t node = node_of(schedule, rank);
    uint32_t stride = stride_of(schedule, at.level);
    uint32_t period = stride * schedule->radices[at.level];
    uint32_t lowest = node - node % stride;
    uint64_t sources = first_rank(schedule, lowest + stride) - first_rank(schedule, lowest);
    uint32_t offset = neighbour_of(schedule, at, node) % period;
    uint32_t pairs = (pairs_of(schedule) + period - 1 - offset) / period;
    return sources * ((schedule->call.ranks - pairs_of(schedule)) / period + pairs);
}

static bool has_slots_of_four(const lb_schedule *schedule)
{
    return schedule->call.kind == LB_ALLTOALL && schedule->folded;
}

uint64_t lb_schedule_buffer(const lb_schedule *schedule)
{
    return has_slots_of_four(schedule) ? 4U << schedule->dimensions : schedule->call.units;
}

static uint32_t position_of(const lb_schedule *schedule, uint32_t rank)
{
    return rank - first_rank(schedule, node_of(schedule, rank));
}

uint64_t lb_schedule_input(const lb_schedule *schedule, uint32_t rank, uint32_t to)
{
    if (!has_slots_of_four(schedule))
        return schedule->call.kind == LB_ALLGATHER ? rank : to;
    return place_of(node_of(schedule, to), position_of(schedule, rank), position_of(schedule, to));
}

uint64_t lb_schedule_output(const lb_schedule *schedule, uint32_t rank, uint32_t from)
{
    if (!has_slots_of_four(schedule))
        return from;
    return place_of(node_of(schedule, from), position_of(schedule, from),
                    position_of(schedule, rank));
}

static lb_schedule hypercube_for(const lb_collective *call)
{
    lb_schedule cube = {*call, .folded = !powerof2(call->ranks)};
    while (2U << cube.dimensions <= call->ranks)
        cube.radices[cube.dimensions++] = 2;
    return cube;
}

/* The prime factors in rising order, multiplied together as far as the limit allows. */
static lb_schedule grid_for(const lb_collective *call, uint32_t limit)
{
    lb_schedule grid = {.call = *call};
    uint32_t rest = call->ranks;
    for (uint32_t prime = 2; rest > 1; prime++) {
        for (; rest % prime == 0; rest /= prime) {
            if (grid.dimensions > 0 && grid.radices[grid.dimensions - 1] * prime <= limit)
                grid.radices[grid.dimensions - 1] *= prime;
            else
                grid.radices[grid.dimensions++] = prime;
        }
    }
    return grid;
}

size_t lb_schedules_for(const lb_collective *call, lb_schedule all[LB_MAX_SCHEDULES])
{
    assert(call->ranks >= 2 && call->ranks < 1U << LB_MAX_DIMENSIONS);
    assert(!call->backwards || call->kind == LB_ALLTOALL);
    size_t count = 0;
    all[count++] = hypercube_for(call);
    bool halves = call->kind == LB_BROADCAST || call->kind == LB_ALLREDUCE;
    for (; halves && count < all->dimensions; count++) {
        all[count] = *all;
        all[count].halvings = (uint32_t)count;
    }
    for (uint32_t limit = all->folded ? 2 : 4; call->kind == LB_ALLTOALL && limit < 2 * call->ranks;
         limit *= 2) {
        all[count] = grid_for(call, limit);
        count += lb_schedule_steps(&all[count]) <= LB_MAX_STEPS;
    }
    return count;
}
