#include <stdlib.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/ledger.h"
#include "common/tests/unit.h"

static char path[32];

static int create_ledger(void **state)
{
    (void)state;
    snprintf(path, sizeof path, "/tmp/ledger-XXXXXX");
    return close(mkstemp(path));
}

static int remove_ledger(void **state)
{
    (void)state;
    return unlink(path);
}

static void note(const char *job, uint32_t rank, const char *fact, json_int_t value)
{
    lb_error error;
    lb_ledger_author author = {.label = job, .job = job, .rank = rank, .host = rank ? "h1" : "h0"};
    assert_true(lb_ledger_append(path, &author, json_pack("{sI}", fact, value), &error));
}

static void expect_jobs(const char *label, const char *expected)
{
    lb_error error;
    json_t *jobs = lb_ledger_jobs(path, label, &error);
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
    expect_jobs(NULL, "[{'seconds':4.0,'ranks':["
                      "{'rank':0,'host':'h0','payload_bytes':null,'wire_bytes':7,"
                      "'relayed_bytes':null},"
                      "{'rank':1,'host':'h1','payload_bytes':null,'wire_bytes':null,"
                      "'relayed_bytes':null}]}]");
}

static void a_label_picks_its_jobs_and_an_unfinished_one_has_no_time(void **state)
{
    (void)state;
    note("a", 1, "started", 1);
    note("b", 0, "started", 2);
    expect_jobs("b", "[{'seconds':null,'ranks':[{'rank':0,'host':'h0','payload_bytes':null,"
                     "'wire_bytes':null,'relayed_bytes':null}]}]");
    expect_jobs("c", "[]");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(a_job_spans_its_ranks_and_unmeasured_counters_are_null,
                                        create_ledger, remove_ledger),
        cmocka_unit_test_setup_teardown(a_label_picks_its_jobs_and_an_unfinished_one_has_no_time,
                                        create_ledger, remove_ledger),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
