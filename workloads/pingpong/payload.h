/* The contents of ping-pong messages. Knows no MPI. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define LB_PAYLOAD_NAMES "zeros|digits|keys|floats|random"

typedef enum {
    LB_PAYLOAD_ZEROS,
    LB_PAYLOAD_DIGITS, /* random decimal digits in ASCII */
    LB_PAYLOAD_KEYS,   /* 32-bit integers, random within one aligned bucket of 1,024 */
    LB_PAYLOAD_FLOATS, /* float64 samples of a smooth wave */
    LB_PAYLOAD_RANDOM,
} lb_payload;

const char *lb_payload_name(lb_payload kind);

/* The same key gives the same bytes on any machine of one byte order. The buffer need not be
 * aligned, and a last word that does not fit is cut. */
void lb_payload_fill(lb_payload kind, uint64_t key, void *buffer, size_t bytes);
