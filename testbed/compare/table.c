#include "testbed/compare/table.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "common/printable.h"

#define SHOWN_LINE(text) lb_printable((text), (char[2048]){0}, 2048)

lb_row_cells lb_table_cells(const lb_summary_row *row)
{
    lb_row_cells cells = {"-", "-", "-"};
    if (!isnan(row->median)) {
        snprintf(cells.median, sizeof cells.median, "%.4g", row->median);
        snprintf(cells.spread, sizeof cells.spread, "%.4g to %.4g", row->min, row->max);
    }
    if (isfinite(row->speed_up))
        snprintf(cells.speed_up, sizeof cells.speed_up, "%.2fx", row->speed_up);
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

static void print_row(const lb_summary_row *row, const lb_summary_row *first, int width, FILE *out)
{
    lb_row_cells cells = lb_table_cells(row);
    fprintf(out, "%-*s  %10s  %-22s  %8s  %zu of %zu ok%s", width, LB_SHOWN_PATH(row->variant),
            cells.median, cells.spread, cells.speed_up, row->ok, row->runs,
            row->is_void ? "; void" : "");
    if (strcmp(row->against, first->variant) != 0)
        fprintf(out, "; against %s", LB_SHOWN(row->against));
    if (row->published && *row->published)
        fprintf(out, "; published: %s", LB_SHOWN_PATH(row->published));
    putc('\n', out);
}

void lb_table_print(const lb_results *results, FILE *out)
{
    const lb_experiment_spec *experiment = &results->experiment;
    int width = (int)strlen("variant");
    for (size_t i = 0; i < results->row_count; i++)
        width = MAX(width, (int)strlen(LB_SHOWN_PATH(results->summary[i].variant)));
    if (experiment->about && *experiment->about)
        fprintf(out, "%s\n", LB_SHOWN_PATH(experiment->about));
    fprintf(out, "%s\n%-*s  %10s  %-22s  %8s  %s\n", LB_SHOWN(lb_experiment_unit(experiment)),
            width, "variant", "median", "spread", "speed-up", "verdicts");
    for (size_t i = 0; i < results->row_count; i++)
        print_row(&results->summary[i], &results->summary[0], width, out);
    lb_strv notes = lb_table_notes(results);
    for (size_t i = 0; i < notes.count; i++)
        fprintf(out, "%s%s\n", i ? "" : "\n", SHOWN_LINE(notes.items[i]));
    lb_strv_clear(&notes);
}

/* An apostrophe goes before a text that a spreadsheet would take for a formula. */
static void put_cell(FILE *out, const char *text, char separator)
{
    fputs(*text && strchr("=+-@\t\r", *text) ? "\"'" : "\"", out);
    for (; *text; text++)
        fprintf(out, *text == '"' ? "\"%c" : "%c", *text);
    fprintf(out, "\"%c", separator);
}

static void put_sentences(FILE *out, char *const *sentences, char separator)
{
    char *text = lb_strv_join(sentences, ". ");
    put_cell(out, text, separator);
    free(text);
}

void lb_table_csv(const lb_results *results, FILE *out)
{
    fputs("variant,measure,verdict,repeat,value,dilation,"
          "host_bytes,uplink_bytes,direct_bytes,optical_bytes,awg_bytes,reasons,void\n",
          out);
    for (size_t i = 0; i < results->run_count; i++) {
        const lb_compared_run *run = &results->runs[i];
        const lb_summary_row *row = &results->summary[lb_results_variant_index(results, i)];
        put_cell(out, run->variant, ',');
        put_cell(out, lb_experiment_unit(&results->experiment), ',');
        put_cell(out, lb_verdict_names[run->fidelity.verdict], ',');
        fprintf(out, "%u,%.12g,%g,", run->repeat, run->value, run->dilation);
        fprintf(out, "%" PRId64 ",%" PRId64 ",%" PRId64 ",%" PRId64 ",%" PRId64 ",",
                run->bytes.host, run->bytes.uplink, run->bytes.direct, run->bytes.optical,
                run->bytes.awg);
        put_sentences(out, run->fidelity.reasons.items, ',');
        put_sentences(out, row->is_void ? row->notes.items : NULL, '\n');
    }
}
