#include "testbed/compare/results.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "common/memory.h"
#include "topologies/model/experiment_file.h"

// clang-format off
static const lb_record_type bytes_type = LB_RECORD_TYPE(lb_bytes_by_kind,
    LB_FIELD(lb_bytes_by_kind, host),
    LB_FIELD(lb_bytes_by_kind, uplink),
    LB_FIELD(lb_bytes_by_kind, direct),
    LB_FIELD(lb_bytes_by_kind, optical),
    LB_FIELD(lb_bytes_by_kind, awg));

static const lb_record_type interval_type = LB_RECORD_TYPE(lb_interval,
    LB_FIELD(lb_interval, low, .nullable = true),
    LB_FIELD(lb_interval, high, .nullable = true));

static const lb_record_type series_speed_up_type = LB_RECORD_TYPE(lb_series_speed_up,
    LB_FIELD(lb_series_speed_up, against),
    LB_FIELD(lb_series_speed_up, ratio, .key = "speed_up", .nullable = true),
    LB_FIELD(lb_series_speed_up, interval, .key = "speed_up_interval", .type = &interval_type));

static const lb_record_type greatest_part_type = LB_RECORD_TYPE(lb_greatest_part,
    LB_FIELD(lb_greatest_part, description),
    LB_FIELD(lb_greatest_part, share));

/* In these tables, a key is optional if release 0.1.0 did not write it. */
static const lb_record_type run_type = LB_RECORD_TYPE(lb_compared_run,
    LB_FIELD(lb_compared_run, variant),
    LB_FIELD(lb_compared_run, repeat),
    LB_FIELD(lb_compared_run, value),
    LB_FIELD(lb_compared_run, seconds, .nullable = true),
    LB_FIELD(lb_compared_run, fidelity.verdict, .key = "verdict", .names = lb_verdict_names),
    LB_LIST_FIELD(lb_compared_run, fidelity.reasons.items, fidelity.reasons.count,
                  .key = "reasons"),
    LB_FIELD(lb_compared_run, bytes, .type = &bytes_type),
    LB_FIELD(lb_compared_run, jobs, .optional = true),
    LB_LIST_FIELD(lb_compared_run, void_reasons.items, void_reasons.count, .key = "void",
                  .optional = true),
    LB_FIELD(lb_compared_run, errors, .optional = true),
    LB_FIELD(lb_compared_run, dilation, .optional = true),
    LB_FIELD(lb_compared_run, report, .optional = true),
    LB_FIELD(lb_compared_run, trace, .optional = true),
    LB_POINTER_FIELD(lb_compared_run, greatest_part, .type = &greatest_part_type, .optional = true),
    LB_FIELD(lb_compared_run, machine, .optional = true));

const lb_record_type lb_summary_row_type = LB_RECORD_TYPE(lb_summary_row,
    LB_FIELD(lb_summary_row, variant),
    LB_FIELD(lb_summary_row, runs),
    LB_FIELD(lb_summary_row, ok),
    LB_FIELD(lb_summary_row, median, .nullable = true),
    LB_FIELD(lb_summary_row, min, .nullable = true),
    LB_FIELD(lb_summary_row, max, .nullable = true),
    LB_FIELD(lb_summary_row, published, .nullable = true),
    LB_FIELD(lb_summary_row, is_void, .key = "void", .optional = true),
    LB_LIST_FIELD(lb_summary_row, notes.items, notes.count, .key = "notes", .optional = true),
    LB_FIELD(lb_summary_row, against),
    LB_FIELD(lb_summary_row, speed_up, .nullable = true),
    LB_FIELD(lb_summary_row, median_interval, .type = &interval_type, .optional = true),
    LB_FIELD(lb_summary_row, speed_up_interval, .type = &interval_type, .optional = true),
    LB_POINTER_FIELD(lb_summary_row, in_series, .type = &series_speed_up_type, .optional = true),
    LB_POINTER_FIELD(lb_summary_row, greatest_part, .type = &greatest_part_type, .optional = true));

