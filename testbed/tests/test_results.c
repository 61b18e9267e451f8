/* Which runs of a comparison count, and how their measure is found. */
#include "common/tests/unit.h"

#include <math.h>
#include <stdlib.h>

#include "common/memory.h"
#include "testbed/compare/mca.h"
#include "testbed/compare/measurement.h"
#include "testbed/compare/rounds.h"
#include "testbed/compare/summary.h"
#include "testbed/compare/table.h"

/* The variants are JSON with apostrophes for quotation marks. A name and `set` may be left out. */
static lb_results results_of(const char *text, uint32_t repeats)
{
    char *copy = strdup(text);
    for (char *at = copy; (at = strchr(at, '\''));)
        *at = '"';
    json_t *variants = json_loads(copy, 0, NULL);
    free(copy);
    for (size_t i = 0; i < json_array_size(variants); i++)
        json_object_update_missing_new(
            json_array_get(variants, i),
            json_pack("{so s{}}", "name", json_sprintf("%zu", i), "set"));
    json_t *experiment = json_pack("{ss s{} s[] so ss}", "name", "test", "topology", "run",
                                   "variants", variants, "better", "lower");
    lb_results results;
    assert_true(lb_results_init(&results, experiment, &(lb_error){0}));
    results.repeats = repeats;
    json_decref(experiment);
    return results;
}

typedef struct {
    double seconds; /* of each job, and of the command */
    size_t jobs;
    int optical_bytes;
    bool degraded;
} outcome;

static void put(lb_results *results, outcome given)
{
    lb_logged_job jobs[] = {{.began = 0, .seconds = given.seconds},
                            {.began = given.seconds, .seconds = given.seconds}};
    lb_reported_link link = {.kind = "optical", .bytes = given.optical_bytes};
    char *reasons[] = {"late", "lossy"};
    lb_run_report report = {
        .seconds = given.seconds, .dilation = 1, .links = {&link, 1}, .jobs = {jobs, given.jobs}};
    if (given.degraded)
        report.fidelity = (lb_fidelity){LB_VERDICT_DEGRADED, {reasons, 2}};
    lb_compared_run run;
    assert_true(lb_measure_run(&results->experiment, &report, "", &run, &(lb_error){0}));
    lb_results_put(results, results->run_count, run);
    lb_summarise(results);
}

static void assert_printed(const lb_results *results, const char *part)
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
    lb_results results = results_of("[{'name': 'a'}, {'name': 'b'}]", 2);
    put(&results, (outcome){8, 1, .degraded = true});
    assert_printed(&results, "unfinished, with 1 of 4 runs");
    assert_printed(&results, "b has no speed-up: it has not run yet");
    put(&results, (outcome){2, .jobs = 1});
    assert_true(isnan(results.summary[0].median) && isnan(results.summary[1].speed_up));
    assert_printed(&results, "a has no speed-up: none of its runs is ok");
    put(&results, (outcome){100, 1, .degraded = true});
    assert_false(results.finished);
    put(&results, (outcome){6, .jobs = 1});
    assert_true(results.finished);
    assert_true(results.summary[0].median == 6 && results.summary[1].max == 2);
    assert_true(results.summary[1].speed_up == 3);
    assert_printed(&results, "b, repeat 2, is left out as degraded: late\n"
                             "b, repeat 2, is left out as degraded: lossy\n");
    lb_results_clear(&results);
}

