/* The round trip and the strict decoding of init's requests and replies. */
#include "common/tests/unit.h"

#include "testbed/init/protocol.h"

static lb_error error;

static bool decode(const char *text, lb_init_request *request)
{
    json_t *message = json_loads(text, 0, NULL);
    bool decoded = lb_init_request_decode(message, request, &error);
    json_decref(message);
    return decoded;
}

static void a_command_arrives_with_its_bytes_and_limits(void **state)
{
    (void)state;
    lb_init_limit limits[] = {{4321, -1}};
    char *argv[] = {"\xff\xc3\xa9", ""};
    lb_init_request sent = {.operation = LB_INIT_SPAWN,
                            .spawn = {.host = "h1",
                                      .folder = "/\x80",
                                      .argv = argv,
                                      .argc = 2,
                                      .limits = limits,
                                      .limit_count = 1,
                                      .uid = 4000000000U}};
    json_t *message = lb_init_request_encode(&sent);
    lb_init_request got;
    assert_true(lb_init_request_decode(message, &got, &error));
    assert_int_equal(got.operation, LB_INIT_SPAWN);
    assert_string_equal(got.spawn.folder, "/\x80");
    assert_string_equal(got.spawn.argv[0], argv[0]);
    assert_null(got.spawn.argv[2]);
    assert_null(got.spawn.environment[0]);
    assert_int_equal(got.spawn.limits[0].hard, -1);
    assert_int_equal(got.spawn.uid, 4000000000U);
    lb_init_request_clear(&got);
    json_decref(message);
}

static void only_what_is_optional_may_be_missing(void **state)
{
    (void)state;
    lb_init_request request;
    assert_true(decode("{\"op\": \"link\"}", &request));
    assert_null(request.link.name);
    assert_true(lb_init_link_change_is_empty(&request.link.settings));
    assert_false(decode("{\"op\": \"signal\"}", &request));
    assert_contains(error.text, "'number' is missing");
    assert_false(decode("{\"op\": \"reboot\"}", &request));
    assert_contains(error.text, "another version");
    assert_false(decode("{}", &request));
}

static void a_missing_exit_status_is_no_success(void **state)
{
    (void)state;
    json_t *message = json_pack("{sb}", "ok", true);
    lb_init_reply reply;
    assert_false(lb_init_reply_decode(LB_INIT_SPAWN, message, &reply, &error));
    assert_contains(error.text, "'status' is missing");
    assert_false(error.bad_input);
    json_decref(message);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_command_arrives_with_its_bytes_and_limits),
        cmocka_unit_test(only_what_is_optional_may_be_missing),
        cmocka_unit_test(a_missing_exit_status_is_no_success),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
