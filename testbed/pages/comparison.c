/* The page about a comparison. */
#include <stdlib.h>
#include <string.h>

#include "common/files.h"
#include "common/memory.h"
#include "common/suggest.h"
#include "testbed/compare/results.h"
#include "testbed/compare/summary.h"
#include "testbed/compare/table.h"
#include "testbed/pages/charts.h"
#include "testbed/pages/page.h"

static void put_verdict(FILE *out, const json_t *results)
{
    const json_t *runs = json_object_get(results, "runs");
    size_t good = 0;
    for (size_t i = 0; i < json_array_size(runs); i++)
        good += lb_run_is_ok(json_array_get(runs, i));
    json_t *notes = lb_table_notes(results);
    lb_page_verdict(out, json_array_size(notes) == 0,
                    lb_path_of("%zu of %zu runs are ok%s", good, json_array_size(runs),
                               lb_page_dilation(results, ", at dilation").text)
                        .text,
                    notes);
    json_decref(notes);
}

static void put_failures(FILE *out, const json_t *results)
{
    size_t index = 0;
    const json_t *run = NULL;
    json_array_foreach (json_object_get(results, "runs"), index, run) {
        if (!lb_run_has_failed(run) || !*lb_json_text(run, "errors"))
            continue;
        lb_page_put(out, "h2", "Error output of %s, repeat %lld", lb_json_text(run, "variant"),
                    lb_json_integer(run, "repeat"));
        lb_page_put(out, "pre", "%s", lb_json_text(run, "errors"));
    }
}

/* Long names often differ only at their ends, so one that is cut gets its row's number. */
static void set_label(lb_bar *bar, size_t row, const char *name)
{
    lb_printable(
        strlen(name) + 4 > sizeof bar->label ? lb_path_of("%zu: %.200s", row + 1, name).text : name,
        bar->label, sizeof bar->label);
}

static void put_chart(FILE *out, const json_t *results)
{
    const json_t *summary = json_object_get(results, "summary");
    lb_bar *bars = lb_calloc(json_array_size(summary), sizeof *bars);
    size_t index = 0;
    const json_t *row = NULL;
    json_array_foreach (summary, index, row) {
        bars[index] = (lb_bar){.value = lb_json_number(row, "median"),
                               .low = lb_json_number(row, "min"),
                               .high = lb_json_number(row, "max")};
        set_label(&bars[index], index, lb_json_text(row, "variant"));
        snprintf(bars[index].note, sizeof bars->note, "%s%s",
                 lb_json_integer(row, "ok") ? lb_table_cells(row).median : "no run is ok",
                 json_is_true(json_object_get(row, "void")) ? ", void" : "");
    }
    lb_page_figure_begin(
        out, "comparison", "Medians",
        lb_path_of("A whisker spans the runs that are ok. %.6s is better.",
                   strcmp(lb_json_text(json_object_get(results, "experiment"), "better"), "higher")
                       ? "Lower"
                       : "Higher")
            .text);
    lb_chart_bars(out, lb_results_unit(results), bars, json_array_size(summary), 0);
    lb_page_figure_end(out);
    free(bars);
}

static void put_table(FILE *out, const json_t *results)
{
    size_t index = 0;
    const json_t *row = NULL;
    fputs("<table><tr><th>variant<th>median<th>spread<th>speed-up<th>against<th>ok<th>published\n",
          out);
    json_array_foreach (json_object_get(results, "summary"), index, row) {
        fputs("<tr>", out);
        lb_page_put(out, "td", "%s", lb_json_text(row, "variant"));
        lb_row_cells cells = lb_table_cells(row);
        lb_page_put(out, "td", "%s", cells.median);
        lb_page_put(out, "td", "%s", cells.spread);
        lb_page_put(out, "td", "%s", cells.speed_up);
        lb_page_put(out, "td", "%s", lb_json_text(row, "against"));
        lb_page_put(out, "td", "%lld of %lld", lb_json_integer(row, "ok"),
                    lb_json_integer(row, "runs"));
        lb_page_put(out, "td", "%s", lb_json_text(row, "published"));
    }
    fputs("</table>\n", out);
}

static void put_recipe(FILE *out, const json_t *results)
{
    json_t *experiment = json_deep_copy(json_object_get(results, "experiment"));
    size_t repeats = lb_results_planned(results) / json_array_size(lb_results_variants(results));
    json_object_set_new(experiment, "repeats", json_integer((json_int_t)repeats));
    double dilation = lb_json_number(results, "dilation");
    if (dilation > 1)
        json_object_set_new(experiment, "dilation", json_sprintf("%.17g", dilation));
    char *text = json_dumps(experiment, JSON_INDENT(1));
    lb_page_put(out, "h2", "To repeat it");
    lb_page_put(out, "p",
                "Save this as experiment.yaml, and run `sudo lambdabed compare experiment.yaml` "
                "with lambdabed %s.",
                lb_json_text(results, "version"));
    lb_page_put(out, "pre", "%s", text);
    free(text);
    json_decref(experiment);
}

bool lb_page_of_comparison(FILE *out, const json_t *stored, lb_error *error)
{
    const json_t *experiment = json_object_get(stored, "experiment");
    if (!lb_results_are_sound(stored))
        return lb_bad_input(error, "these are not the results of a comparison, in format %d",
                            LB_COMPARISON_FORMAT);
    json_t *results = json_deep_copy(stored);
    lb_summarise(results);
    lb_page_begin(out, lb_path_of("Comparison: %.200s", lb_json_text(experiment, "name")).text, 0);
    lb_page_put(out, "p", "%s", lb_json_text(experiment, "about"));
    put_verdict(out, results);
    put_chart(out, results);
    put_table(out, results);
    put_recipe(out, results);
    put_failures(out, results);
    lb_page_end(out);
    json_decref(results);
    return true;
}