static void a_run_that_lacks_jobs_fails_whenever_it_came(void **state)
{
    (void)state;
    lb_results results = results_of("[{'name': 'none'}, {'name': 'all'}, {'name': 'half'},"
                                    " {'name': 'meant', 'jobs': '1', 'against': 'all'}]",
                                    1);
    const size_t jobs[] = {0, 2, 1, 1};
    for (size_t i = 0; i < 4; i++)
        put(&results, (outcome){1, .jobs = jobs[i]});
    for (size_t i = 0; i < 4; i++)
        assert_int_equal(results.summary[i].ok, i % 2);
    assert_printed(&results, "none, repeat 1, is left out as failed: it ran 0 MPI jobs, where");
    assert_printed(&results, "half, repeat 1, is left out as failed: it ran 1 MPI job, where");
    assert_true(isnan(results.summary[1].speed_up) && results.summary[3].speed_up == 2);
    lb_results_clear(&results);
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
        lb_results results = results_of(sweeps[i].variants, 1);
        put(&results, (outcome){4, .jobs = 1});
        put(&results, (outcome){1, 1, .optical_bytes = sweeps[i].bytes});
        const bool *is_void = sweeps[i].is_void;
        for (size_t k = 0; k < 2; k++)
            assert_int_equal(results.summary[k].is_void, is_void[k]);
        double speed_up = results.summary[1].speed_up;
        assert_true(is_void[0] || is_void[1] ? isnan(speed_up) : speed_up == 4);
        lb_results_clear(&results);
    }
}

static void the_measure_is_the_last_number_printed_at_its_path(void **state)
{
    (void)state;
    lb_experiment_spec experiment = {.measure = "a.1.b"};
    lb_run_report report = {.seconds = 2};
    lb_compared_run run;
    lb_error error;
    const char *output = "{\"a\": [0, {\"b\": 1}]}\ntext\n{\"a\": [0, {\"b\": 7}]}\n{\"a\": 9}\n";
    assert_true(lb_measure_run(&experiment, &report, output, &run, &error));
    assert_true(run.value == 7 && run.seconds == 2);
    assert_false(lb_measure_run(&experiment, &report, "{\"a\": 9}", &run, &error));
    assert_contains(error.text, "no JSON object with a number at 'a.1.b'");
}

static void a_traced_variant_ends_with_its_greatest_part_over_all_jobs(void **state)
{
    (void)state;
    lb_results results = results_of("[{}]", 1);
    lb_path_part first[] = {{.description = "computing on h0", .seconds = 4},
                            {.description = "waiting for s0-s4", .seconds = 3}};
    lb_logged_job jobs[] = {
        {.seconds = 7, .critical_path = first, .critical_path_count = 2},
        {.began = 7, .seconds = 3, .critical_path = first + 1, .critical_path_count = 1}};
    lb_compared_run run;
    assert_true(lb_measure_run(&results.experiment, &(lb_run_report){.jobs = {jobs, 2}}, "", &run,
                               &(lb_error){0}));
    lb_results_put(&results, 0, run);
    lb_summarise(&results);
    assert_printed(&results, "1 of 1 ok; 60% waiting for s0-s4\n");
    lb_results_clear(&results);
}

static void a_great_slowdown_keeps_two_digits(void **state)
{
    (void)state;
    lb_row_cells cells =
        lb_table_cells(&(lb_summary_row){.speed_up = 0.0035, .speed_up_interval = {0.003, 0.126}});
    assert_string_equal(cells.speed_up, "0.0035x");
    assert_string_equal(cells.interval, "(0.0030 to 0.13)");
}

static void put_on(lb_results *results, size_t number, const char *machine, double value)
{
    lb_compared_run run = {.value = value, .machine = lb_strdup(machine)};
    run.fidelity.verdict = value > 0 ? LB_VERDICT_OK : LB_VERDICT_DEGRADED;
    lb_results_put(results, number, run);
    lb_summarise(results);
}

/* The runs are a b b a a b. b is twice as fast as a, and the machines' speeds are 1 : 10 : 100. */
static void a_speed_up_never_compares_machines(void **state)
{
    (void)state;
    lb_results results = results_of("[{}, {}]", 3);
    put_on(&results, 0, "fast", 2);
    put_on(&results, 1, "slow", 100);
    assert_true(isnan(results.summary[1].speed_up));
    assert_printed(&results, "1 has no speed-up: no round has it and the variant");
    put_on(&results, 1, "fast", 0);
    put_on(&results, 2, "middling", 10);
    put_on(&results, 3, "middling", 20);
    put_on(&results, 4, "slow", 200);
    put_on(&results, 5, "slow", 100);
    assert_true(results.finished && results.summary[1].speed_up == 2);
    assert_printed(&results, "The runs were on several machines");
    put_on(&results, 5, "fast", 1);
    assert_true(!results.finished && results.summary[1].speed_up == 2);
    lb_results_clear(&results);
}

