/* A home's side of the protocol, with a full-map directory. No I/O and no allocation. */
#pragma once

#include <stddef.h>

#include "dsm/protocol.h"

/* A line where it is at home. All starts as 0. */
typedef struct {
    uint8_t *data;
    uint64_t *holders; /* a bit for each rank that may have a copy */
    uint8_t *flags;
} lb_home_line;

typedef struct {
    uint64_t line;
    uint32_t rank, exclusive;
} lb_home_request;

typedef struct {
    lb_dsm_outlet outlet;
    size_t line_size;
    lb_home_request *waiting; /* in order, with room for all that the ranks can have open */
    size_t waiting_count;
} lb_home;

void lb_home_receive(lb_home *home, lb_home_line line, lb_dsm_message message);
