#include "common/tests/unit.h"

#include <stdlib.h>

#include "common/json.h"
#include "testbed/compare/results.h"
#include "testbed/compare/summary.h"
#include "testbed/compare/table.h"

/* JSON with apostrophes for quotation marks. */
static json_t *parse(const char *text)
{
    char *copy = strdup(text);
    for (char *at = copy; (at = strchr(at, '\''));)
        *at = '"';
    json_t *value = json_loads(copy, 0, NULL);
    assert_non_null(value);
    free(copy);
    return value;
}

static json_t *results_of(const char *variants, int repeats)
{
    json_t *experiment = json_pack("{so}", "variants", parse(variants));
    json_t *results = lb_results_new(experiment);
    json_object_set_new(results, "repeats", json_integer(repeats));
    json_decref(experiment);
    return results;
}

typedef struct {
    double seconds; /* of each job, and of the command */
    int jobs, optical_bytes;
    bool degraded;
} outcome;

static void put(json_t *results, outcome run)
{
    json_t *jobs = json_array();
    for (int i = 0; i < run.jobs; i++)
        json_array_append_new(jobs, json_pack("{sf}", "seconds", run.seconds));
    json_t *report =
        json_pack("{sf so so s[{ss si}]}", "seconds", run.seconds, "jobs", jobs, "fidelity",
                  parse(run.degraded ? "{'verdict': 'degraded', 'reasons': ['late', 'lossy']}"
                                     : "{'verdict': 'ok', 'reasons': []}"),
                  "links", "kind", "optical", "bytes", run.optical_bytes);
    lb_error error;
    assert_true(lb_results_put(results, json_array_size(json_object_get(results, "runs")), report,
                               "", "", &error));
    json_decref(report);
    lb_summarise(results);
}

/* 0 for none. */
static double cell(const json_t *results, size_t row, const char *key)
{
    return lb_json_number(json_array_get(json_object_get(results, "summary"), row), key);
}

static void assert_printed(const json_t *results, const char *part)
{
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    lb_table_print(results, out);
    fclose(out);
    assert_contains(text, part);
    free(text);
}

static void only_runs_that_are_ok_count(void **state)
{
    (void)state;
    json_t *results = results_of("[{'name': 'a'}, {'name': 'b'}]", 2);
    put(results, (outcome){8, 1, .degraded = true});
    assert_printed(results, "unfinished, with 1 of 4 runs");
    assert_printed(results, "b has no speed-up: it has not run yet");
    put(results, (outcome){2, .jobs = 1});
    assert_true(cell(results, 0, "median") == 0 && cell(results, 1, "speed_up") == 0);
    assert_printed(results, "a has no speed-up: none of its runs is ok");
    put(results, (outcome){100, 1, .degraded = true});
    assert_true(json_is_false(json_object_get(results, "finished")));
    put(results, (outcome){6, .jobs = 1});
    assert_true(json_is_true(json_object_get(results, "finished")));
    assert_true(cell(results, 0, "median") == 6 && cell(results, 1, "max") == 2);
    assert_true(cell(results, 1, "speed_up") == 3);
    assert_printed(results, "b, repeat 2, is left out as degraded: late\n"
                            "b, repeat 2, is left out as degraded: lossy\n");
    json_decref(results);
}

static void a_run_that_lacks_jobs_fails_whenever_it_came(void **state)
{
    (void)state;
    json_t *results = results_of("[{'name': 'none'}, {'name': 'all'}, {'name': 'half'},"
                                 " {'name': 'meant', 'jobs': '1', 'against': 'all'}]",
                                 1);
    const int jobs[] = {0, 2, 1, 1};
    for (size_t i = 0; i < 4; i++)
        put(results, (outcome){1, .jobs = jobs[i]});
    for (size_t i = 0; i < 4; i++)
        assert_true(cell(results, i, "ok") == (double)(i % 2));
    assert_printed(results, "none, repeat 1, is left out as failed: it ran 0 MPI jobs, where");
    assert_printed(results, "half, repeat 1, is left out as failed: it ran 1 MPI job, where");
    assert_true(cell(results, 1, "speed_up") == 0 && cell(results, 3, "speed_up") == 2);
    json_decref(results);
}

static void circuits_that_carry_nothing_are_void_but_for_a_control(void **state)
{
    (void)state;
    const struct {
        const char *variants;
        int bytes; /* of the second; the first carries none */
        bool is_void[2];
    } sweeps[] = {
        {"[{'set': {'circuits': '1'}}, {'set': {'circuits': '2'}}]", 0, {true, true}},
        {"[{'set': {'circuits': '0'}}, {'set': {'circuits': '2'}}]", 0, {false, true}},
        {"[{'set': {'Plan': 'None'}}, {'set': {'Plan': 'online'}}]", 9, {false, false}},
        {"[{'set': {'plan': 'static'}}, {'set': {'plan': 'online'}}]", 9, {true, false}},
        {"[{'set': {'plan': 'none', 'circuits': '2'}}, {'set': {}}]", 9, {false, false}},
        {"[{'set': {'plan': 'none', 'circuits': '2'}}, {'set': {}}]", 0, {true, false}},
        {"[{'set': {'optical.threshold': '1GiB'}}, {'set': {}}]", 9, {false, false}},
        {"[{'set': {'optical.rate': '1Gbit'}}, {'set': {'awg.rate': '1Gbit'}}]", 0, {true, true}},
    };
    for (size_t i = 0; i < sizeof sweeps / sizeof *sweeps; i++) {
        json_t *results = results_of(sweeps[i].variants, 1);
        for (size_t k = 0; k < 2; k++)
            json_object_set_new(json_array_get(lb_results_variants(results), k), "name",
                                json_sprintf("%zu", k));
        put(results, (outcome){4, .jobs = 1});
        put(results, (outcome){1, 1, .optical_bytes = sweeps[i].bytes});
        const bool *is_void = sweeps[i].is_void;
        for (size_t k = 0; k < 2; k++) {
            const json_t *row = json_array_get(json_object_get(results, "summary"), k);
            assert_int_equal(json_is_true(json_object_get(row, "void")), is_void[k]);
        }
        assert_true(cell(results, 1, "speed_up") == (is_void[0] || is_void[1] ? 0 : 4));
        json_decref(results);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_runs_that_are_ok_count),
        cmocka_unit_test(a_run_that_lacks_jobs_fails_whenever_it_came),
        cmocka_unit_test(circuits_that_carry_nothing_are_void_but_for_a_control),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
