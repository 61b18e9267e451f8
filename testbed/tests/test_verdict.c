/* The verdict and the reasons that follow from a run's evidence. */
#include "common/tests/unit.h"
#include "testbed/report/verdict.h"

static const lb_evidence earlier = {1, 2, 3, 4, 5, 6, 7, 8, "an earlier program"};

static void expect_reason(const lb_evidence *after, const char *part)
{
    lb_fidelity fidelity = {0};
    lb_evidence_judge(&earlier, after, &fidelity);
    assert_int_equal(fidelity.verdict, part ? LB_VERDICT_DEGRADED : LB_VERDICT_OK);
    assert_int_equal(fidelity.reasons.count, part != NULL);
    for (size_t i = 0; part && i < fidelity.reasons.count; i++)
        assert_contains(fidelity.reasons.items[i], part);
    lb_strv_clear(&fidelity.reasons);
}

static void only_what_happened_during_the_run_counts(void **state)
{
    (void)state;
    lb_evidence after = earlier;
    after.now += LB_SECOND;
    after.management_packets += 3;
    expect_reason(&after, NULL);
    after.management_packets++;
    expect_reason(&after, "4 packets went between hosts");
}

static void each_cause_is_named(void **state)
{
    (void)state;
    lb_evidence after = earlier;
    after.escapes++;
    strcpy(after.last_escape, "./solver is linked statically");
    expect_reason(&after, "outside the clock: ./solver is linked statically");
    after = earlier;
    after.real_timeouts += 2;
    expect_reason(&after, "sent 2 segments again by real time");
    after = earlier;
    after.memory_shortages++;
    expect_reason(&after, "short of memory for TCP");
    after = earlier;
    after.emulator_drops += 5;
    expect_reason(&after, "dropped 5 packets");
    after = earlier;
    after.management_packets += 40;
    expect_reason(&after, "40 packets went between hosts over the management network");
}

static void evidence_with_any_key_missing_is_refused(void **state)
{
    (void)state;
    json_t *whole = lb_evidence_json(&earlier);
    lb_evidence decoded = {0};
    lb_error error;
    assert_true(lb_evidence_decode(whole, &decoded, &error));
    assert_memory_equal(&decoded, &earlier, offsetof(lb_evidence, last_escape));
    assert_string_equal(decoded.last_escape, earlier.last_escape);
    const char *key = NULL;
    const json_t *value = NULL;
    json_object_foreach (whole, key, value) {
        json_t *partial = json_copy(whole);
        json_object_del(partial, key);
        assert_false(lb_evidence_decode(partial, &decoded, &error));
        assert_contains(error.text, key);
        json_decref(partial);
    }
    json_decref(whole);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_what_happened_during_the_run_counts),
        cmocka_unit_test(each_cause_is_named),
        cmocka_unit_test(evidence_with_any_key_missing_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
