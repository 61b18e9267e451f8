/* The marks that a figure is made of, as SVG elements. Coordinates are pixels from the top left. */
#pragma once

#include <stdio.h>

#include "common/text.h"

#define LB_FONT_SIZE 12
#define LB_LINE_HEIGHT 16

typedef struct {
    FILE *out;
    double width, height; /* of what has been drawn; whoever draws keeps them up to date */
} lb_canvas;

typedef struct {
    double x, y;
} lb_point;

typedef enum {
    LB_ANCHOR_START,
    LB_ANCHOR_MIDDLE,
    LB_ANCHOR_END,
} lb_anchor;

typedef enum {
    LB_STROKE_AXIS,
    LB_STROKE_GRID,
    LB_STROKE_REFERENCE,
} lb_stroke;

/* An estimate that errs on the wide side, for the font is the viewer's. */
double lb_label_width(const char *text);

/* Fit to be shown. A long one loses its middle, since names often differ only at their ends. */
lb_text lb_label_of(const char *text);

/* The point is at half the text's height. The text is turned anticlockwise around it. */
void lb_canvas_text(lb_canvas *canvas, lb_point at, lb_anchor anchor, int degrees,
                    const char *text);

/* Small print across the canvas, under all that is there. */
void lb_canvas_paragraph(lb_canvas *canvas, const char *text);

void lb_canvas_line(lb_canvas *canvas, lb_point from, lb_point to, lb_stroke stroke);

/* Half of an error bar. It ends in a cap, or in an arrow if it goes on beyond the plot. */
void lb_canvas_whisker(lb_canvas *canvas, lb_point from, lb_point to, bool goes_on);

/* Each series has its own colour, and also its own dashes, marker and hatching. */
void lb_canvas_segment(lb_canvas *canvas, lb_point from, lb_point to, size_t series);
void lb_canvas_marker(lb_canvas *canvas, lb_point at, size_t series);
void lb_canvas_bar(lb_canvas *canvas, lb_point corner, lb_point opposite, size_t series);
void lb_canvas_cross(lb_canvas *canvas, lb_point at, size_t series);

/* Call once before drawing the bars of so many series. */
void lb_canvas_define_hatching(lb_canvas *canvas, size_t series_count);

/* What is drawn between these two shows the title when it is pointed at. */
void lb_canvas_group_begin(lb_canvas *canvas, const char *class, const char *title);
void lb_canvas_group_end(lb_canvas *canvas);
