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

/* Whether the fragment carries more of a message after its rendezvous. */
bool lb_ob1_continues(uint8_t tag);

/* Whether it is a receiver's answer to a rendezvous, which ob1 takes in any order. */
bool lb_ob1_is_consent(uint8_t tag);

/* What kind of MPI message a fragment that this process sends belongs to, by its header. */
lb_send_kind lb_ob1_kind(uint8_t tag, const uint8_t *header, size_t size);

/* The fragments that follow a rendezvous name their receive request, and so their place in the
 * program's buffer. Returns that if the buffer is contiguous and has room, or else NULL. */
lb_place_body lb_ob1_place;

/* Changes the header of such a fragment, so that ob1 counts its data but does not copy it. */
void lb_ob1_mark_placed(uint8_t *header);
