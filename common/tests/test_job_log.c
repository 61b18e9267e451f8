/* Reading jobs and their times from a job log, also from a damaged one. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/abi/job_log.h"
#include "common/clock.h"
#include "common/tests/unit.h"

static char path[32];

static int create_log(void **state)
{
    (void)state;
    snprintf(path, sizeof path, "/tmp/job-log-XXXXXX");
    return close(mkstemp(path));
}

static int remove_log(void **state)
{
    (void)state;
    return unlink(path);
}

static void note(const char *job, uint32_t rank, const char *fact, json_int_t value)
{
    lb_error error;
    lb_job_log_author author = {.label = job, .job = job, .rank = rank, .host = rank ? "h1" : "h0"};
    assert_true(lb_job_log_append(path, &author, json_pack("{sI}", fact, value), &error));
}

static void expect_jobs(const char *label, const char *expected)
{
    lb_job_list list;
    assert_true(lb_job_log_read(path, label, &list, &(lb_error){0}));
    json_t *jobs = json_array();
    for (size_t i = 0; i < list.count; i++)
        json_array_append_new(jobs, lb_record_encode(&lb_logged_job_type, &list.items[i]));
    lb_job_list_clear(&list);
    char *text = json_dumps(jobs, JSON_COMPACT);
    for (char *quote = strchr(text, '"'); quote; quote = strchr(quote, '"'))
        *quote = '\'';
    assert_string_equal(text, expected);
    free(text);
    json_decref(jobs);
}

static void a_job_spans_its_ranks_and_unmeasured_counters_are_null(void **state)
{
    (void)state;
    note("a", 1, "started", 1 * LB_SECOND);
    note("a", 0, "started", 2 * LB_SECOND);
    note("a", 1, "finished", 3 * LB_SECOND);
    note("a", 0, "finished", 5 * LB_SECOND);
    note("a", 0, "wire_bytes", 7);
    expect_jobs(NULL, "[{'began':0.0,'seconds':4.0,'ranks':["
                      "{'rank':0,'host':'h0','payload_bytes':null,'wire_bytes':7,"
                      "'relayed_bytes':null},"
                      "{'rank':1,'host':'h1','payload_bytes':null,'wire_bytes':null,"
                      "'relayed_bytes':null}]}]");
}

static void a_label_picks_its_jobs_and_an_unfinished_one_has_no_time(void **state)
{
    (void)state;
    note("a", 1, "started", 1 * LB_SECOND);
    note("b", 0, "started", 2 * LB_SECOND);
    expect_jobs("b",
                "[{'began':1.0,'seconds':null,'ranks':[{'rank':0,'host':'h0','payload_bytes':null,"
                "'wire_bytes':null,'relayed_bytes':null}]}]");
    expect_jobs("c", "[]");
}

static void the_time_of_jobs_that_overlap_counts_once(void **state)
{
    (void)state;
    static const struct {
        const char *job;
        lb_time from, to;
    } spans[] = {{"a", 1, 5}, {"b", 2, 3}, {"c", 4, 7}, {"d", 10, 12}};
    for (size_t i = 0; i < sizeof spans / sizeof *spans; i++) {
        note(spans[i].job, 0, "started", spans[i].from * LB_SECOND);
        note(spans[i].job, 0, "finished", spans[i].to * LB_SECOND);
    }
    lb_job_list jobs;
    assert_true(lb_job_log_read(path, NULL, &jobs, &(lb_error){0}));
    assert_true(lb_job_list_seconds(&jobs) == 8);
    assert_true(lb_job_list_runs_at(&jobs, 5.5) && lb_job_list_runs_at(&jobs, 10));
    assert_false(lb_job_list_runs_at(&jobs, 7) || lb_job_list_runs_at(&jobs, 12));
    jobs.items[3].seconds = NAN;
    assert_true(isnan(lb_job_list_seconds(&jobs)) && lb_job_list_runs_at(&jobs, 12));
    lb_job_list_clear(&jobs);
}

static void unknown_facts_are_passed_on_and_a_torn_line_is_skipped(void **state)
{
    (void)state;
    note("a", 0, "started", 1 * LB_SECOND);
    note("a", 0, "fragments", 5);
    note("a", 0, "id", 3);
    FILE *file = fopen(path, "ae");
    fputs("{\"job\":\"a\",\"rank\":1,", file);
    fclose(file);
    expect_jobs(NULL, "[{'id':3,'began':0.0,'seconds':null,'ranks':[{'rank':0,'host':'h0',"
                      "'payload_bytes':null,'wire_bytes':null,'relayed_bytes':null,"
                      "'fragments':5}]}]");
}

static void a_known_fact_of_the_wrong_type_is_an_error(void **state)
{
    (void)state;
    note("a", 0, "dsm", 1);
    lb_job_list jobs;
    lb_error error;
    assert_false(lb_job_log_read(path, NULL, &jobs, &error));
    assert_contains(error.text, "'dsm' is not an object");
    assert_null(jobs.items);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(a_job_spans_its_ranks_and_unmeasured_counters_are_null,
                                        create_log, remove_log),
        cmocka_unit_test_setup_teardown(a_label_picks_its_jobs_and_an_unfinished_one_has_no_time,
                                        create_log, remove_log),
        cmocka_unit_test_setup_teardown(the_time_of_jobs_that_overlap_counts_once, create_log,
                                        remove_log),
        cmocka_unit_test_setup_teardown(unknown_facts_are_passed_on_and_a_torn_line_is_skipped,
                                        create_log, remove_log),
        cmocka_unit_test_setup_teardown(a_known_fact_of_the_wrong_type_is_an_error, create_log,
                                        remove_log),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
