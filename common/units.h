/* Quantities as people type and read them. Parsing is exact and does not depend on the locale.
 * A failure sets error->bad_input, and its text quotes the input: the caller adds the place. */
#pragma once

#include <stdint.h>

#include "common/clock.h"
#include "common/error.h"

#define LB_MIN_RATE UINT64_C(1000)
#define LB_MAX_RATE UINT64_C(1000000000000)

/* Bits per second, from LB_MIN_RATE to LB_MAX_RATE, or 0 for "unlimited":
 * 100Mbit, 100 Mbps, 1 Gb/s, 2.5G, 12.5MB/s. */
bool lb_parse_rate(const char *text, uint64_t *rate, lb_error *error);

/* Bytes, up to INT64_MAX: 0, 512B, 8KiB, 1.5 MB. */
bool lb_parse_size(const char *text, uint64_t *bytes, lb_error *error);

/* 0, 500ns, 500 us, 5ms, 1.5s, 2min, 1h. */
bool lb_parse_duration(const char *text, lb_time *duration, lb_error *error);

/* 0, 50cm, 10m, 2.5 km. Gives millimetres. */
bool lb_parse_length(const char *text, uint64_t *length, lb_error *error);

/* 0, 0.1%, 100 %. Gives a fraction from 0 to 1. */
bool lb_parse_percentage(const char *text, double *fraction, lb_error *error);

/* A whole decimal number within the bounds, which are inclusive. */
bool lb_parse_count(const char *text, uint32_t min, uint32_t max, uint32_t *count, lb_error *error);

/* Returned by value, so that `printf("%s", lb_format_rate(rate).text)` needs no buffer. */
typedef struct {
    char text[40];
} lb_quantity;

lb_quantity lb_format_rate(uint64_t rate);        /* exact: "2.152 Gbit/s", "unlimited" */
lb_quantity lb_format_duration(lb_time duration); /* exact, for 0 or more: "5 ms" */
lb_quantity lb_format_bytes(uint64_t bytes);      /* to a tenth: "512 B", "8 KiB", "1.5 MiB" */
