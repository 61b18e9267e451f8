/* Recognises variants that are all combinations of some keys' values, as `vary` and the command
 * line make them. The first key with several values is the axis, the second makes the series, and
 * each combination of the others is a panel. No I/O. */
#pragma once

#include "testbed/compare/experiment_spec.h"

typedef struct {
    char *name;
    lb_strv values;
} lb_swept_key;

typedef struct {
    lb_swept_key *keys; /* those with several values; none if the variants are no sweep */
    size_t key_count;
    size_t points, series, panels;
} lb_sweep;

lb_sweep lb_sweep_find(const lb_experiment_spec *experiment);
void lb_sweep_clear(lb_sweep *sweep);

/* The index of the variant at that place. */
size_t lb_sweep_variant(const lb_sweep *sweep, size_t point, size_t series, size_t panel);

/* The variant that differs from this one only in being of the first series. */
size_t lb_sweep_in_first_series(const lb_sweep *sweep, size_t variant);
