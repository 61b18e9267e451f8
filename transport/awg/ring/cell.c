#include "transport/awg/ring/cell.h"

#include "common/memory.h"
#include "transport/wire/bytes.h"

#define MAX_VALUE (UINT64_C(1) << 61) /* of times and numbers, so that no sum overflows */

size_t lb_cell_write(const lb_cell *cell, uint8_t *bytes)
{
    const uint8_t small[8] = {cell->type, cell->origin,   cell->target,
                              cell->hops, cell->min_hops, cell->marked};
    const uint64_t large[] = {cell->epoch, cell->sequence, cell->stable, cell->serial,
                              (uint64_t)cell->due};
    memcpy(bytes, small, sizeof small);
    lb_put32(bytes + 8, cell->size);
    lb_put32(bytes + 12, cell->address);
    for (size_t i = 0; i < LB_COUNT(large); i++)
        lb_put64(bytes + 16 + 8 * i, large[i]);
    if (cell->size)
        memcpy(bytes + LB_CELL_HEADER, cell->payload, cell->size);
    return LB_CELL_HEADER + (size_t)cell->size;
}

bool lb_cell_read(const uint8_t *bytes, size_t size, lb_cell *cell)
{
    if (size < LB_CELL_HEADER || size > LB_MAX_CELL || lb_get32(bytes + 8) != size - LB_CELL_HEADER)
        return false;
    for (size_t at = 16; at < LB_CELL_HEADER; at += 8)
        if (lb_get64(bytes + at) >= MAX_VALUE)
            return false;
    *cell = (lb_cell){.type = bytes[0],
                      .origin = bytes[1],
                      .target = bytes[2],
                      .hops = bytes[3],
                      .min_hops = bytes[4],
                      .marked = bytes[5],
                      .size = (uint16_t)(size - LB_CELL_HEADER),
                      .address = lb_get32(bytes + 12),
                      .epoch = lb_get64(bytes + 16),
                      .sequence = lb_get64(bytes + 24),
                      .stable = lb_get64(bytes + 32),
                      .serial = lb_get64(bytes + 40),
                      .due = (lb_time)lb_get64(bytes + 48),
                      .payload = bytes + LB_CELL_HEADER};
    return cell->type >= LB_CELL_WRITE && cell->type <= LB_CELL_COMMIT &&
           cell->origin < LB_AWG_MAX_HOSTS && cell->target < LB_AWG_MAX_HOSTS;
}

lb_cell *lb_cell_copy(const lb_cell *cell)
{
    lb_cell *copy = lb_malloc(sizeof *copy + cell->size);
    *copy = *cell;
    copy->payload = (const uint8_t *)(copy + 1);
    if (cell->size)
        memcpy(copy + 1, cell->payload, cell->size);
    return copy;
}
