#include "testbed/figure/figure.h"

#include <stdlib.h>
#include <sys/param.h>

#include "common/memory.h"
#include "common/printable.h"
#include "testbed/figure/bars.h"
#include "testbed/figure/panels.h"
#include "testbed/pages/markup.h"

#define MAX_NAMED_VARIANTS 6

static const char *method_of(size_t fewest_runs, size_t most_runs)
{
    if (most_runs < LB_MIN_FOR_ORDER_STATISTICS)
        return "Student's t on logarithms; Welch's for speed-ups";
    if (fewest_runs >= LB_MIN_FOR_ORDER_STATISTICS)
        return "order statistics; MOVER for speed-ups";
    return "Student's and Welch's t on logarithms up to 5 runs; order statistics and MOVER above";
}

static void describe_points(const lb_results *results, lb_strv *caption)
{
    size_t least = SIZE_MAX;
    size_t most = 0;
    for (size_t i = 0; i < results->row_count; i++) {
        if (lb_summary_row_is_good(&results->summary[i])) {
            least = MIN(least, results->summary[i].ok);
            most = MAX(most, results->summary[i].ok);
        }
    }
    if (most == 1)
        lb_strv_add(caption, "Each value is from a single run, and so has no confidence interval.");
    if (most > 1)
        lb_strv_add(caption,
                    "Medians of %s%zu runs, with 95%% confidence intervals "
                    "(%s).%s",
                    least < most ? lb_sprintf("%zu to ", least).text : "", most,
                    method_of(least, most), least == 1 ? " A single run has none." : "");
    lb_strv_add(caption, "%s is better.",
                results->experiment.better == LB_HIGHER_IS_BETTER ? "Higher" : "Lower");
}

static void describe_gaps(const lb_results *results, lb_strv *caption)
{
    size_t left_out = 0;
    for (size_t i = 0; i < results->run_count; i++)
        left_out += !lb_compared_run_is_ok(&results->runs[i]);
    if (!results->finished)
        lb_strv_add(caption, "Unfinished: %zu of %zu runs.", results->run_count,
                    lb_results_planned(results));
    if (left_out)
        lb_strv_add(caption, "Left out as not ok: %zu of %zu runs.", left_out, results->run_count);
}

static void name_missing_variants(const lb_results *results, lb_strv *caption)
{
    size_t missing = 0;
    for (size_t i = 0; i < results->row_count; i++) {
        const lb_summary_row *row = &results->summary[i];
        if (!lb_summary_row_is_good(row) && missing++ < MAX_NAMED_VARIANTS)
            lb_strv_add(caption, "%s %s (%s)", missing == 1 ? "\u00d7 has no value:" : "and",
                        LB_SHOWN_PATH(row->variant), lb_summary_row_flaw(row));
    }
    if (missing > MAX_NAMED_VARIANTS)
        lb_strv_add(caption, "and %zu more", missing - MAX_NAMED_VARIANTS);
}

static void draw(lb_canvas *canvas, const lb_results *results)
{
    lb_sweep sweep = lb_sweep_find(&results->experiment);
    lb_strv caption = {0};
    describe_points(results, &caption);
    describe_gaps(results, &caption);
    if (sweep.key_count) {
        lb_draw_panels(canvas, results, &sweep);
        name_missing_variants(results, &caption);
    } else {
        lb_draw_bars(canvas, results);
    }
    char *text = lb_strv_join(caption.items, " ");
    lb_canvas_paragraph(canvas, text);
    free(text);
    lb_strv_clear(&caption);
    lb_sweep_clear(&sweep);
}

void lb_figure_svg(FILE *out, const lb_results *results)
{
    char *body = NULL;
    size_t size = 0;
    lb_canvas canvas = {.out = open_memstream(&body, &size)};
    draw(&canvas, results);
    fclose(canvas.out);
    double width = ceil(canvas.width);
    double height = ceil(canvas.height) + 6;
    fprintf(out,
            LB_FIGURE_OPENING
            " xmlns=\"http://www.w3.org/2000/svg\" version=\"1.1\" width=\"%g\" height=\"%g\" "
            "viewBox=\"0 0 %g %g\" font-family=\"Helvetica, Arial, sans-serif\" "
            "font-size=\"%d\" fill=\"#000\">\n<title>",
            width, height, width, height, LB_FONT_SIZE);
    lb_markup_text(out, results->experiment.name);
    fprintf(out, "</title>\n<rect width=\"%g\" height=\"%g\" fill=\"#fff\"/>\n%s</svg>\n", width,
            height, body);
    free(body);
}
