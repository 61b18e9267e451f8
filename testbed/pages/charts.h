/* Charts, each a whole SVG element that needs nothing from the page around it. */
#pragma once

#include <stdio.h>

typedef struct {
    char text[8];
} lb_colour;

/* From white at 0 to dark blue at 1. */
lb_colour lb_chart_shade(double share);

/* Opens the element. */
void lb_chart_begin(FILE *out, double width, double height);

typedef struct {
    char label[80], note[80];
    double value, low, high; /* with a whisker, unless the last two are equal */
    size_t row;              /* of a span, which goes from `low` to `high` */
} lb_bar;

/* Rows of bars from 0, with an axis that reaches `min_end` at least. */
void lb_chart_bars(FILE *out, const char *unit, const lb_bar *bars, size_t count, double min_end);

/* Stretches of time, in rows that are numbered from 0 in order of their first span. */
void lb_chart_spans(FILE *out, const lb_bar *spans, size_t count, double end);

/* A column for each rank. */
void lb_chart_columns(FILE *out, const char *unit, const double *values, size_t count);

/* Bytes from each row's ranks to each column's. A cell stands for `step` ranks on either axis. */
void lb_chart_matrix(FILE *out, const double *bytes, size_t side, size_t step);
