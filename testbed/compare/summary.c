#include "testbed/compare/summary.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/memory.h"
#include "testbed/compare/rounds.h"
#include "testbed/compare/sweep.h"
#include "testbed/compare/void_variants.h"

static int compare_numbers(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* The values of the variant's runs that are ok, and that can be set against another variant's, or
 * against its own for all of them. The caller frees them. */
static lb_sorted_sample sample_of(const lb_results *results, size_t index, size_t other)
{
    lb_sorted_sample sample = {.values = lb_calloc(results->run_count, sizeof *sample.values)};
    bool needs_match = lb_machines_matter(results);
    for (size_t i = 0; i < results->run_count; i++)
        if (lb_results_variant_index(results, i) == index &&
            lb_compared_run_is_ok(&results->runs[i]) &&
            (!needs_match || lb_run_is_matched(results, i, other)))
            sample.values[sample.count++] = results->runs[i].value;
    qsort(sample.values, sample.count, sizeof *sample.values, compare_numbers);
    return sample;
}

static lb_greatest_part *greatest_part_at(const lb_results *results, size_t index, double value)
{
    for (size_t i = 0; i < results->run_count; i++) {
        const lb_compared_run *run = &results->runs[i];
        if (lb_results_variant_index(results, i) != index || !lb_compared_run_is_ok(run) ||
            run->value != value || !run->greatest_part)
            continue;
        lb_greatest_part *part = lb_malloc(sizeof *part);
        *part = (lb_greatest_part){lb_strdup(run->greatest_part->description),
                                   run->greatest_part->share};
        return part;
    }
    return NULL;
}

static void add_median(const lb_results *results, size_t index, lb_summary_row *row)
{
    for (size_t i = 0; i < results->run_count; i++)
        row->runs += lb_results_variant_index(results, i) == index;
    lb_sorted_sample sample = sample_of(results, index, index);
    row->ok = sample.count;
    row->median = lb_median(sample);
    row->median_interval = lb_median_interval(sample);
    row->min = row->ok ? sample.values[0] : NAN;
    row->max = row->ok ? sample.values[row->ok - 1] : NAN;
    if (row->ok)
        row->greatest_part = greatest_part_at(results, index, sample.values[(row->ok - 1) / 2]);
    free(sample.values);
}

/* The baseline is an earlier row, or the first. */
static size_t baseline_of(const lb_results *results, size_t index)
{
    const char *against = results->experiment.variants[index].against;
    for (size_t i = 0; against && i <= index; i++)
        if (strcmp(results->summary[i].variant, against) == 0)
            return i;
    return 0;
}

static double median_against(const lb_results *results, size_t index, size_t other)
{
    lb_sorted_sample sample = sample_of(results, index, other);
    double median = lb_median(sample);
    free(sample.values);
    return median;
}

static const char *why_no_speed_up(const lb_results *results, size_t index, size_t baseline_index)
{
    const lb_summary_row *row = &results->summary[index];
    const lb_summary_row *baseline = &results->summary[baseline_index];
    if (row->runs == 0)
        return "it has not run yet";
    if (row->ok == 0)
        return "none of its runs is ok";
    if (baseline->is_void)
        return "the variant that it is set against is void";
    if (baseline->ok == 0)
        return "the variant that it is set against has no run that is ok";
    double median = median_against(results, index, baseline_index);
    if (isnan(median))
        return "no round has it and the variant that it is set against, both ok, on one machine";
    if (median <= 0 || median_against(results, baseline_index, index) <= 0)
        return "a ratio needs two medians above 0";
    return NULL;
}

/* A variant's speed-up over itself is exactly 1, and so has no interval. */
static double speed_up_of(const lb_results *results, size_t index, size_t baseline,
                          lb_interval *interval)
{
    const lb_summary_row *rows = results->summary;
    *interval = LB_NO_INTERVAL;
    if (rows[index].is_void || why_no_speed_up(results, index, baseline))
        return NAN;
    bool higher = results->experiment.better == LB_HIGHER_IS_BETTER;
    size_t above = higher ? index : baseline;
    size_t below = higher ? baseline : index;
    lb_sorted_sample numerator = sample_of(results, above, below);
    lb_sorted_sample denominator = sample_of(results, below, above);
    double ratio = lb_median(numerator) / lb_median(denominator);
    if (index != baseline)
        *interval = lb_ratio_interval(numerator, denominator);
    free(numerator.values);
    free(denominator.values);
    return ratio;
}

/* The earlier rows are complete. */
static void fill_row(lb_results *results, const lb_sweep *sweep, size_t index)
{
    const lb_variant *variant = &results->experiment.variants[index];
    lb_summary_row *row = &results->summary[index];
    *row = (lb_summary_row){.variant = lb_strdup(variant->name),
                            .published = variant->published ? lb_strdup(variant->published) : NULL,
                            .notes = lb_void_reasons_of_variant(results, index)};
    row->is_void = row->notes.count > 0;
    add_median(results, index, row);
    size_t baseline = baseline_of(results, index);
    row->against = lb_strdup(results->summary[baseline].variant);
    row->speed_up = speed_up_of(results, index, baseline, &row->speed_up_interval);
    const char *obstacle = why_no_speed_up(results, index, baseline);
    if (obstacle && !row->is_void)
        lb_strv_add(&row->notes, "%s", obstacle);
    if (sweep->series == 1)
        return;
    baseline = lb_sweep_in_first_series(sweep, index);
    row->in_series = lb_malloc(sizeof *row->in_series);
    row->in_series->against = lb_strdup(results->summary[baseline].variant);
    row->in_series->ratio = speed_up_of(results, index, baseline, &row->in_series->interval);
}

void lb_summarise(lb_results *results)
{
    for (size_t i = 0; i < results->row_count; i++)
        lb_record_clear(&lb_summary_row_type, &results->summary[i]);
    results->row_count = results->experiment.variant_count;
    results->summary = lb_realloc(results->summary, results->row_count, sizeof *results->summary);
    lb_sweep sweep = lb_sweep_find(&results->experiment);
    for (size_t i = 0; i < results->row_count; i++)
        fill_row(results, &sweep, i);
    lb_sweep_clear(&sweep);
    results->finished = results->run_count == lb_results_planned(results);
    for (size_t i = 0; i < results->run_count; i += lb_runs_together(results))
        results->finished &= !lb_group_is_mixed(results, i);
}
