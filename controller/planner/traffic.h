/* A program's messages, and the CSV file that holds them; docs/planning.md has the format. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "common/error.h"

#define LB_MAX_PHASES 64 /* further ones are folded onto these */
#define LB_MAX_TRAFFIC_RANKS (1U << 20)

/* Begins a line that goes on to name the ranks which a profile lacks. Such a file is refused. */
#define LB_PARTIAL_TRAFFIC "# partial profile without "

typedef struct {
    uint32_t src, dst;
    uint32_t phase; /* from 0, in the order in which the file first names them */
    uint64_t size, count;
} lb_traffic_row;

typedef struct {
    lb_traffic_row *rows;
    size_t count;
    uint32_t ranks; /* one more than the highest that is named */
} lb_traffic;

/* An error begins with the path and the line. `name` stands for the text's path. */
bool lb_traffic_load(const char *path, lb_traffic *traffic, lb_error *error);
bool lb_traffic_parse(const char *name, const char *text, size_t size, lb_traffic *traffic,
                      lb_error *error);
void lb_traffic_clear(lb_traffic *traffic);

/* Sorts the rows, adds up those that are alike, and gives them as CSV. The caller frees that. */
char *lb_traffic_csv(lb_traffic *traffic);
