/* The names and the strict decoding of the scheduler's messages. */
#include "common/tests/unit.h"
#include "scheduler/protocol.h"

static bool decode(const char *line, lb_gang_message *message, lb_error *error)
{
    json_t *json = json_loads(line, 0, NULL);
    assert_non_null(json);
    bool decoded = lb_gang_decode(json, message, error);
    json_decref(json);
    return decoded;
}

static void every_op_has_a_name_of_its_own(void **state)
{
    (void)state;
    for (lb_gang_op op = 0; op < LB_GANG_OP_COUNT; op++) {
        assert_non_null(lb_gang_op_name(op));
        for (lb_gang_op other = 0; other < op; other++)
            assert_string_not_equal(lb_gang_op_name(op), lb_gang_op_name(other));
    }
}

static void every_service_has_a_name(void **state)
{
    (void)state;
    for (lb_service service = LB_SERVICE_DESCRIBE; service < LB_SERVICE_END; service++) {
        lb_gang_message received;
        json_t *json =
            lb_gang_encode(LB_GANG_MESSAGE(LB_GANG_ANSWER, 3, .answer.service = service));
        assert_true(lb_gang_decode(json, &received, &(lb_error){0}));
        assert_true(received.job == 3 && received.answer.service == service);
        json_decref(json);
    }
}

static void a_missing_key_never_reads_as_zero(void **state)
{
    (void)state;
    lb_gang_message message;
    lb_error error;
    assert_false(decode("{\"op\":\"ended\",\"job\":1}", &message, &error));
    assert_contains(error.text, "'status' is missing");
    assert_int_equal(message.op, LB_GANG_NOTHING);
    assert_false(decode("{\"ok\":true}", &message, &error));
    assert_contains(error.text, "another version of lambdabed");
}

static void a_refusal_keeps_its_text_and_its_kind(void **state)
{
    (void)state;
    lb_gang_message message;
    assert_true(
        decode("{\"ok\":false,\"error\":\"no\",\"bad_input\":true}", &message, &(lb_error){0}));
    assert_true(message.op == LB_GANG_REFUSED && message.refused.bad_input);
    assert_string_equal(message.refused.text, "no");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_op_has_a_name_of_its_own),
        cmocka_unit_test(every_service_has_a_name),
        cmocka_unit_test(a_missing_key_never_reads_as_zero),
        cmocka_unit_test(a_refusal_keeps_its_text_and_its_kind),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
