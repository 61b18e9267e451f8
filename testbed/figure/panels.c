#include "testbed/figure/panels.h"

#include <stdlib.h>
#include <sys/param.h>

#include "common/memory.h"
#include "testbed/figure/key_axis.h"
#include "testbed/figure/value_axis.h"

#define MIN_PLOT_WIDTH 320
#define MIN_BAR_WIDTH 10
#define MAX_BAR_WIDTH 36
#define MAX_COLUMNS 3
#define GAP 8
#define KEY_WIDTH 28 /* of a series' sample in the legend */

/* One quantity of all variants. */
typedef struct {
    const char *class;
    lb_text title;
    lb_estimate *estimates; /* by variant */
    lb_value_axis axis;
    double height;
    bool is_ratio;
} quantity;

typedef struct {
    lb_canvas *canvas;
    const lb_results *results;
    const lb_sweep *sweep;
    lb_key_axis x;
    quantity medians, speed_ups;
    double plot_width;
    double margin; /* to the left of a plot */
    double slant;  /* the width and height that slanted labels need, or 0 if they are level */
} chart;

static bool has_bars(const chart *self)
{
    return self->x.kind == LB_AXIS_CATEGORIES;
}

static double category_width(const chart *self)
{
    return self->plot_width / (double)self->sweep->points;
}

static double bar_width(const chart *self)
{
    return fmin(0.8 * category_width(self) / (double)self->sweep->series, MAX_BAR_WIDTH);
}

static lb_text setting_text(const lb_swept_key *key, size_t value)
{
    return lb_sprintf("%s = %s", lb_label_of(lb_variant_key_name(key->name)).text,
                      lb_label_of(key->values.items[value]).text);
}

static void collect(chart *self)
{
    const lb_results *results = self->results;
    size_t count = results->row_count;
    self->medians =
        (quantity){"median", lb_label_of(lb_experiment_quantity(&results->experiment).text),
                   lb_calloc(count, sizeof(lb_estimate)), .height = 180};
    self->speed_ups =
        (quantity){"speed-up", lb_sprintf("speed-up (\u00d7)"),
                   lb_calloc(count, sizeof(lb_estimate)), .height = 110, .is_ratio = true};
    for (size_t i = 0; i < count; i++) {
        const lb_summary_row *row = &results->summary[i];
        self->medians.estimates[i] = lb_estimate_of_median(row);
        self->speed_ups.estimates[i] =
            row->in_series ? (lb_estimate){row->in_series->ratio, row->in_series->interval}
                           : (lb_estimate){row->speed_up, row->speed_up_interval};
    }
    bool may_be_logarithmic = self->x.kind == LB_AXIS_LOGARITHMIC;
    self->medians.axis = lb_value_axis_fit(self->medians.estimates, count, may_be_logarithmic);
    self->speed_ups.axis = lb_value_axis_fit(self->speed_ups.estimates, count, may_be_logarithmic);
}

static void make_room_for_ticks(chart *self, const lb_value_axis *axis)
{
    for (size_t i = 0; i < axis->tick_count; i++)
        self->margin =
            fmax(self->margin, lb_label_width(lb_sprintf("%g", axis->ticks[i]).text) + 4 * GAP);
}

static void lay_out(chart *self)
{
    const lb_sweep *sweep = self->sweep;
    double bars = has_bars(self) ? (double)(sweep->points * (sweep->series + 1)) : 0;
    self->plot_width = fmax(MIN_PLOT_WIDTH, MIN_BAR_WIDTH * bars);
    for (size_t key = 0; key < sweep->key_count; key++)
        for (size_t i = 0; i < sweep->keys[key].values.count && key > 0; i++)
            self->plot_width =
                fmax(self->plot_width, lb_label_width(setting_text(&sweep->keys[key], i).text));
    self->medians.height =
        fmax(self->medians.height, lb_label_width(self->medians.title.text) - GAP);
    make_room_for_ticks(self, &self->medians.axis);
    make_room_for_ticks(self, &self->speed_ups.axis);
    double widest = 0;
    for (size_t i = 0; i < self->x.tick_count; i++)
        widest = fmax(widest, lb_label_width(self->x.ticks[i].label));
    if (has_bars(self) && widest + GAP > category_width(self))
        self->slant = widest * M_SQRT1_2;
    self->margin = fmax(self->margin, self->slant + GAP - category_width(self) / 2);
}

