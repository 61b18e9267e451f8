#include "testbed/figure/canvas.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/memory.h"
#include "common/printable.h"
#include "testbed/pages/markup.h"

#define SMALL_PRINT 10
#define MARGIN 8
#define LABEL_END 24 /* bytes that a long label keeps of either end */

#define NTH(table, series) (table)[(series) % LB_COUNT(table)]

/* Okabe and Ito's colours. The tables' lengths differ, so that combinations repeat late. */
static const char *const colours[] = {"#0072b2", "#e69f00", "#009e73", "#d55e00",
                                      "#56b4e9", "#cc79a7", "#555555"};
static const char *const dashes[] = {"none", "6,3", "2,2", "8,2,2,2", "4,4"};
static const char *const markers[] = {
    "m-3.5,0a3.5,3.5 0 1,0 7,0a3.5,3.5 0 1,0 -7,0z",
    "m-3.2,-3.2h6.4v6.4h-6.4z",
    "m0,-4.6l4.2,7.4h-8.4z",
    "m0,-4.6l4.2,4.6l-4.2,4.6l-4.2,-4.6z",
    "m0,4.6l4.2,-7.4h-8.4z",
    "m-1.4,-4.2h2.8v2.8h2.8v2.8h-2.8v2.8h-2.8v-2.8h-2.8v-2.8h2.8z",
};
static const char *const hatchings[] = {
    "M0,0", "M-1,7l8,-8", "M0,3h6", "M-1,-1l8,8", "M3,0v6", "M-1,7l8,-8M-1,-1l8,8",
};

static bool continues_character(char byte)
{
    return (byte & 0xc0) == 0x80;
}

static double width_of(const char *text, size_t length)
{
    double ems = 0;
    for (const char *at = text; at < text + length; at++) {
        if (strchr(" .,:;'()/-fijlrtI", *at))
            ems += 0.32;
        else if (strchr("mwMW%@", *at) || (unsigned char)*at >= 0xe0)
            ems += 1;
        else if (!continues_character(*at))
            ems += (*at >= 'A' && *at <= 'Z') || strchr("=+<>#&", *at) ? 0.8 : 0.62;
    }
    return ems * LB_FONT_SIZE;
}

double lb_label_width(const char *text)
{
    return width_of(text, strlen(text));
}

lb_text lb_label_of(const char *text)
{
    lb_text whole;
    size_t length = strlen(lb_printable(text, whole.text, sizeof whole.text));
    if (length <= 2 * LABEL_END + 3)
        return whole;
    int head = LABEL_END;
    const char *tail = whole.text + length - LABEL_END;
    while (continues_character(whole.text[head]))
        head--;
    while (continues_character(*tail))
        tail++;
    return lb_sprintf("%.*s\u2026%s", head, whole.text, tail);
}

void lb_canvas_text(lb_canvas *canvas, lb_point at, lb_anchor anchor, int degrees, const char *text)
{
    static const char *const anchors[] = {"start", "middle", "end"};
    fprintf(canvas->out, "<text x=\"%.1f\" y=\"%.1f\" text-anchor=\"%s\"", at.x,
            at.y + 0.35 * LB_FONT_SIZE, anchors[anchor]);
    if (degrees)
        fprintf(canvas->out, " transform=\"rotate(%d %.1f %.1f)\"", -degrees, at.x, at.y);
    putc('>', canvas->out);
    lb_markup_text(canvas->out, text);
    fputs("</text>\n", canvas->out);
}

/* A line ends at its last space, or within a word that is too long for any line. */
static size_t line_length(const char *text, double width)
{
    size_t length = 0;
    while (text[length] && (continues_character(text[length]) || width_of(text, length) < width))
        length++;
    const char *space = text[length] ? memrchr(text, ' ', length) : NULL;
    return space ? (size_t)(space - text) + 1 : length;
}

void lb_canvas_paragraph(lb_canvas *canvas, const char *text)
{
    double width = (canvas->width - 2 * MARGIN) * LB_FONT_SIZE / SMALL_PRINT;
    fprintf(canvas->out, "<g class=\"caption\" font-size=\"%d\">\n", SMALL_PRINT);
    while (*text) {
        size_t length = line_length(text, width);
        char *line = lb_format("%.*s", (int)length, text);
        lb_canvas_text(canvas, (lb_point){MARGIN, canvas->height + 8}, LB_ANCHOR_START, 0, line);
        free(line);
        canvas->height += SMALL_PRINT + 3;
        text += length;
    }
    lb_canvas_group_end(canvas);
}

