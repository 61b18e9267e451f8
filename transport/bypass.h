/* Lets blocks pass the packer by on a fast path, where even looking at a block costs a good part of
 * sending it. Each block that the packer leaves plain earns a stretch of wire time in which it is
 * not asked. The stretches grow while it goes on declining, up to a limit, and end when it
 * compresses. No I/O. Starts zeroed. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define LB_BYPASS_MAX_WIRE_TIME 4.0 /* nanoseconds a byte; a slower path has no bypass */
#define LB_BYPASS_MAX_STRETCH 200e3 /* nanoseconds */

typedef struct {
    double plain;   /* nanoseconds on the wire since the last compressed block */
    double left;    /* of the stretch */
    unsigned looks; /* by the packer */
} lb_bypass;

/* `wire_time` is always the path's present nanoseconds a byte. */
bool lb_bypass_admits(const lb_bypass *bypass, size_t size, double wire_time);
void lb_bypass_passed(lb_bypass *bypass, size_t size, double wire_time);

/* Tells what the packer made of a block. */
void lb_bypass_packed(lb_bypass *bypass, size_t size, double wire_time, bool compressed);
