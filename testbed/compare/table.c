#include "testbed/compare/table.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "common/printable.h"
#include "testbed/compare/rounds.h"
#include "testbed/compare/sweep.h"

#define SHOWN_LINE(text) lb_printable((text), (char[2048]){0}, 2048)

lb_text lb_ratio_text(double ratio)
{
    return ratio < 0.1 ? lb_sprintf("%#.2g", ratio) : lb_sprintf("%.2f", ratio);
}

lb_row_cells lb_table_cells(const lb_summary_row *row)
{
    lb_row_cells cells = {"-", "-", "-", ""};
    if (!isnan(row->median)) {
        snprintf(cells.median, sizeof cells.median, "%.4g", row->median);
        snprintf(cells.spread, sizeof cells.spread, "%.4g to %.4g", row->min, row->max);
    }
    if (isfinite(row->speed_up))
        snprintf(cells.speed_up, sizeof cells.speed_up, "%.22sx",
                 lb_ratio_text(row->speed_up).text);
    if (lb_interval_exists(row->speed_up_interval))
        snprintf(cells.interval, sizeof cells.interval, "(%.20s to %.20s)",
                 lb_ratio_text(row->speed_up_interval.low).text,
                 lb_ratio_text(row->speed_up_interval.high).text);
    return cells;
}

static void note_left_out(const lb_compared_run *run, lb_strv *notes)
{
    const lb_strv *reasons = &run->fidelity.reasons;
    for (size_t i = 0; i < MAX(reasons->count, 1); i++)
        lb_strv_add(notes, "%s, repeat %u, is left out as %s%s%s", run->variant, run->repeat,
                    lb_verdict_names[run->fidelity.verdict], reasons->count ? ": " : "",
                    reasons->count ? reasons->items[i] : "");
}

lb_strv lb_table_notes(const lb_results *results)
{
    lb_strv notes = {0};
    if (!results->finished)
        lb_strv_add(&notes,
                    "The comparison is unfinished, with %zu of %zu runs; the same command goes on "
                    "from there.",
                    results->run_count, lb_results_planned(results));
    if (lb_machines_matter(results))
        lb_strv_add(&notes, "The runs were on several machines, whose speeds enter the medians and "
                            "the spread. A speed-up counts only rounds that have both of its "
                            "variants, ok, on one machine.");
    for (size_t i = 0; i < results->row_count; i++) {
        const lb_summary_row *row = &results->summary[i];
        for (size_t k = 0; k < row->notes.count; k++)
            lb_strv_add(&notes, "%s has no speed-up: %s", row->variant, row->notes.items[k]);
    }
    for (size_t i = 0; i < results->run_count; i++)
        if (!lb_compared_run_is_ok(&results->runs[i]))
            note_left_out(&results->runs[i], &notes);
    return notes;
}

#define ROW "%-*s  %10s  %-22s  %8s %-*s %s"
#define INTERVAL_HEAD "(95% interval)"

typedef struct {
    int variant, interval;
} column_widths;

static column_widths widths_of(const lb_results *results)
{
    column_widths widths = {(int)strlen("variant"), 0};
    for (const lb_summary_row *row = results->summary; row < results->summary + results->row_count;
         row++) {
        widths.variant = MAX(widths.variant, (int)strlen(LB_SHOWN_PATH(row->variant)));
        if (lb_interval_exists(row->speed_up_interval))
            widths.interval =
                MAX(widths.interval,
                    1 + (int)MAX(strlen(lb_table_cells(row).interval), strlen(INTERVAL_HEAD)));
    }
    return widths;
}

static void print_row(const lb_results *results, const lb_summary_row *row, const lb_sweep *sweep,
                      column_widths widths, FILE *out)
{
    lb_row_cells cells = lb_table_cells(row);
    fprintf(out, ROW, widths.variant, LB_SHOWN_PATH(row->variant), cells.median, cells.spread,
            cells.speed_up, widths.interval, cells.interval,
            lb_sprintf("%zu of %zu ok%s", row->ok, row->runs, row->is_void ? "; void" : "").text);
    if (strcmp(row->against, results->summary[0].variant) != 0 &&
        strcmp(row->against, row->variant) != 0)
        fprintf(out, "; against %s", LB_SHOWN(row->against));
    if (sweep->series > 1 && isfinite(row->in_series->ratio) &&
        strcmp(row->in_series->against, row->variant) != 0)
        fprintf(out, "; %sx over %s", lb_ratio_text(row->in_series->ratio).text,
                LB_SHOWN(sweep->keys[1].values.items[0]));
    if (row->published && *row->published)
        fprintf(out, "; published: %s", LB_SHOWN_PATH(row->published));
    if (row->greatest_part)
        fprintf(out, "; %.0f%% %s", 100 * row->greatest_part->share,
                LB_SHOWN_PATH(row->greatest_part->description));
    putc('\n', out);
}

void lb_table_print(const lb_results *results, FILE *out)
{
    const lb_experiment_spec *experiment = &results->experiment;
    column_widths widths = widths_of(results);
    lb_sweep sweep = lb_sweep_find(experiment);
    if (experiment->about && *experiment->about)
        fprintf(out, "%s\n", LB_SHOWN_PATH(experiment->about));
    fprintf(out, "%s\n" ROW "\n", LB_SHOWN(lb_experiment_quantity(experiment).text), widths.variant,
            "variant", "median", "spread", "speed-up", widths.interval,
            widths.interval ? INTERVAL_HEAD : "", "verdicts");
    for (size_t i = 0; i < results->row_count; i++)
        print_row(results, &results->summary[i], &sweep, widths, out);
    lb_sweep_clear(&sweep);
    lb_strv notes = lb_table_notes(results);
    for (size_t i = 0; i < notes.count; i++)
        fprintf(out, "%s%s\n", i ? "" : "\n", SHOWN_LINE(notes.items[i]));
    lb_strv_clear(&notes);
}
