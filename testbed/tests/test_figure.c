/* A comparison's figure: its axes, and what it does not draw. */
#include "common/tests/unit.h"

#include <stdlib.h>

#include "common/memory.h"
#include "testbed/compare/summary.h"
#include "testbed/figure/figure.h"
#include "testbed/figure/key_axis.h"
#include "testbed/figure/value_axis.h"
#include "topologies/model/experiment_file.h"

static void a_key_is_numeric_where_its_unit_is_beyond_doubt(void **state)
{
    (void)state;
    const struct {
        char *key, *values[5];
        const char *title, *labels;
        lb_axis_kind kind;
    } cases[] = {
        {"rate", {"1G", "10Mbit", "100Mbit"}, "rate (Mbit/s)", "10 100 1000", LB_AXIS_LOGARITHMIC},
        {"delay", {"0", "500us", "1ms"}, "delay (\u00b5s)", "0 500 1000", LB_AXIS_LINEAR},
        {"env.S", {"1KiB", "32KiB", "1MiB"}, "S (KiB)", "1 32 1024", LB_AXIS_LOGARITHMIC},
        {"env.S", {"1MB", "2MB", "3MB"}, "S (MB)", "1 2 3", LB_AXIS_LINEAR},
        {"env.N", {"1", "2", "5", "10"}, "N", "1 2 5 10", LB_AXIS_LOGARITHMIC},
        {"loss", {"0", "0.5%", "1%"}, "loss (%)", "0 0.5 1", LB_AXIS_LINEAR},
        {"awg.length", {"10m", "2km"}, "awg.length (m)", "10 2000", LB_AXIS_LINEAR},
        {"env.S", {"2M", "1M"}, "S", "2M 1M", LB_AXIS_CATEGORIES},
        {"rate", {"1Gbit", "unlimited"}, "rate", "1Gbit unlimited", LB_AXIS_CATEGORIES},
        {"rate", {"1Gbit", "1000Mbit"}, "rate", "1Gbit 1000Mbit", LB_AXIS_CATEGORIES},
        {"delay", {"0", "1us", "1ms"}, "delay", "0 1us 1ms", LB_AXIS_CATEGORIES},
        {"seed", {"1", "2", "3"}, "seed", "1 2 3", LB_AXIS_CATEGORIES},
    };
    for (size_t i = 0; i < LB_COUNT(cases); i++) {
        lb_swept_key key = {.name = cases[i].key};
        lb_strv_extend(&key.values, cases[i].values);
        lb_key_axis axis = lb_key_axis_of(&key);
        lb_text labels = {""};
        for (size_t k = 0; k < axis.tick_count; k++)
            labels = lb_sprintf("%s %s", labels.text, axis.ticks[k].label);
        assert_string_equal(axis.title.text, cases[i].title);
        assert_string_equal(labels.text + 1, cases[i].labels);
        assert_int_equal(axis.kind, cases[i].kind);
        free(axis.ticks);
        lb_strv_clear(&key.values);
    }
}

static void any_values_lie_on_their_axis(void **state)
{
    (void)state;
    const double pairs[][2] = {{0, 0}, {-3, 7}, {-5, -1}, {1e-9, 1e9}, {0.3, 0.6}, {NAN, 1}};
    for (size_t i = 0; i < 2 * LB_COUNT(pairs); i++) {
        const double *pair = pairs[i / 2];
        lb_estimate estimates[] = {{pair[0], LB_NO_INTERVAL}, {pair[1], {pair[1], 1e30}}};
        lb_value_axis axis = lb_value_axis_fit(estimates, 2, i % 2);
        double end = axis.ticks[axis.tick_count - 1];
        assert_true(axis.ticks[0] <= fmin(pair[0], pair[1]) && axis.ticks[0] < end);
        assert_true(end >= pair[1] && end < 1e13);
    }
}

/* Each run's value is 100 times its variant's index from 1, and its repeat from 0. */
static lb_results results_of(const char *vary_text, uint32_t repeats)
{
    json_t *vary = json_loads(vary_text, 0, NULL);
    json_t *experiment =
        json_pack("{ss s{} s[] so ss}", "name", "<&>", "topology", "run", "variants",
                  lb_experiment_cross(vary, &(lb_error){0}), "better", "lower");
    lb_results results;
    assert_true(lb_results_init(&results, experiment, &(lb_error){0}));
    results.repeats = repeats;
    for (size_t i = 0; i < lb_results_planned(&results); i++) {
        size_t value = 100 * (lb_results_variant_index(&results, i) + 1) +
                       i / results.experiment.variant_count;
        lb_results_put(&results, i, (lb_compared_run){.value = (double)value});
    }
    json_decref(experiment);
    json_decref(vary);
    return results;
}

static char *figure_of(lb_results *results)
{
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    lb_summarise(results);
    lb_figure_svg(out, results);
    fclose(out);
    lb_results_clear(results);
    assert_null(strstr(text, "nan"));
    return text;
}

static size_t count_of(const char *text, const char *part)
{
    size_t count = 0;
    for (; (text = strstr(text, part)); text++)
        count++;
    return count;
}

static void further_keys_make_series_and_panels(void **state)
{
    (void)state;
    lb_results results =
        results_of("{\"one\": [\"1\"], \"x\": [\"1\", \"2\"], \"s\": [\"a\", \"<b>\"],"
                   " \"p\": [\"c\", \"d\"]}",
                   3);
    char *svg = figure_of(&results);
    assert_int_equal(count_of(svg, "class=\"median\""), 8);
    assert_contains(svg, ">p = d</text>");
    assert_contains(svg, ">&#60;b&#62;</text>");
    assert_contains(svg,
                    "class=\"median\"><title>one=1 x=2 s=&#60;b&#62; p=d: 801 (798.5 to 803.5)");
    assert_contains(svg, "class=\"speed-up\"><title>one=1 x=2 s=&#60;b&#62; p=d: 0.7503 (");
    assert_contains(svg, "class=\"whisker\"");
    free(svg);
}

static void what_is_not_good_is_not_drawn(void **state)
{
    (void)state;
    for (int as_list = 0; as_list < 2; as_list++) {
        lb_results results = results_of("{\"x\": [\"1\", \"2\", \"3\"]}", 1);
        results.experiment.variants[0].name[0] = as_list ? 'y' : 'x';
        results.runs[1].fidelity.verdict = LB_VERDICT_DEGRADED;
        lb_strv_add(&results.runs[2].void_reasons, "no effect");
        char *svg = figure_of(&results);
        assert_int_equal(count_of(svg, "class=\"median\""), 1);
        assert_int_equal(count_of(svg, "class=\"bar\""), as_list);
        assert_int_equal(count_of(svg, "whisker"), 0);
        assert_contains(svg, "void");
        assert_contains(svg, as_list ? ">no run is ok<" : "x=2 (no");
        free(svg);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_key_is_numeric_where_its_unit_is_beyond_doubt),
        cmocka_unit_test(any_values_lie_on_their_axis),
        cmocka_unit_test(further_keys_make_series_and_panels),
        cmocka_unit_test(what_is_not_good_is_not_drawn),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
