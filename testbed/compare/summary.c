#include "testbed/compare/summary.h"

#include <stdlib.h>
#include <string.h>

#include "common/json.h"
#include "common/memory.h"
#include "testbed/compare/void_variants.h"
#include "testbed/compare/results.h"

static int compare_numbers(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static json_t *runs_of(const json_t *results, size_t variant)
{
    json_t *own = json_array();
    size_t index = 0;
    json_t *run = NULL;
    json_array_foreach (json_object_get(results, "runs"), index, run)
        if (lb_results_turn(results, index) == variant)
            json_array_append(own, run);
    return own;
}

static void add_median(json_t *row, const json_t *runs)
{
    double *values = lb_calloc(json_array_size(runs) + 1, sizeof *values);
    size_t count = 0;
    size_t index = 0;
    const json_t *run = NULL;
    json_array_foreach (runs, index, run)
        if (lb_run_is_ok(run))
            values[count++] = lb_json_number(run, "value");
    qsort(values, count, sizeof *values, compare_numbers);
    json_object_set_new(row, "ok", json_integer((json_int_t)count));
    json_object_update_new(row, count ? json_pack("{sf sf sf}", "median",
                                                  (values[(count - 1) / 2] + values[count / 2]) / 2,
                                                  "min", values[0], "max", values[count - 1])
                                      : json_pack("{sn sn sn}", "median", "min", "max"));
    free(values);
}

static json_t *row_of(const json_t *results, size_t number)
{
    const json_t *variant = json_array_get(lb_results_variants(results), number);
    json_t *runs = runs_of(results, number);
    json_t *notes = lb_effect_check_variant(variant, runs, json_object_get(results, "runs"));
    json_t *row = json_pack("{ss sI}", "variant", lb_json_text(variant, "name"), "runs",
                            (json_int_t)json_array_size(runs));
    add_median(row, runs);
    json_object_update_new(row, json_pack("{sO? sb so}", "published",
                                          json_object_get(variant, "published"), "void",
                                          json_array_size(notes) > 0, "notes", notes));
    json_decref(runs);
    return row;
}

static const char *obstacle(const json_t *row, const json_t *base)
{
    if (lb_json_integer(row, "runs") == 0)
        return "it has not run yet";
    if (lb_json_integer(row, "ok") == 0)
        return "none of its runs is ok";
    if (json_is_true(json_object_get(base, "void")))
        return "the variant that it is set against is void";
    if (lb_json_integer(base, "ok") == 0)
        return "the variant that it is set against has no run that is ok";
    if (lb_json_number(row, "median") <= 0 || lb_json_number(base, "median") <= 0)
        return "a ratio needs two medians above 0";
    return NULL;
}

static void add_speed_up(const json_t *results, const json_t *summary, size_t number)
{
    const json_t *against =
        json_object_get(json_array_get(lb_results_variants(results), number), "against");
    const json_t *base = json_array_get(summary, 0);
    for (size_t i = 0; i < number; i++)
        if (json_equal(json_object_get(json_array_get(summary, i), "variant"), against))
            base = json_array_get(summary, i);
    json_t *row = json_array_get(summary, number);
    json_object_update_new(
        row, json_pack("{sO sn}", "against", json_object_get(base, "variant"), "speed_up"));
    if (json_is_true(json_object_get(row, "void")))
        return;
    if (obstacle(row, base)) {
        json_array_append_new(json_object_get(row, "notes"), json_string(obstacle(row, base)));
        return;
    }
    double ratio = lb_json_number(base, "median") / lb_json_number(row, "median");
    bool higher =
        strcmp(lb_json_text(json_object_get(results, "experiment"), "better"), "higher") == 0;
    json_object_set_new(row, "speed_up", json_real(higher ? 1 / ratio : ratio));
}

void lb_summarise(json_t *results)
{
    json_t *summary = json_array();
    for (size_t i = 0; i < json_array_size(lb_results_variants(results)); i++) {
        json_array_append_new(summary, row_of(results, i));
        add_speed_up(results, summary, i);
    }
    json_object_set_new(results, "summary", summary);
    json_object_set_new(results, "finished",
                        json_boolean(json_array_size(json_object_get(results, "runs")) ==
                                     lb_results_planned(results)));
}
