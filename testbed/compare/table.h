/* Summarised results (summary.h) as text. */
#pragma once

#include <jansson.h>
#include <stdio.h>

/* A row's numbers, with a dash for any that it lacks. */
typedef struct {
    char median[16], spread[40], speed_up[24];
} lb_row_cells;

lb_row_cells lb_table_cells(const json_t *row);

/* The lines that go with the table: that it is unfinished, why a row has no speed-up, and every
 * reason of every run that was left out. */
json_t *lb_table_notes(const json_t *results);

void lb_table_print(const json_t *results, FILE *out);
void lb_table_csv(const json_t *results, FILE *out);