static void draw_legend(const chart *self)
{
    lb_canvas *canvas = self->canvas;
    const lb_swept_key *key = &self->sweep->keys[1];
    lb_text title = lb_sprintf("%s:", lb_label_of(lb_variant_key_name(key->name)).text);
    lb_point at = {self->margin, canvas->height + GAP};
    lb_canvas_text(canvas, at, LB_ANCHOR_START, 0, title.text);
    at.x += lb_label_width(title.text) + GAP;
    for (size_t series = 0; series < key->values.count; series++) {
        lb_text label = lb_label_of(key->values.items[series]);
        double width = KEY_WIDTH + lb_label_width(label.text) + 2 * GAP;
        if (at.x + width > canvas->width + GAP)
            at = (lb_point){self->margin, at.y + LB_LINE_HEIGHT};
        if (has_bars(self))
            lb_canvas_bar(canvas, (lb_point){at.x, at.y - 6}, (lb_point){at.x + 15, at.y + 6},
                          series);
        else
            lb_canvas_segment(canvas, at, (lb_point){at.x + KEY_WIDTH, at.y}, series);
        lb_canvas_marker(canvas, (lb_point){at.x + (has_bars(self) ? 23 : 14), at.y}, series);
        lb_canvas_text(canvas, (lb_point){at.x + KEY_WIDTH + 4, at.y}, LB_ANCHOR_START, 0,
                       label.text);
        at.x += width;
    }
    canvas->height = at.y + LB_LINE_HEIGHT;
}

/* `origin` is the plot's lower left corner, here and below. */
static void draw_frame(const chart *self, const quantity *shown, lb_point origin)
{
    lb_canvas *canvas = self->canvas;
    const lb_value_axis *axis = &shown->axis;
    lb_point top = {origin.x, origin.y - shown->height};
    double right = origin.x + self->plot_width;
    for (size_t i = 0; i < axis->tick_count; i++) {
        lb_point at = lb_value_axis_place(axis, origin, top, axis->ticks[i]);
        lb_canvas_line(canvas, at, (lb_point){right, at.y}, LB_STROKE_GRID);
        lb_canvas_line(canvas, at, (lb_point){at.x - 4, at.y}, LB_STROKE_AXIS);
        lb_canvas_text(canvas, (lb_point){at.x - 7, at.y}, LB_ANCHOR_END, 0,
                       lb_sprintf("%g", axis->ticks[i]).text);
    }
    lb_point one = lb_value_axis_place(axis, origin, top, 1);
    if (shown->is_ratio)
        lb_canvas_line(canvas, one, (lb_point){right, one.y}, LB_STROKE_REFERENCE);
    for (size_t i = 0; i < self->x.tick_count; i++) {
        double x = origin.x + self->x.ticks[i].place * self->plot_width;
        lb_canvas_line(canvas, (lb_point){x, origin.y}, (lb_point){x, origin.y + 4},
                       LB_STROKE_AXIS);
    }
    lb_canvas_line(canvas, origin, top, LB_STROKE_AXIS);
    lb_canvas_line(canvas, origin, (lb_point){right, origin.y}, LB_STROKE_AXIS);
    lb_point title = {origin.x - self->margin + 1.5 * GAP, origin.y - shown->height / 2};
    lb_canvas_text(canvas, title, LB_ANCHOR_MIDDLE, 90, shown->title.text);
}

static lb_point foot_of(const chart *self, lb_point origin, size_t tick, size_t series)
{
    double shift = (double)series - (double)(self->sweep->series - 1) / 2;
    return (lb_point){origin.x + self->x.ticks[tick].place * self->plot_width +
                          (has_bars(self) ? shift * bar_width(self) : 0),
                      origin.y};
}

static size_t variant_at(const chart *self, size_t tick, size_t series, size_t panel)
{
    return lb_sweep_variant(self->sweep, self->x.ticks[tick].point, series, panel);
}

static lb_point above(const quantity *shown, lb_point foot, double value)
{
    return lb_value_axis_place(&shown->axis, foot, (lb_point){foot.x, foot.y - shown->height},
                               value);
}

/* The line has a gap where a value is missing. */
static void draw_line(const chart *self, const quantity *shown, lb_point origin, size_t series,
                      size_t panel)
{
    for (size_t tick = 1; tick < self->x.tick_count; tick++) {
        double from = shown->estimates[variant_at(self, tick - 1, series, panel)].value;
        double to = shown->estimates[variant_at(self, tick, series, panel)].value;
        if (!isnan(from) && !isnan(to))
            lb_canvas_segment(self->canvas,
                              above(shown, foot_of(self, origin, tick - 1, series), from),
                              above(shown, foot_of(self, origin, tick, series), to), series);
    }
}

