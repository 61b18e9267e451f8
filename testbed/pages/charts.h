/* What pictures in SVG share. */
#pragma once

#include <stdio.h>

typedef struct {
    char text[8];
} lb_colour;

/* From white at 0 to dark blue at 1. */
lb_colour lb_chart_shade(double share);

/* Opens the element. */
void lb_chart_begin(FILE *out, double width, double height);
