/* The axis of a swept key. Its values are numbers if all are quantities of one kind, and
 * categories otherwise. No I/O. */
#pragma once

#include "common/text.h"
#include "testbed/compare/sweep.h"

typedef enum {
    LB_AXIS_CATEGORIES,
    LB_AXIS_LINEAR,
    LB_AXIS_LOGARITHMIC, /* The values are nearer to a geometric series than to an arithmetic. */
} lb_axis_kind;

typedef struct {
    size_t point; /* the value's index in its key */
    double place; /* from 0 to 1 */
    char label[64];
} lb_key_tick;

typedef struct {
    lb_axis_kind kind;
    lb_text title;      /* with the unit */
    lb_key_tick *ticks; /* one for each value, from left to right; the caller frees them */
    size_t tick_count;
} lb_key_axis;

lb_key_axis lb_key_axis_of(const lb_swept_key *key);