static void draw_value(const chart *self, const quantity *shown, lb_point foot, size_t series,
                       size_t variant)
{
    lb_canvas *canvas = self->canvas;
    lb_estimate estimate = shown->estimates[variant];
    if (isnan(estimate.value)) {
        if (!shown->is_ratio)
            lb_canvas_cross(canvas, foot, series);
        return;
    }
    lb_point at = above(shown, foot, estimate.value);
    bool is_bar = has_bars(self) && !shown->is_ratio;
    lb_canvas_group_begin(
        canvas, shown->class,
        lb_estimate_title(self->results->summary[variant].variant, estimate).text);
    if (is_bar)
        lb_canvas_bar(canvas, (lb_point){at.x - bar_width(self) / 2, above(shown, foot, 0).y},
                      (lb_point){at.x + bar_width(self) / 2, at.y}, series);
    lb_value_axis_whiskers(canvas, &shown->axis, foot, (lb_point){foot.x, foot.y - shown->height},
                           estimate);
    if (!is_bar)
        lb_canvas_marker(canvas, at, series);
    lb_canvas_group_end(canvas);
}

static void draw_plot(const chart *self, const quantity *shown, lb_point origin, size_t panel)
{
    draw_frame(self, shown, origin);
    for (size_t series = 0; series < self->sweep->series; series++) {
        if (!has_bars(self))
            draw_line(self, shown, origin, series, panel);
        for (size_t tick = 0; tick < self->x.tick_count; tick++)
            draw_value(self, shown, foot_of(self, origin, tick, series), series,
                       variant_at(self, tick, series, panel));
    }
}

/* A number is left out where it would touch the one before it. */
static void draw_key_labels(const chart *self, lb_point origin)
{
    double taken = -INFINITY;
    for (const lb_key_tick *tick = self->x.ticks; tick < self->x.ticks + self->x.tick_count;
         tick++) {
        lb_point at = {origin.x + tick->place * self->plot_width, origin.y + 13};
        double half = lb_label_width(tick->label) / 2;
        if (self->slant > 0) {
            lb_canvas_text(self->canvas, at, LB_ANCHOR_END, 45, tick->label);
        } else if (at.x - half >= taken) {
            lb_canvas_text(self->canvas, at, LB_ANCHOR_MIDDLE, 0, tick->label);
            taken = at.x + half + GAP / 2.0;
        }
    }
    lb_canvas_text(self->canvas,
                   (lb_point){origin.x + self->plot_width / 2, origin.y + 31 + self->slant},
                   LB_ANCHOR_MIDDLE, 0, self->x.title.text);
}

/* Returns where it ends. */
static double draw_panel(const chart *self, size_t panel, lb_point at)
{
    const lb_sweep *sweep = self->sweep;
    size_t stride = sweep->panels;
    for (const lb_swept_key *key = sweep->keys + 2; key < sweep->keys + sweep->key_count; key++) {
        stride /= key->values.count;
        lb_canvas_text(self->canvas, (lb_point){at.x + self->plot_width / 2, at.y + GAP},
                       LB_ANCHOR_MIDDLE, 0,
                       setting_text(key, panel / stride % key->values.count).text);
        at.y += LB_LINE_HEIGHT;
    }
    at.y += GAP + self->medians.height;
    draw_plot(self, &self->medians, at, panel);
    at.y += 3 * GAP + self->speed_ups.height;
    draw_plot(self, &self->speed_ups, at, panel);
    draw_key_labels(self, at);
    return at.y + 44 + self->slant;
}

static lb_text baseline_text(const lb_sweep *sweep)
{
    if (sweep->series == 1)
        return lb_sprintf("Speed-ups are over %s.", setting_text(&sweep->keys[0], 0).text);
    return lb_sprintf("Speed-ups are over %s at the same %s.",
                      setting_text(&sweep->keys[1], 0).text,
                      lb_label_of(lb_variant_key_name(sweep->keys[0].name)).text);
}

void lb_draw_panels(lb_canvas *canvas, const lb_results *results, const lb_sweep *sweep)
{
    chart self = {canvas, results, sweep, .x = lb_key_axis_of(&sweep->keys[0])};
    collect(&self);
    lay_out(&self);
    size_t columns = sweep->panels == 4 ? 2 : MIN(sweep->panels, MAX_COLUMNS);
    double panel_width = self.margin + self.plot_width + 2 * GAP;
    canvas->width = (double)columns * panel_width;
    canvas->height = GAP / 2.0;
    if (has_bars(&self))
        lb_canvas_define_hatching(canvas, sweep->series);
    if (sweep->series > 1)
        draw_legend(&self);
    double top = 0;
    for (size_t panel = 0; panel < sweep->panels; panel++) {
        top = panel % columns ? top : canvas->height;
        canvas->height = draw_panel(
            &self, panel, (lb_point){(double)(panel % columns) * panel_width + self.margin, top});
    }
    lb_canvas_paragraph(canvas, baseline_text(sweep).text);
    free(self.medians.estimates);
    free(self.speed_ups.estimates);
    free(self.x.ticks);
}
