/* The data of a comparison's page: its figure, and the texts of its table. */
#include <stdlib.h>

#include "common/text.h"
#include "testbed/compare/table.h"
#include "testbed/figure/figure.h"
#include "testbed/pages/page.h"
#include "testbed/report/output_file.h"

static json_t *verdict_of(const lb_results *results)
{
    size_t ok = 0;
    for (size_t i = 0; i < results->run_count; i++)
        ok += lb_compared_run_is_ok(&results->runs[i]);
    return json_sprintf(
        "%zu of %zu runs are ok%s", ok, results->run_count,
        results->dilation > 1 ? lb_sprintf(", at dilation %g", results->dilation).text : "");
}

/* Unlike lb_strv_to_json, it is for text and not for bytes. */
static json_t *notes_of(const lb_results *results)
{
    lb_strv notes = lb_table_notes(results);
    json_t *list = json_array();
    for (size_t i = 0; i < notes.count; i++) {
        json_t *text = json_string(notes.items[i]);
        json_array_append_new(list, text ? text : lb_bytes_to_json(notes.items[i]));
    }
    lb_strv_clear(&notes);
    return list;
}

static json_t *figure_of(const lb_results *results)
{
    lb_draft draft;
    lb_figure_svg(lb_draft_begin(&draft), results);
    fclose(draft.out);
    json_t *figure = json_string(draft.text);
    free(draft.text);
    return figure;
}

static json_t *rows_of(const lb_results *results)
{
    json_t *rows = json_array();
    for (size_t i = 0; i < results->row_count; i++) {
        json_t *row = lb_record_encode(&lb_summary_row_type, &results->summary[i]);
        lb_row_cells cells = lb_table_cells(&results->summary[i]);
        json_object_set_new(row, "cells",
                            json_pack("{ss ss ss}", "median", cells.median, "spread", cells.spread,
                                      "speed_up", cells.speed_up));
        json_array_append_new(rows, row);
    }
    return rows;
}

static json_t *failures_of(const lb_results *results)
{
    json_t *failures = json_array();
    for (size_t i = 0; i < results->run_count; i++) {
        const lb_compared_run *run = &results->runs[i];
        if (lb_compared_run_has_failed(run) && run->errors && *run->errors)
            json_array_append_new(failures,
                                  json_pack("{ss si ss}", "variant", run->variant, "repeat",
                                            (int)run->repeat, "errors", run->errors));
    }
    return failures;
}

static json_t *reports_of(const lb_results *results)
{
    json_t *reports = json_array();
    for (size_t i = 0; i < results->run_count; i++) {
        const lb_compared_run *run = &results->runs[i];
        if (run->report)
            json_array_append_new(reports,
                                  json_pack("{ss si ss}", "variant", run->variant, "repeat",
                                            (int)run->repeat, "report", run->report));
    }
    return reports;
}

/* The experiment with what the command line had added. */
static json_t *experiment_of(const lb_results *results)
{
    json_t *experiment = json_copy(results->experiment_json);
    size_t repeats = lb_results_planned(results) / results->experiment.variant_count;
    json_object_set_new(experiment, "repeats", json_integer((json_int_t)repeats));
    if (results->dilation > 1)
        json_object_set_new(experiment, "dilation", json_sprintf("%.17g", results->dilation));
    char *text = json_dumps(experiment, JSON_INDENT(1));
    json_t *string = json_string(text);
    free(text);
    json_decref(experiment);
    return string;
}

json_t *lb_page_data_of_comparison(const lb_results *results)
{
    const lb_experiment_spec *experiment = &results->experiment;
    return json_pack("{ss ss? ss sb so so so so so so so}", "name", experiment->name, "about",
                     experiment->about, "version", results->version, "higher_is_better",
                     experiment->better == LB_HIGHER_IS_BETTER, "verdict", verdict_of(results),
                     "notes", notes_of(results), "figure", figure_of(results), "rows",
                     rows_of(results), "reports", reports_of(results), "failures",
                     failures_of(results), "experiment", experiment_of(results));
}