static const lb_record_type dependencies_type = LB_RECORD_TYPE(lb_dependencies,
    LB_FIELD(lb_dependencies, variables),
    LB_FIELD(lb_dependencies, files),
    LB_FIELD(lb_dependencies, outputs),
    LB_FIELD(lb_dependencies, variants));

/* Where two rows have one key, both are decoded and the later one is written. */
static const lb_record_type results_type = LB_RECORD_TYPE(lb_results,
    LB_FIELD(lb_results, format),
    LB_FIELD(lb_results, version),
    LB_FIELD(lb_results, experiment, .type = &lb_experiment_spec_type),
    LB_FIELD(lb_results, experiment_json, .key = "experiment"),
    LB_FIELD(lb_results, dilation),
    LB_LIST_FIELD(lb_results, summary, row_count, .type = &lb_summary_row_type),
    LB_LIST_FIELD(lb_results, runs, run_count, .type = &run_type),
    LB_POINTER_FIELD(lb_results, dependencies, .type = &dependencies_type, .optional = true),
    LB_FIELD(lb_results, repeats, .optional = true),
    LB_FIELD(lb_results, finished, .optional = true),
    LB_FIELD(lb_results, is_exact, .key = "exact", .optional = true),
    LB_LIST_FIELD(lb_results, later_runs, later_count, .type = &run_type, .optional = true,
                  .nullable = true));
// clang-format on

bool lb_results_init(lb_results *results, json_t *experiment, lb_error *error)
{
    *results = (lb_results){0};
    if (!lb_record_decode(&lb_experiment_spec_type, experiment, &results->experiment, error))
        return lb_bad_input(error, "in the experiment, %s", error->text);
    results->format = LB_COMPARISON_FORMAT;
    results->version = lb_strdup(LB_VERSION);
    results->experiment_json = json_incref(experiment);
    results->dilation = 1;
    return true;
}

/* What the other functions rely on, beyond the types of the fields. */
static bool check_consistency(const lb_results *results, lb_error *error)
{
    if (results->experiment.variant_count == 0)
        return lb_bad_input(error, "'experiment.variants' is empty");
    if (results->experiment.variant_count > LB_MAX_VARIANTS)
        return lb_bad_input(error, "'experiment.variants' has more than %d", LB_MAX_VARIANTS);
    if (results->dilation < 1)
        return lb_bad_input(error, "'dilation' is less than 1");
    for (size_t i = 0; i < results->run_count; i++)
        if (strcmp(results->runs[i].variant, lb_results_variant(results, i)->name) != 0)
            return lb_bad_input(error, "'runs[%zu].variant' is not the variant that was due", i);
    return true;
}

bool lb_results_decode(const json_t *json, lb_results *results, lb_error *error)
{
    *results = (lb_results){0};
    if (json_integer_value(json_object_get(json, "format")) != LB_COMPARISON_FORMAT)
        return lb_bad_input(error, "'format' is not %d", LB_COMPARISON_FORMAT);
    if (lb_record_decode(&results_type, json, results, error) && check_consistency(results, error))
        return true;
    lb_results_clear(results);
    return false;
}

json_t *lb_results_encode(const lb_results *results)
{
    return lb_record_encode(&results_type, results);
}

void lb_results_clear(lb_results *results)
{
    lb_record_clear(&results_type, results);
}

size_t lb_results_variant_index(const lb_results *results, size_t number)
{
    size_t count = results->experiment.variant_count;
    assert(count > 0);
    return number / count % 2 ? count - 1 - number % count : number % count;
}

const lb_variant *lb_results_variant(const lb_results *results, size_t number)
{
    return &results->experiment.variants[lb_results_variant_index(results, number)];
}

static uint32_t repeat_of(const lb_results *results, size_t number)
{
    return (uint32_t)(number / results->experiment.variant_count) + 1;
}

