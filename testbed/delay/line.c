#include "testbed/delay/line.h"

#include <stdlib.h>
#include <string.h>

#include "common/memory.h"

void lb_line_init(lb_line *line, uint32_t seed)
{
    /* Spread out, for neighbouring seeds would start with nearly the same numbers. */
    uint64_t mixed = (seed + UINT64_C(1)) * UINT64_C(0x9e3779b97f4a7c15);
    *line = (lb_line){.capacity = LB_LINE_CAPACITY,
                      .random = {(unsigned short)(mixed >> 16), (unsigned short)(mixed >> 32),
                                 (unsigned short)(mixed >> 48)}};
    STAILQ_INIT(&line->packets);
}

lb_line_fate lb_line_put(lb_line *line, const lb_wire *wire, const void *bytes, size_t size,
                         lb_time now)
{
    if (erand48(line->random) < wire->loss)
        return LB_LINE_LOST;
    if (line->held + size > line->capacity)
        return LB_LINE_OVERRUN;
    lb_packet *packet = lb_malloc(sizeof *packet + size);
    packet->due =
        now + wire->delay + (lb_time)((2 * erand48(line->random) - 1) * (double)wire->jitter);
    packet->size = size;
    memcpy(packet->bytes, bytes, size);
    line->held += size;
    STAILQ_INSERT_TAIL(&line->packets, packet, next);
    return LB_LINE_HELD;
}

lb_time lb_line_deadline(const lb_line *line)
{
    return STAILQ_EMPTY(&line->packets) ? LB_NEVER : STAILQ_FIRST(&line->packets)->due;
}

lb_packet *lb_line_take(lb_line *line, lb_time now)
{
    lb_packet *first = STAILQ_FIRST(&line->packets);
    if (!first || first->due > now)
        return NULL;
    STAILQ_REMOVE_HEAD(&line->packets, next);
    line->held -= first->size;
    return first;
}
