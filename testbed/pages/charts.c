#include "testbed/pages/charts.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "common/units.h"
#include "testbed/pages/markup.h"

#define INK "#1d4ed8"
#define GRID "#d9e2ec"
#define LETTER 7.2 /* pixels wide, on average */

enum {
    PLOT = 560, /* pixels wide */
    ROW = 22,
    TOP = 12,
    AXIS = 44, /* room for its numbers and name */
    SHADES = 8,
};

lb_colour lb_chart_shade(double share)
{
    lb_colour colour;
    share = share > 0 ? MIN(share, 1) : 0;
    snprintf(colour.text, sizeof colour.text, "#%02x%02x%02x", (unsigned char)(255 - 245 * share),
             (unsigned char)(255 - 205 * share), (unsigned char)(255 - 105 * share));
    return colour;
}

void lb_chart_begin(FILE *out, double width, double height)
{
    fprintf(out,
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%.0f\" height=\"%.0f\" viewBox=\"0 "
            "0 %.0f %.0f\" font-family=\"sans-serif\" font-size=\"13\" fill=\"#1f2933\">\n"
            "<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n",
            width, height, width, height);
}

LB_PRINTF(5, 6)
static void put_text(FILE *out, double x, double y, const char *anchor, const char *text, ...)
{
    fprintf(out, "<text x=\"%.1f\" y=\"%.1f\" text-anchor=\"%s\">", x, y, anchor);
    va_list arguments;
    va_start(arguments, text);
    lb_markup_vprintf(out, text, arguments);
    va_end(arguments);
    fputs("</text>\n", out);
}

/* A round distance between ticks, for three to eight of them. */
static double tick_for(double end)
{
    double power = pow(10, floor(log10(end / 4)));
    double steps = end / power;
    return power * (steps > 16 ? 5 : steps > 8 ? 2 : 1);
}

/* An axis needs a length from which ticks can be computed. */
static double axis_end(double end)
{
    return end > 1e-100 && end < 1e100 ? end : 1;
}

/* Opens a chart of rows, and returns where its plot begins. */
static double begin_rows(FILE *out, const char *unit, const lb_bar *bars, size_t count, size_t rows,
                         double end)
{
    size_t label = 0;
    size_t note = 0;
    for (size_t i = 0; i < count; i++) {
        label = MAX(label, strlen(bars[i].label));
        note = MAX(note, strlen(bars[i].note));
    }
    double left = 20 + LETTER * (double)label;
    double bottom = TOP + ROW * (double)rows;
    lb_chart_begin(out, left + PLOT + 30 + LETTER * (double)note, bottom + AXIS);
    for (int i = 0; i * tick_for(end) <= end * 1.0001; i++) {
        double x = left + PLOT * i * tick_for(end) / end;
        fprintf(out, "<path d=\"M%.1f %dV%.1f\" stroke=\"" GRID "\"/>\n", x, TOP, bottom);
        put_text(out, x, bottom + 16, "middle", "%g", i * tick_for(end));
    }
    put_text(out, left + PLOT / 2.0, bottom + 36, "middle", "%s", unit);
    return left;
}

void lb_chart_bars(FILE *out, const char *unit, const lb_bar *bars, size_t count, double min_end)
{
    double end = min_end;
    for (size_t i = 0; i < count; i++)
        end = MAX(end, MAX(bars[i].value, bars[i].high));
    end = axis_end(end);
    double left = begin_rows(out, unit, bars, count, count, end);
    for (const lb_bar *bar = bars; bar < bars + count; bar++) {
        double y = TOP + ROW * (double)(bar - bars);
        put_text(out, left - 8, y + 15, "end", "%s", bar->label);
        fprintf(out,
                "<path d=\"M%.1f %.1fh%.1f\" stroke=\"" INK
                "\" stroke-opacity=\"0.7\" stroke-width=\"15\"/>\n",
                left, y + 11, PLOT * MAX(bar->value, 0) / end);
        if (bar->high > bar->low)
            fprintf(
                out, "<path d=\"M%.1f %.1fv10m0-5H%.1fm0-5v10\" stroke=\"#000\" fill=\"none\"/>\n",
                left + PLOT * MAX(bar->low, 0) / end, y + 6, left + PLOT * MAX(bar->high, 0) / end);
        put_text(out, left + PLOT + 10, y + 15, "start", "%s", bar->note);
    }
    fputs("</svg>\n", out);
}

