/* A delay line: holds each packet for the wire's delay, or loses it. Packets never overtake each
 * other. It does no I/O and is handed the time. */
#pragma once

#include <stddef.h>
#include <sys/queue.h>

#include "topologies/wire.h"

#define LB_LINE_CAPACITY (256 * 1024 * 1024)

typedef struct lb_packet {
    STAILQ_ENTRY(lb_packet) next;
    lb_time due;
    size_t size;
    uint8_t bytes[];
} lb_packet;

typedef struct {
    STAILQ_HEAD(, lb_packet) packets;
    size_t held; /* bytes */
    size_t capacity;
    unsigned short random[3];
} lb_line;

typedef enum {
    LB_LINE_HELD,
    LB_LINE_LOST,    /* as the wire asks */
    LB_LINE_OVERRUN, /* for lack of room, which the wire does not ask */
} lb_line_fate;

void lb_line_init(lb_line *line, uint32_t seed);
lb_line_fate lb_line_put(lb_line *line, const lb_wire *wire, const void *bytes, size_t size,
                         lb_time now);

/* When the first packet is due, or LB_NEVER. */
lb_time lb_line_deadline(const lb_line *line);

/* The first packet if it is due, for the caller to free; or NULL. */
lb_packet *lb_line_take(lb_line *line, lb_time now);
