/* Cells, each behind a byte of length, to the second board of a ring of three. Numbers are cut to
 * a byte or two first, or the fuzzer would seldom meet the ring's own. */
#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "common/memory.h"
#include "common/tests/fuzz.h"
#include "transport/awg/ring/ring.h"
#include "transport/wire/bytes.h"

#define MEMORY 4096

static void on_send(void *context, const lb_cell *cell)
{
    uint8_t bytes[LB_MAX_CELL];
    (void)context;
    assert(cell->hops < 3);
    lb_cell_write(cell, bytes);
}

static void on_signal(void *context, const lb_awg_signal *signal, lb_time when)
{
    (void)context, (void)when;
    assert(signal->host < LB_AWG_MAX_HOSTS);
}

static void on_granted(void *context, const lb_cell *cell, const lb_grant *grant)
{
    (void)context, (void)grant;
    assert(cell->size == sizeof(lb_claim));
}

static void on_confirmed(void *context, uint32_t port, lb_time when)
{
    (void)context, (void)when;
    assert(port == 1);
}

static void on_changed(void *context, const lb_ring_view *view)
{
    (void)context;
    assert(view->present < 8);
}

static void feed(lb_ring *ring, const uint8_t *data, size_t size, lb_time now)
{
    lb_cell cell;
    (void)lb_cell_read(data, size, &cell);
    uint8_t bytes[LB_CELL_HEADER + 256] = {0};
    memcpy(bytes, data, size);
    size = size < LB_CELL_HEADER ? LB_CELL_HEADER : size;
    lb_put32(bytes + 8, (uint32_t)(size - LB_CELL_HEADER));
    lb_put64(bytes + 16, 1);
    for (size_t at = 24; at < LB_CELL_HEADER; at += 8)
        lb_put64(bytes + at, lb_get32(bytes + at) & 0x807);
    if (lb_cell_read(bytes, size, &cell))
        lb_ring_receive(ring, &cell, now);
    lb_ring_advance(ring, now);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static uint8_t *image;
    static lb_replica *replica;
    if (!replica)
        replica = lb_replica_new(image = lb_calloc(lb_replica_image_size(MEMORY), 1), MEMORY);
    lb_replica_wipe(replica);
    lb_ring *ring = lb_ring_new(
        &(lb_ring_setup){{.rate = 1000000000, .frame = 64, .memory = MEMORY, .frames_per_token = 2},
                         1,
                         replica,
                         1000,
                         {NULL, on_send, on_signal, on_granted, on_confirmed, on_changed}});
    lb_ring_tune(ring, &(lb_tuning){1, 3, {0, 1, 2}});
    lb_time now = 0;
    for (size_t at = 0; at < size && data[at] < size - at; at += 1U + data[at]) {
        feed(ring, data + at + 1, data[at], now += 5000);
        lb_ring_submit_write(ring, &(lb_ring_write){1, now, 0, data + at, data[at], NULL});
    }
    lb_ring_free(ring);
    return 0;
}