void lb_chart_spans(FILE *out, const lb_bar *spans, size_t count, double end)
{
    size_t rows = 0;
    for (size_t i = 0; i < count; i++)
        rows = MAX(rows, spans[i].row + 1);
    end = axis_end(end);
    double left = begin_rows(out, "emulated seconds", spans, count, rows, end);
    rows = 0;
    for (const lb_bar *span = spans; span < spans + count; span++) {
        double y = TOP + ROW * (double)span->row;
        if (span->row == rows) {
            put_text(out, left - 8, y + 15, "end", "%s", span->label);
            rows++;
        }
        fprintf(out, "<path d=\"M%.1f %.1fh%.1f\" stroke=\"#c2410c\" stroke-width=\"12\"/>\n",
                left + PLOT * span->low / end, y + 11,
                MAX(PLOT * (MIN(span->high, end) - span->low) / end, 1));
    }
    fputs("</svg>\n", out);
}

/* Ranks between two numbers on an axis. */
static size_t rank_tick(size_t count)
{
    size_t tick = 1;
    while (count / tick > 16)
        tick *= 2;
    return tick;
}

void lb_chart_columns(FILE *out, const char *unit, const double *values, size_t count)
{
    const double left = 56;
    const double height = 150;
    const double top = 30;
    double end = 1;
    for (size_t i = 0; i < count; i++)
        end = MAX(end, values[i]);
    end = axis_end(end);
    double pitch = MIN((double)PLOT / (double)count, 40);
    lb_chart_begin(out, left + PLOT + 20, top + height + AXIS);
    put_text(out, left, 16, "start", "%s", unit);
    for (int i = 0; i * tick_for(end) <= end * 1.0001; i++) {
        double y = top + height * (1 - i * tick_for(end) / end);
        fprintf(out, "<path d=\"M%.1f %.1fh%.1f\" stroke=\"" GRID "\"/>\n", left, y,
                pitch * (double)count);
        put_text(out, left - 6, y + 4, "end", "%g", i * tick_for(end));
    }
    for (size_t i = 0; i < count; i++) {
        double x = left + pitch * ((double)i + 0.5);
        fprintf(out,
                "<path d=\"M%.2f %.1fv%.1f\" stroke=\"" INK
                "\" stroke-opacity=\"0.7\" stroke-width=\"%.2f\"><title>rank %zu: "
                "%.3g</title></path>\n",
                x, top + height, -height * values[i] / end, 0.8 * pitch, i, values[i]);
        if (i % rank_tick(count) == 0)
            put_text(out, x, top + height + 16, "middle", "%zu", i);
    }
    put_text(out, left + pitch * (double)count / 2, top + height + 36, "middle", "rank");
    fputs("</svg>\n", out);
}

/* Each shade is for a quarter of the one before, and the lightest for all that is left. */
static int shade_of(double bytes, double max)
{
    return bytes > 0 ? (int)MAX(SHADES - floor(log2(max / bytes) / 2), 1) : 0;
}

void lb_chart_matrix(FILE *out, const double *bytes, size_t side, size_t step)
{
    const double left = 60;
    const double top = 44;
    double max = 1;
    for (size_t i = 0; i < side * side; i++)
        max = MAX(max, bytes[i]);
    double cell = MIN(floor(512.0 / (double)side), 36);
    double size = cell * (double)side;
    lb_chart_begin(out, left + size + 190, top + MAX(size, SHADES * ROW) + 12);
    put_text(out, left + size / 2, 16, "middle", "to rank");
    fprintf(out,
            "<text transform=\"translate(16 %.1f) rotate(-90)\" text-anchor=\"middle\">from "
            "rank</text>\n",
            top + size / 2);
    for (size_t i = 0; i < side; i += rank_tick(side)) {
        put_text(out, left + cell * ((double)i + 0.5), top - 8, "middle", "%zu", i * step);
        put_text(out, left - 6, top + cell * ((double)i + 0.5) + 4, "end", "%zu", i * step);
    }
    for (int shade = SHADES; shade > 0; shade--) {
        lb_colour colour = lb_chart_shade((double)shade / SHADES);
        fprintf(out,
                "<path transform=\"translate(%.0f %.0f) scale(%.0f)\" "
                "shape-rendering=\"crispEdges\" fill=\"%s\" d=\"",
                left, top, cell, colour.text);
        for (size_t i = 0; i < side * side; i++)
            if (shade_of(bytes[i], max) == shade)
                fprintf(out, "M%zu %zuh1v1h-1z", i % side, i / side);
        double y = top + ROW * (SHADES - shade);
        fprintf(out, "\"/>\n<rect x=\"%.0f\" y=\"%.0f\" width=\"16\" height=\"16\" fill=\"%s\"/>\n",
                left + size + 20, y, colour.text);
        put_text(out, left + size + 42, y + 13, "start", "up to %s",
                 lb_format_bytes((uint64_t)MIN(ceil(max / pow(4, SHADES - shade)), 1e18)).text);
    }
    fprintf(out,
            "<rect x=\"%.0f\" y=\"%.0f\" width=\"%.0f\" height=\"%.0f\" fill=\"none\" "
            "stroke=\"#9aa5b1\"/>\n</svg>\n",
            left, top, size, size);
}
