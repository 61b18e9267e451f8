#include "testbed/figure/bars.h"

#include <stdlib.h>
#include <string.h>

#include "common/memory.h"
#include "testbed/compare/table.h"
#include "testbed/figure/value_axis.h"

#define PLOT_WIDTH 280
#define ROW_HEIGHT 22
#define TOP 24
#define GAP 8

static lb_text speed_up_text(const lb_results *results, const lb_summary_row *row)
{
    lb_interval interval = row->speed_up_interval;
    if (!isfinite(row->speed_up))
        return lb_sprintf("\u2013");
    bool against_first = strcmp(row->against, results->summary[0].variant) == 0 ||
                         strcmp(row->against, row->variant) == 0;
    return lb_sprintf(
        "%s\u00d7%s%s%s", lb_ratio_text(row->speed_up).text,
        lb_interval_exists(interval) ? lb_sprintf(" (%s\u2013%s)", lb_ratio_text(interval.low).text,
                                                  lb_ratio_text(interval.high).text)
                                           .text
                                     : "",
        against_first ? "" : " over ", against_first ? "" : lb_label_of(row->against).text);
}

static void draw_axis(lb_canvas *canvas, const lb_value_axis *axis, lb_point start,
                      const char *title)
{
    lb_point end = {start.x + PLOT_WIDTH, start.y};
    for (size_t i = 0; i < axis->tick_count; i++) {
        double x = lb_value_axis_place(axis, start, end, axis->ticks[i]).x;
        lb_canvas_line(canvas, (lb_point){x, TOP}, (lb_point){x, start.y},
                       axis->ticks[i] == 0 ? LB_STROKE_AXIS : LB_STROKE_GRID);
        lb_canvas_line(canvas, (lb_point){x, start.y}, (lb_point){x, start.y + 4}, LB_STROKE_AXIS);
        lb_canvas_text(canvas, (lb_point){x, start.y + 13}, LB_ANCHOR_MIDDLE, 0,
                       lb_sprintf("%g", axis->ticks[i]).text);
    }
    lb_canvas_line(canvas, start, end, LB_STROKE_AXIS);
    lb_canvas_text(canvas, (lb_point){start.x + PLOT_WIDTH / 2.0, start.y + 31}, LB_ANCHOR_MIDDLE,
                   0, title);
    canvas->height = start.y + 44;
}

static void draw_bar(lb_canvas *canvas, const lb_value_axis *axis, lb_point start, const char *name,
                     lb_estimate estimate)
{
    lb_point end = {start.x + PLOT_WIDTH, start.y};
    lb_canvas_group_begin(canvas, "median", lb_estimate_title(name, estimate).text);
    lb_canvas_bar(canvas, (lb_point){lb_value_axis_place(axis, start, end, 0).x, start.y - 7},
                  (lb_point){lb_value_axis_place(axis, start, end, estimate.value).x, start.y + 7},
                  0);
    lb_value_axis_whiskers(canvas, axis, start, end, estimate);
    lb_canvas_group_end(canvas);
}

static void draw_beside(lb_canvas *canvas, lb_point plot_start, const char *median,
                        const char *speed_up)
{
    lb_point at = {plot_start.x + PLOT_WIDTH + 64, plot_start.y};
    lb_canvas_text(canvas, at, LB_ANCHOR_END, 0, median);
    at.x += 2 * GAP;
    lb_canvas_text(canvas, at, LB_ANCHOR_START, 0, speed_up);
    canvas->width = fmax(canvas->width, at.x + lb_label_width(speed_up) + GAP);
}

void lb_draw_bars(lb_canvas *canvas, const lb_results *results)
{
    size_t count = results->row_count;
    lb_estimate *medians = lb_calloc(count, sizeof *medians);
    double left = 0;
    for (size_t i = 0; i < count; i++) {
        medians[i] = lb_estimate_of_median(&results->summary[i]);
        left = fmax(left, lb_label_width(lb_label_of(results->summary[i].variant).text) + 2 * GAP);
    }
    lb_value_axis axis = lb_value_axis_fit(medians, count, false);
    lb_canvas_define_hatching(canvas, 1);
    draw_axis(canvas, &axis, (lb_point){left, TOP + (double)count * ROW_HEIGHT},
              lb_label_of(lb_experiment_quantity(&results->experiment).text).text);
    draw_beside(canvas, (lb_point){left, TOP / 2.0}, "median", "speed-up");
    for (size_t i = 0; i < count; i++) {
        const lb_summary_row *row = &results->summary[i];
        lb_point start = {left, TOP + ((double)i + 0.5) * ROW_HEIGHT};
        lb_canvas_text(canvas, (lb_point){left - GAP, start.y}, LB_ANCHOR_END, 0,
                       lb_label_of(row->variant).text);
        if (lb_summary_row_is_good(row)) {
            draw_bar(canvas, &axis, start, row->variant, medians[i]);
            draw_beside(canvas, start, lb_sprintf("%.4g", row->median).text,
                        speed_up_text(results, row).text);
        } else {
            lb_canvas_text(canvas, (lb_point){left + GAP, start.y}, LB_ANCHOR_START, 0,
                           lb_summary_row_flaw(row));
        }
    }
    free(medians);
}