size_t lb_results_number_beside(const lb_results *results, size_t variant_index, size_t number)
{
    size_t first = number - number % results->experiment.variant_count;
    return first + lb_results_variant_index(results, first + variant_index);
}

static lb_compared_run *find_run(const lb_results *results, size_t number)
{
    if (number < results->run_count)
        return &results->runs[number];
    uint32_t repeat = repeat_of(results, number);
    for (size_t i = 0; i < results->later_count; i++) {
        lb_compared_run *run = &results->later_runs[i];
        if (run->repeat == repeat &&
            strcmp(run->variant, lb_results_variant(results, number)->name) == 0)
            return run;
    }
    return NULL;
}

const lb_compared_run *lb_results_run(const lb_results *results, size_t number)
{
    return find_run(results, number);
}

size_t lb_results_planned(const lb_results *results)
{
    size_t count = results->experiment.variant_count;
    size_t begun = howmany(results->run_count, count);
    size_t asked = MIN(MAX(results->repeats, 1), LB_MAX_REPEATS);
    return count * MAX(begun, asked);
}

void lb_compared_run_clear(lb_compared_run *run)
{
    lb_record_clear(&run_type, run);
}

void lb_compared_run_fail(lb_compared_run *run, const char *reason)
{
    if (lb_compared_run_has_failed(run))
        return;
    lb_fidelity failed = {0};
    lb_fidelity_lower(&failed, LB_VERDICT_FAILED, "%s", reason);
    lb_strv_extend(&failed.reasons, run->fidelity.reasons.items);
    lb_strv_clear(&run->fidelity.reasons);
    run->fidelity = failed;
}

/* A shell hides the failure of any command but its last, and a job that never ran takes no time, so
 * such a run would look fast. The run that has all its jobs may come later than one that lacks
 * some, so all runs are looked at again. */
static void fail_runs_that_lack_jobs(lb_results *results)
{
    size_t max = 0;
    for (size_t i = 0; i < results->run_count; i++)
        max = MAX(max, results->runs[i].jobs);
    for (size_t i = 0; i < results->run_count; i++) {
        const char *stated = lb_results_variant(results, i)->jobs;
        size_t expected = stated ? strtoul(stated, NULL, 10) : max;
        size_t jobs = results->runs[i].jobs;
        if (jobs >= expected)
            continue;
        char *reason = lb_format("it ran %zu MPI job%s, where %s %zu%s", jobs, jobs == 1 ? "" : "s",
                                 stated ? "its variant states" : "another run had", expected,
                                 stated ? "" : "; if that is meant, give the variant 'jobs'");
        lb_compared_run_fail(&results->runs[i], reason);
        free(reason);
    }
}

static void append(lb_results *results, lb_compared_run run)
{
    results->runs = lb_realloc(results->runs, results->run_count + 1, sizeof run);
    results->runs[results->run_count++] = run;
}

static void admit_later_runs(lb_results *results)
{
    for (lb_compared_run *next = NULL; results->run_count < lb_results_planned(results) &&
                                       (next = find_run(results, results->run_count));) {
        append(results, *next);
        *next = results->later_runs[--results->later_count];
    }
    if (results->later_count == 0) {
        free(results->later_runs);
        results->later_runs = NULL;
    }
    fail_runs_that_lack_jobs(results);
}

void lb_results_put(lb_results *results, size_t number, lb_compared_run run)
{
    run.variant = lb_strdup(lb_results_variant(results, number)->name);
    run.repeat = repeat_of(results, number);
    lb_compared_run *earlier = find_run(results, number);
    if (earlier) {
        lb_compared_run_clear(earlier);
        *earlier = run;
    } else if (number == results->run_count) {
        append(results, run);
    } else {
        results->later_runs = lb_realloc(results->later_runs, results->later_count + 1, sizeof run);
        results->later_runs[results->later_count++] = run;
    }
    admit_later_runs(results);
}

void lb_results_set_repeats(lb_results *results, uint32_t repeats)
{
    results->repeats = repeats;
    admit_later_runs(results);
}