static void a_round_begins_again_on_another_machine_unless_it_is_exact(void **state)
{
    (void)state;
    lb_results results = results_of("[{}, {}]", 2);
    for (size_t number = 0; number < 3; number++)
        put_on(&results, number, "one", 1);
    assert_false(lb_run_is_due(&results, 1, "other") || lb_run_is_due(&results, 2, "one"));
    assert_true(lb_run_is_due(&results, 2, "other") && lb_run_is_due(&results, 3, "one"));
    results.is_exact = true;
    assert_false(lb_run_is_due(&results, 2, "other"));
    lb_results_clear(&results);
}

static void a_later_run_is_kept_and_counts_in_its_turn(void **state)
{
    (void)state;
    lb_results first = results_of("[{}, {}]", 2);
    put_on(&first, 2, "one", 3);
    put_on(&first, 1, "one", 2);
    assert_true(first.run_count == 0 && first.summary[1].runs == 0);
    json_t *json = lb_results_encode(&first);
    lb_results results;
    assert_true(lb_results_decode(json, &results, &(lb_error){0}));
    lb_results_set_repeats(&results, 1);
    put_on(&results, 0, "one", 1);
    assert_true(results.finished && results.run_count == 2 && results.runs[1].value == 2);
    lb_results_set_repeats(&results, 2);
    assert_true(results.run_count == 3 && results.runs[2].value == 3 && !results.later_runs);
    json_decref(json);
    lb_results_clear(&first);
    lb_results_clear(&results);
}

static bool fixes_codec(const char *line)
{
    return lb_mca_fixes_codec(&(lb_strv){(char *[]){(char *)line, NULL}, 1});
}

static void only_a_codec_that_is_surely_named_is_fixed(void **state)
{
    (void)state;
    assert_true(fixes_codec("env LAMBDABED_SETUP=btl OMPI_MCA_btl=self,tcp mpirun a.out"));
    assert_true(fixes_codec("mpirun --mca btl_lambda_compress 'lz4' a.out"));
    assert_true(fixes_codec("mpirun --mca btl self,tcp a.out"));
    assert_false(fixes_codec("mpirun a.out"));
    assert_false(fixes_codec("sh -c 'mpirun --mca btl_lambda_compress off a; mpirun b'"));
    assert_false(fixes_codec("mpirun --mca btl self,lambda a.out"));
    assert_false(fixes_codec("mpirun --mca btl ^tcp a.out"));
    assert_false(fixes_codec("mpirun --mca btl_lambda_compress $CODEC a.out"));
    assert_false(
        fixes_codec("OMPI_MCA_btl_lambda_compress=off mpirun -mca btl_lambda_compress auto"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_runs_that_are_ok_count),
        cmocka_unit_test(a_run_that_lacks_jobs_fails_whenever_it_came),
        cmocka_unit_test(circuits_that_carry_nothing_are_void_but_for_a_control),
        cmocka_unit_test(the_measure_is_the_last_number_printed_at_its_path),
        cmocka_unit_test(a_traced_variant_ends_with_its_greatest_part_over_all_jobs),
        cmocka_unit_test(a_great_slowdown_keeps_two_digits),
        cmocka_unit_test(a_speed_up_never_compares_machines),
        cmocka_unit_test(a_round_begins_again_on_another_machine_unless_it_is_exact),
        cmocka_unit_test(a_later_run_is_kept_and_counts_in_its_turn),
        cmocka_unit_test(only_a_codec_that_is_surely_named_is_fixed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
