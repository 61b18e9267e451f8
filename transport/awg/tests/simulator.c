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

struct lab lab;
static lb_awg model_in_use;
static uint64_t epoch;
static STAILQ_HEAD(, packet) inboxes[LAB_HOSTS];

lb_awg lab_model(void)
{
    return (lb_awg){.rate = 2152000000,
                    .write = 512000000,
                    .read = 640000000,
                    .hop_delay = 500,
                    .access = 1000,
                    .fibre = 10000,
                    .frame = 1024,
                    .memory = LAB_MEMORY,
                    .frames_per_token = 256};
}

static void on_send(void *context, const lb_cell *cell)
{
    const lab_board *from = context;
    bool chosen = cell->type == lab.lose_next;
    lab.lose_next = chosen ? 0 : lab.lose_next;
    lab.cells++;
    if (chosen || from->next < 0 || (double)(unit_random(&lab.random) % 10000) < lab.loss * 10000) {
        lab.lost++;
        return;
    }
    packet *sent = lb_malloc(sizeof *sent + LB_CELL_HEADER + cell->size);
    sent->size = lb_cell_write(cell, sent->bytes);
    sent->arrives = lab.now + (lb_time)(unit_random(&lab.random) % (uint64_t)(lab.slowest_hop + 1));
    STAILQ_INSERT_TAIL(&inboxes[from->next], sent, next);
}

static void on_signal(void *context, const lb_awg_signal *signal, lb_time when)
{
    lab_board *board = context;
    assert_true(when <= lab.now);
    board->signalled_at = lab.now;
    board->signals++;
    if (lab.on_signal)
        lab.on_signal((uint32_t)(board - lab.boards), signal);
}

static void on_granted(void *context, const lb_cell *cell, const lb_grant *grant)
{
    if (context == &lab.boards[cell->origin])
        lab.boards[cell->origin].grant = *grant;
}

static void on_confirmed(void *context, uint32_t port, lb_time when)
{
    lab_board *board = context;
    assert_int_equal(port, 1);
    board->unconfirmed--;
    board->confirmed_at = when;
}

static void on_changed(void *context, const lb_ring_view *view)
{
    ((lab_board *)context)->view = *view;
}

static void remove_board(lab_board *board)
{
    if (!board->ring)
        return;
    lb_ring_free(board->ring);
    lb_replica_free(board->replica);
    free(board->image);
}

void lab_replace(uint32_t host)
{
    lab_board *board = &lab.boards[host];
    remove_board(board);
    *board = (lab_board){.next = -1, .image = lb_calloc(lb_replica_image_size(LAB_MEMORY), 1)};
    board->replica = lb_replica_new(board->image, LAB_MEMORY);
    board->ring = lb_ring_new(&(lb_ring_setup){
        model_in_use, host, board->replica, 1,
        (lb_ring_io){board, on_send, on_signal, on_granted, on_confirmed, on_changed}});
}

void lab_start(const lb_awg *model, uint64_t seed)
{
    lab = (struct lab){.now = LB_SECOND, .random = seed};
    model_in_use = *model;
    for (uint32_t host = 0; host < LAB_HOSTS; host++) {
        STAILQ_INIT(&inboxes[host]);
        lab_replace(host);
    }
}

static void drop_first(uint32_t host)
{
    packet *first = STAILQ_FIRST(&inboxes[host]);
    STAILQ_REMOVE_HEAD(&inboxes[host], next);
    free(first);
}

int lab_end(void **state)
{
    (void)state;
    for (uint32_t host = 0; host < LAB_HOSTS; host++) {
        remove_board(&lab.boards[host]);
        while (!STAILQ_EMPTY(&inboxes[host]))
            drop_first(host);
    }
    lab = (struct lab){0};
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
    for (uint32_t host = 0; host < LAB_HOSTS; host++) {
        for (lb_cell cell; next_arrival(host) <= lab.now; drop_first(host)) {
            const packet *first = STAILQ_FIRST(&inboxes[host]);
            assert_true(lb_cell_read(first->bytes, first->size, &cell));
            lb_ring_receive(lab.boards[host].ring, &cell, lab.now);
        }
        lb_time deadline = lb_ring_advance(lab.boards[host].ring, lab.now);
        next = MIN(next, deadline);
    }
    for (uint32_t host = 0; host < LAB_HOSTS; host++)
        next = MIN(next, next_arrival(host));
    return MAX(next, lab.now);
}

static bool run_until(lb_time end)
{
    for (size_t turns = 0; turns < 10000000; turns++) {
        lb_time next = take_turn();
        if (next > end)
            return next == LB_NEVER;
        lab.now = next;
    }
    return false;
}

void lab_run_for(lb_time duration)
{
    lb_time end = lab.now + duration;
    run_until(end);
    lab.now = end;
    take_turn();
}

void lab_settle(void)
{
    assert_true(run_until(lab.now + 60 * LB_SECOND));
    for (uint32_t host = 0; host < LAB_HOSTS; host++)
        for (lb_time due = 0; (due = lb_ring_next_due(lab.boards[host].ring)) != LB_NEVER;)
            lab_run_for(MAX(due - lab.now, 0));
}

void lab_tune(const char *rings)
{
    epoch++;
    for (uint32_t host = 0; host < LAB_HOSTS; host++) {
        lb_tuning tuning = {.epoch = epoch};
        const char *own = strchr(rings, (int)('0' + host));
        const char *first = own;
        while (first && first > rings && first[-1] != ' ')
            first--;
        for (const char *at = first; at && *at && *at != ' '; at++)
            tuning.hosts[tuning.count++] = (uint8_t)(*at - '0');
        lab.boards[host].next =
            tuning.count ? tuning.hosts[(uint32_t)(own - first + 1) % tuning.count] : -1;
        lb_ring_tune(lab.boards[host].ring, &tuning);
        lab_run_for(lab.slowest_hop); /* so some still send the old way */
    }
}

void lab_write(uint32_t host, uint32_t offset, const void *bytes, size_t size,
               const lb_awg_signal *signal)
{
    lab.boards[host].unconfirmed += lb_ring_submit_write(
        lab.boards[host].ring, &(lb_ring_write){1, lab.now, offset, bytes, size, signal});
}

lb_grant lab_claim(uint32_t host, lb_cell_type type, lb_claim claim)
{
    lab.boards[host].unconfirmed +=
        lb_ring_submit_claim(lab.boards[host].ring, type, 1, &claim, lab.now);
    lab_settle();
    return lab.boards[host].grant;
}

bool lab_are_equal(uint32_t a, uint32_t b)
{
    return memcmp(lab.boards[a].image, lab.boards[b].image, lb_replica_image_size(LAB_MEMORY)) == 0;
}
