/* Summarised results (testbed/compare/summary.h) as a table for the terminal. */
#pragma once

#include <stdio.h>

#include "testbed/compare/results.h"

/* A speed-up with two decimals, or with two significant digits if that is more. */
lb_text lb_ratio_text(double ratio);

/* A row's numbers, with a dash for any that it lacks. */
typedef struct {
    char median[16], spread[40], speed_up[24];
    char interval[48]; /* of the speed-up, in parentheses; or empty */
} lb_row_cells;

lb_row_cells lb_table_cells(const lb_summary_row *row);

/* The lines that go with the table: that it is unfinished, why a row has no speed-up, and every
 * reason of every run that was left out. */
lb_strv lb_table_notes(const lb_results *results);

void lb_table_print(const lb_results *results, FILE *out);
