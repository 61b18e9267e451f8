/* All that the BTL knows of the headers of ob1, Open MPI's matching layer, which are private. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "transport/transport.h"

typedef struct {
    size_t header_size;
    uint64_t message_size; /* of the whole MPI message that it belongs to; 0 for control */
} lb_ob1_fragment;

/* Looks into a fragment that ob1 has filled itself, header and data in one piece. */
lb_ob1_fragment lb_ob1_inspect(uint8_t tag, const uint8_t *bytes, size_t size);

/* What kind of MPI message a fragment that this process sends belongs to, by its header. */
lb_send_kind lb_ob1_kind(uint8_t tag, const uint8_t *header, size_t size);
