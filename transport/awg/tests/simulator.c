#include "transport/awg/tests/simulator.h"

#include <stdlib.h>
#include <sys/param.h>
#include <sys/queue.h>

#include "common/memory.h"

typedef struct packet {
    STAILQ_ENTRY(packet) next;
    lb_time arrives;
    size_t size;
    uint8_t bytes[];
} packet;

struct sim sim;
static lb_awg model_in_use;
static uint64_t epoch;
static STAILQ_HEAD(, packet) inboxes[SIM_HOSTS];

lb_awg sim_model(void)
{
    return (lb_awg){.rate = 2152000000,
                    .write = 512000000,
                    .read = 640000000,
                    .hop_delay = 500,
                    .access = 1000,
                    .fibre = 10000,
                    .frame = 1024,
                    .memory = SIM_MEMORY,
                    .frames_per_token = 256};
}

static void on_send(void *context, const lb_cell *cell)
{
    const sim_board *from = context;
    bool chosen = cell->type == sim.lose_next;
    sim.lose_next = chosen ? 0 : sim.lose_next;
    sim.cells++;
    if (chosen || from->next < 0 || (double)(unit_random(&sim.random) % 10000) < sim.loss * 10000) {
        sim.lost++;
        return;
    }
    packet *sent = lb_malloc(sizeof *sent + LB_CELL_HEADER + cell->size);
    sent->size = lb_cell_write(cell, sent->bytes);
    sent->arrives = sim.now + (lb_time)(unit_random(&sim.random) % (uint64_t)(sim.slowest_hop + 1));
    STAILQ_INSERT_TAIL(&inboxes[from->next], sent, next);
}

static void on_signal(void *context, const lb_awg_signal *signal, lb_time when)
{
    sim_board *board = context;
    assert_true(when <= sim.now);
    board->signalled_at = sim.now;
    board->signals++;
    if (sim.on_signal)
        sim.on_signal((uint32_t)(board - sim.boards), signal);
}

static void on_granted(void *context, const lb_cell *cell, const lb_grant *grant)
{
    if (context == &sim.boards[cell->origin])
        sim.boards[cell->origin].grant = *grant;
}

static void on_confirmed(void *context, uint32_t port, lb_time when)
{
    sim_board *board = context;
    assert_int_equal(port, 1);
    board->unconfirmed--;
    board->confirmed_at = when;
}

static void on_changed(void *context, const lb_ring_view *view)
{
    ((sim_board *)context)->view = *view;
}

static void remove_board(sim_board *board)
{
    if (!board->ring)
        return;
    lb_ring_free(board->ring);
    lb_replica_free(board->replica);
    free(board->image);
}

void sim_replace(uint32_t host)
{
    sim_board *board = &sim.boards[host];
    remove_board(board);
    *board = (sim_board){.next = -1, .image = lb_calloc(lb_replica_image_size(SIM_MEMORY), 1)};
    board->replica = lb_replica_new(board->image, SIM_MEMORY);
    board->ring = lb_ring_new(&(lb_ring_setup){
        model_in_use, host, board->replica, 1,
        (lb_ring_io){board, on_send, on_signal, on_granted, on_confirmed, on_changed}});
}

void sim_start(const lb_awg *model, uint64_t seed)
{
    sim = (struct sim){.now = LB_SECOND, .random = seed};
    model_in_use = *model;
    for (uint32_t host = 0; host < SIM_HOSTS; host++) {
        STAILQ_INIT(&inboxes[host]);
        sim_replace(host);
    }
}

static void drop_first(uint32_t host)
{
    packet *first = STAILQ_FIRST(&inboxes[host]);
    STAILQ_REMOVE_HEAD(&inboxes[host], next);
    free(first);
}

int sim_end(void **state)
{
    (void)state;
    for (uint32_t host = 0; host < SIM_HOSTS; host++) {
        remove_board(&sim.boards[host]);
        while (!STAILQ_EMPTY(&inboxes[host]))
            drop_first(host);
    }
    sim = (struct sim){0};
    return 0;
}

static lb_time next_arrival(uint32_t host)
{
    return STAILQ_EMPTY(&inboxes[host]) ? LB_NEVER : STAILQ_FIRST(&inboxes[host])->arrives;
}

/* Returns the time of the next turn. */
static lb_time take_turn(void)
{
    lb_time next = LB_NEVER;
    for (uint32_t host = 0; host < SIM_HOSTS; host++) {
        for (lb_cell cell; next_arrival(host) <= sim.now; drop_first(host)) {
            const packet *first = STAILQ_FIRST(&inboxes[host]);
            assert_true(lb_cell_read(first->bytes, first->size, &cell));
            lb_ring_receive(sim.boards[host].ring, &cell, sim.now);
        }
        lb_time deadline = lb_ring_advance(sim.boards[host].ring, sim.now);
        next = MIN(next, deadline);
    }
    for (uint32_t host = 0; host < SIM_HOSTS; host++)
        next = MIN(next, next_arrival(host));
    return MAX(next, sim.now);
}

static bool run_until(lb_time end)
{
    for (size_t turns = 0; turns < 10000000; turns++) {
        lb_time next = take_turn();
        if (next > end)
            return next == LB_NEVER;
        sim.now = next;
    }
    return false;
}

void sim_run_for(lb_time duration)
{
    lb_time end = sim.now + duration;
    run_until(end);
    sim.now = end;
    take_turn();
}

void sim_settle(void)
{
    assert_true(run_until(sim.now + 60 * LB_SECOND));
    for (uint32_t host = 0; host < SIM_HOSTS; host++)
        for (lb_time due = 0; (due = lb_ring_next_due(sim.boards[host].ring)) != LB_NEVER;)
            sim_run_for(MAX(due - sim.now, 0));
}

void sim_tune(const char *rings)
{
    epoch++;
    for (uint32_t host = 0; host < SIM_HOSTS; host++) {
        lb_tuning tuning = {.epoch = epoch};
        const char *own = strchr(rings, (int)('0' + host));
        const char *first = own;
        while (first && first > rings && first[-1] != ' ')
            first--;
        for (const char *at = first; at && *at && *at != ' '; at++)
            tuning.hosts[tuning.count++] = (uint8_t)(*at - '0');
        sim.boards[host].next =
            tuning.count ? tuning.hosts[(uint32_t)(own - first + 1) % tuning.count] : -1;
        lb_ring_tune(sim.boards[host].ring, &tuning);
        sim_run_for(sim.slowest_hop); /* so some still send the old way */
    }
}

void sim_write(uint32_t host, uint32_t offset, const void *bytes, size_t size,
               const lb_awg_signal *signal)
{
    sim.boards[host].unconfirmed += lb_ring_submit_write(
        sim.boards[host].ring, &(lb_ring_write){1, sim.now, offset, bytes, size, signal});
}

lb_grant sim_claim(uint32_t host, lb_cell_type type, lb_claim claim)
{
    sim.boards[host].unconfirmed +=
        lb_ring_submit_claim(sim.boards[host].ring, type, 1, &claim, sim.now);
    sim_settle();
    return sim.boards[host].grant;
}

bool sim_are_equal(uint32_t a, uint32_t b)
{
    return memcmp(sim.boards[a].image, sim.boards[b].image, lb_replica_image_size(SIM_MEMORY)) == 0;
}
