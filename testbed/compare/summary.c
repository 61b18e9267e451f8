#include "testbed/compare/summary.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/memory.h"
#include "testbed/compare/void_variants.h"

static int compare_numbers(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void add_median(const lb_results *results, size_t index, lb_summary_row *row)
{
    double *values = lb_calloc(results->run_count, sizeof *values);
    for (size_t i = 0; i < results->run_count; i++) {
        if (lb_results_variant_index(results, i) != index)
            continue;
        row->runs++;
        if (lb_compared_run_is_ok(&results->runs[i]))
            values[row->ok++] = results->runs[i].value;
    }
    qsort(values, row->ok, sizeof *values, compare_numbers);
    row->median = row->ok ? (values[(row->ok - 1) / 2] + values[row->ok / 2]) / 2 : NAN;
    row->min = row->ok ? values[0] : NAN;
    row->max = row->ok ? values[row->ok - 1] : NAN;
    free(values);
}

/* The baseline is an earlier row, or the first. */
static const lb_summary_row *baseline_of(const lb_results *results, size_t index)
{
    const char *against = results->experiment.variants[index].against;
    for (size_t i = 0; against && i < index; i++)
        if (strcmp(results->summary[i].variant, against) == 0)
            return &results->summary[i];
    return &results->summary[0];
}

static const char *why_no_speed_up(const lb_summary_row *row, const lb_summary_row *baseline)
{
    if (row->runs == 0)
        return "it has not run yet";
    if (row->ok == 0)
        return "none of its runs is ok";
    if (baseline->is_void)
        return "the variant that it is set against is void";
    if (baseline->ok == 0)
        return "the variant that it is set against has no run that is ok";
    if (row->median <= 0 || baseline->median <= 0)
        return "a ratio needs two medians above 0";
    return NULL;
}

/* The earlier rows are complete. */
static void fill_row(lb_results *results, size_t index)
{
    const lb_variant *variant = &results->experiment.variants[index];
    lb_summary_row *row = &results->summary[index];
    *row = (lb_summary_row){.variant = lb_strdup(variant->name),
                            .published = variant->published ? lb_strdup(variant->published) : NULL,
                            .notes = lb_void_reasons_of_variant(results, index),
                            .speed_up = NAN};
    row->is_void = row->notes.count > 0;
    add_median(results, index, row);
    const lb_summary_row *baseline = baseline_of(results, index);
    row->against = lb_strdup(baseline->variant);
    if (row->is_void)
        return;
    const char *obstacle = why_no_speed_up(row, baseline);
    if (obstacle)
        lb_strv_add(&row->notes, "%s", obstacle);
    else if (results->experiment.better == LB_HIGHER_IS_BETTER)
        row->speed_up = row->median / baseline->median;
    else
        row->speed_up = baseline->median / row->median;
}

void lb_summarise(lb_results *results)
{
    for (size_t i = 0; i < results->row_count; i++)
        lb_record_clear(&lb_summary_row_type, &results->summary[i]);
    results->row_count = results->experiment.variant_count;
    results->summary = lb_realloc(results->summary, results->row_count, sizeof *results->summary);
    for (size_t i = 0; i < results->row_count; i++)
        fill_row(results, i);
    results->finished = results->run_count == lb_results_planned(results);
}
