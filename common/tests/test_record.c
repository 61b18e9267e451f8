/* Typed records: their round trip through JSON, and the errors of strict decoding. */
#include <math.h>

#include "common/clock.h"
#include "common/record.h"
#include "common/tests/unit.h"

typedef struct {
    char name[4];
    uint32_t leaf;
} host;

typedef struct {
    char *title;
    enum {
        QUEUED,
        DONE
    } state;
    bool strict;
    int status;
    double share;
    lb_time began;
    host *hosts, *first;
    size_t host_count;
    char **words;
    size_t word_count;
    uint64_t limit;
} job;

static const lb_record_type host_type =
    LB_RECORD_TYPE(host, LB_FIELD(host, name), LB_FIELD(host, leaf, .nullable = true));
static const char *const states[] = {"queued", "done", NULL};
static const lb_record_type job_type = LB_RECORD_TYPE(
    job, LB_FIELD(job, title), LB_FIELD(job, state, .names = states), LB_FIELD(job, strict),
    LB_FIELD(job, status), LB_FIELD(job, share, .nullable = true),
    LB_FIELD(job, began, .in_seconds = true, .key = "began_seconds"),
    LB_LIST_FIELD(job, hosts, host_count, .type = &host_type),
    LB_POINTER_FIELD(job, first, .type = &host_type, .nullable = true),
    LB_LIST_FIELD(job, words, word_count, .is_bytes = true),
    LB_FIELD(job, limit, .optional = true, .nullable = true));

static json_t *sample(void)
{
    return json_loads("{\"title\": \"é\", \"state\": \"done\", \"strict\": true, \"status\": -3,"
                      " \"share\": null, \"began_seconds\": 1.000000001, \"hosts\": [{\"name\":"
                      " \"h0\", \"leaf\": 4000000000}, {\"name\": \"h1\", \"leaf\": null}],"
                      " \"first\": {\"name\": \"h0\", \"leaf\": 0}, \"words\": [\"\\u00ff\"]}",
                      0, NULL);
}

static void a_record_comes_back_as_it_was(void **state)
{
    (void)state;
    json_t *json = sample();
    job one = {.limit = UINT64_MAX};
    assert_true(lb_record_decode(&job_type, json, &one, &(lb_error){0}));
    assert_string_equal(one.title, "é");
    assert_true(one.state == DONE && one.strict && one.status == -3 && isnan(one.share));
    assert_int_equal(one.began, LB_SECOND + 1);
    assert_int_equal(one.hosts[0].leaf, 4000000000U);
    assert_int_equal(one.hosts[1].leaf, UINT32_MAX);
    assert_string_equal(one.words[0], "\xff");
    json_t *again = lb_record_encode(&job_type, &one);
    assert_true(json_equal(json, again));
    lb_record_clear(&job_type, &one);
    json_decref(again);
    json_decref(json);
}

static void each_fault_is_named_by_its_path(void **state)
{
    (void)state;
    static const char *const cases[][3] = {
        {"status", NULL, "'status' is missing"},
        {"status", "1.5", "'status' is not a whole number"},
        {"status", "null", "'status' is not a whole number"},
        {"status", "2147483648", "'status' is out of range"},
        {"limit", "-1", "'limit' is out of range"},
        {"title", "null", "'title' is not text"},
        {"state", "\"Done\"", "'state' is not one of queued, done"},
        {"strict", "1", "'strict' is not true or false"},
        {"share", "\"1\"", "'share' is not a number"},
        {"began_seconds", "1e10", "'began_seconds' is not a number of seconds"},
        {"hosts", "{}", "'hosts' is not a list"},
        {"hosts", "[{\"name\": \"h0\"}]", "'hosts[0].leaf' is missing"},
        {"first", "{\"name\": \"h100\"}", "'first.name' is longer than 3 bytes"},
        {"first", "3", "'first' is not an object"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        json_t *json = sample();
        json_object_del(json, cases[i][0]);
        if (cases[i][1])
            json_object_set_new(json, cases[i][0], json_loads(cases[i][1], JSON_DECODE_ANY, NULL));
        lb_error error;
        job one = {0};
        assert_false(lb_record_decode(&job_type, json, &one, &error));
        assert_string_equal(error.text, cases[i][2]);
        assert_null(one.title);
        json_decref(json);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_record_comes_back_as_it_was),
        cmocka_unit_test(each_fault_is_named_by_its_path),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
