/* The page about a comparison. */
#include <stdlib.h>
#include <string.h>

#include "common/memory.h"
#include "common/printable.h"
#include "testbed/compare/table.h"
#include "testbed/pages/charts.h"
#include "testbed/pages/page.h"

static void put_verdict(FILE *out, const lb_results *results)
{
    size_t ok = 0;
    for (size_t i = 0; i < results->run_count; i++)
        ok += lb_compared_run_is_ok(&results->runs[i]);
    lb_strv notes = lb_table_notes(results);
    lb_page_verdict(out, notes.count == 0, &notes, "%zu of %zu runs are ok%s", ok,
                    results->run_count, lb_page_dilation(", at dilation", results->dilation).text);
    lb_strv_clear(&notes);
}

static void put_failures(FILE *out, const lb_results *results)
{
    for (size_t i = 0; i < results->run_count; i++) {
        const lb_compared_run *run = &results->runs[i];
        if (!lb_compared_run_has_failed(run) || !run->errors || !*run->errors)
            continue;
        lb_page_put(out, "h2", "Error output of %s, repeat %u", run->variant, run->repeat);
        lb_page_put(out, "pre", "%s", run->errors);
    }
}

/* Long names often differ only at their ends, so one that is cut gets its row's number. */
static void set_label(lb_bar *bar, size_t row, const char *name)
{
    char *numbered = lb_format("%zu: %s", row + 1, name);
    lb_printable(strlen(name) + 4 > sizeof bar->label ? numbered : name, bar->label,
                 sizeof bar->label);
    free(numbered);
}

static void put_chart(FILE *out, const lb_results *results)
{
    lb_bar *bars = lb_calloc(results->row_count, sizeof *bars);
    for (size_t i = 0; i < results->row_count; i++) {
        const lb_summary_row *row = &results->summary[i];
        lb_row_cells cells = lb_table_cells(row);
        if (row->ok)
            bars[i] = (lb_bar){.value = row->median, .low = row->min, .high = row->max};
        set_label(&bars[i], i, row->variant);
        snprintf(bars[i].note, sizeof bars->note, "%s%s", row->ok ? cells.median : "no run is ok",
                 row->is_void ? ", void" : "");
    }
    lb_page_put(out, "h2", "Medians");
    lb_page_figure_begin(out, "comparison", "A whisker spans the runs that are ok. %s is better.",
                         results->experiment.better == LB_HIGHER_IS_BETTER ? "Higher" : "Lower");
    lb_chart_bars(out, lb_experiment_unit(&results->experiment), bars, results->row_count, 0);
    lb_page_figure_end(out);
    free(bars);
}

static void put_table(FILE *out, const lb_results *results)
{
    fputs("<table><tr><th>variant<th>median<th>spread<th>speed-up<th>against<th>ok<th>published\n",
          out);
    for (size_t i = 0; i < results->row_count; i++) {
        const lb_summary_row *row = &results->summary[i];
        lb_row_cells cells = lb_table_cells(row);
        fputs("<tr>", out);
        lb_page_put(out, "td", "%s", row->variant);
        lb_page_put(out, "td", "%s", cells.median);
        lb_page_put(out, "td", "%s", cells.spread);
        lb_page_put(out, "td", "%s", cells.speed_up);
        lb_page_put(out, "td", "%s", row->against);
        lb_page_put(out, "td", "%zu of %zu", row->ok, row->runs);
        lb_page_put(out, "td", "%s", row->published ? row->published : "");
    }
    fputs("</table>\n", out);
}

static void put_how_to_repeat(FILE *out, const lb_results *results)
{
    json_t *experiment = json_copy(results->experiment_json);
    size_t repeats = lb_results_planned(results) / results->experiment.variant_count;
    json_object_set_new(experiment, "repeats", json_integer((json_int_t)repeats));
    if (results->dilation > 1)
        json_object_set_new(experiment, "dilation", json_sprintf("%.17g", results->dilation));
    char *text = json_dumps(experiment, JSON_INDENT(1));
    lb_page_put(out, "h2", "To repeat it");
    lb_page_put(out, "p",
                "Save this as experiment.yaml, and run `sudo lambdabed compare experiment.yaml` "
                "with lambdabed %s.",
                results->version);
    lb_page_put(out, "pre", "%s", text);
    free(text);
    json_decref(experiment);
}

void lb_page_of_comparison(FILE *out, const lb_results *results)
{
    const lb_experiment_spec *experiment = &results->experiment;
    lb_page_begin(out, 0, "Comparison: %.200s", experiment->name);
    lb_page_put(out, "p", "%s", experiment->about ? experiment->about : "");
    put_verdict(out, results);
    put_chart(out, results);
    put_table(out, results);
    put_how_to_repeat(out, results);
    put_failures(out, results);
    lb_page_end(out);
}