static void begin_line(lb_canvas *canvas, lb_point from, lb_point to)
{
    fprintf(canvas->out, "<line x1=\"%.1f\" y1=\"%.1f\" x2=\"%.1f\" y2=\"%.1f\" ", from.x, from.y,
            to.x, to.y);
}

void lb_canvas_line(lb_canvas *canvas, lb_point from, lb_point to, lb_stroke stroke)
{
    static const char *const strokes[] = {
        [LB_STROKE_AXIS] = "stroke=\"#000\" stroke-linecap=\"square\"",
        [LB_STROKE_GRID] = "stroke=\"#ddd\" stroke-width=\"0.6\"",
        [LB_STROKE_REFERENCE] = "stroke=\"#777\" stroke-width=\"0.8\"",
    };
    begin_line(canvas, from, to);
    fprintf(canvas->out, "%s/>\n", strokes[stroke]);
}

void lb_canvas_whisker(lb_canvas *canvas, lb_point from, lb_point to, bool goes_on)
{
    double length = hypot(to.x - from.x, to.y - from.y);
    if (length == 0)
        return;
    lb_point along = {3 * (to.x - from.x) / length, 3 * (to.y - from.y) / length};
    lb_point base = goes_on ? (lb_point){to.x - 2 * along.x, to.y - 2 * along.y} : to;
    fprintf(canvas->out,
            "<path class=\"whisker\" d=\"M%.1f,%.1fL%.1f,%.1fM%.1f,%.1fL%.1f,%.1fL%.1f,%.1f\" "
            "fill=\"none\" stroke=\"#000\"/>\n",
            from.x, from.y, to.x, to.y, base.x - along.y, base.y + along.x, to.x, to.y,
            base.x + along.y, base.y - along.x);
}

void lb_canvas_segment(lb_canvas *canvas, lb_point from, lb_point to, size_t series)
{
    begin_line(canvas, from, to);
    fprintf(canvas->out, "stroke=\"%s\" stroke-width=\"1.6\" stroke-dasharray=\"%s\"/>\n",
            NTH(colours, series), NTH(dashes, series));
}

void lb_canvas_marker(lb_canvas *canvas, lb_point at, size_t series)
{
    fprintf(canvas->out,
            "<path class=\"marker\" d=\"M%.1f,%.1f%s\" fill=\"%s\" stroke=\"#000\" "
            "stroke-width=\"0.6\"/>\n",
            at.x, at.y, NTH(markers, series), NTH(colours, series));
}

void lb_canvas_cross(lb_canvas *canvas, lb_point at, size_t series)
{
    fprintf(canvas->out,
            "<path d=\"M%.1f,%.1fm-4,-4l8,8m0,-8l-8,8\" stroke=\"%s\" stroke-width=\"1.4\"/>\n",
            at.x, at.y, NTH(colours, series));
}

void lb_canvas_define_hatching(lb_canvas *canvas, size_t series_count)
{
    fputs("<defs>\n", canvas->out);
    for (size_t series = 0; series < series_count; series++)
        fprintf(canvas->out,
                "<pattern id=\"hatching-%zu\" width=\"6\" height=\"6\" "
                "patternUnits=\"userSpaceOnUse\"><rect width=\"6\" height=\"6\" fill=\"%s\" "
                "fill-opacity=\"0.8\"/><path d=\"%s\" stroke=\"#fff\"/></pattern>\n",
                series, NTH(colours, series), NTH(hatchings, series));
    fputs("</defs>\n", canvas->out);
}

void lb_canvas_bar(lb_canvas *canvas, lb_point corner, lb_point opposite, size_t series)
{
    fprintf(canvas->out,
            "<rect class=\"bar\" x=\"%.1f\" y=\"%.1f\" width=\"%.1f\" height=\"%.1f\" "
            "fill=\"url(#hatching-%zu)\" stroke=\"#000\" stroke-width=\"0.6\"/>\n",
            fmin(corner.x, opposite.x), fmin(corner.y, opposite.y), fabs(corner.x - opposite.x),
            fabs(corner.y - opposite.y), series);
}

void lb_canvas_group_begin(lb_canvas *canvas, const char *class, const char *title)
{
    fprintf(canvas->out, "<g class=\"%s\"><title>", class);
    lb_markup_text(canvas->out, title);
    fputs("</title>\n", canvas->out);
}

void lb_canvas_group_end(lb_canvas *canvas)
{
    fputs("</g>\n", canvas->out);
}
