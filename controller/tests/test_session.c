/* Transcripts of a connection: what the switch says, and what the session then says and reports. */
#include "common/memory.h"
#include "controller/openflow/session.h"
#include "controller/tests/fixtures.h"

#define FEATURES "04060020 00000002 00000000000000ab 00000000 fe000000 0000004f 00000000"

static struct evbuffer *input, *output;
static lb_openflow_session *session;
static lb_openflow_session_event event;
static lb_time now;

static int connect_switch(void **state)
{
    (void)state;
    now = 0;
    input = evbuffer_new();
    output = evbuffer_new();
    session = lb_openflow_session_new(output, now);
    expect_hex(output, "04000010 00000001 0001 0008 00000010");
    return 0;
}

static int disconnect_switch(void **state)
{
    (void)state;
    lb_openflow_session_free(session);
    evbuffer_free(input);
    evbuffer_free(output);
    return 0;
}

static bool hears(const char *hex)
{
    add_hex(input, hex);
    return lb_openflow_session_next(session, input, now, &event);
}

static void reports(const char *hex, lb_openflow_session_event_kind kind)
{
    assert_true(hears(hex));
    assert_int_equal(event.kind, kind);
}

static void greet(void)
{
    assert_false(hears("06000010 00000009 0001 0008 0000007e"));
    expect_hex(output, "04050008 00000002");
    reports(FEATURES, LB_OPENFLOW_SESSION_READY);
    assert_int_equal(event.datapath_id, 0xab);
}

static void an_echo_is_answered_however_it_is_cut(void **state)
{
    (void)state;
    greet();
    assert_false(hears("0402"));
    assert_false(hears("000a 00000063 be"));
    expect_hex(output, "");
    assert_false(hears("ef 04020008 00000064"));
    expect_hex(output, "0403000a 00000063 beef 04030008 00000064");
}

static void an_older_switch_is_told_why_not(void **state)
{
    (void)state;
    reports("01000008 00000009", LB_OPENFLOW_SESSION_BROKEN);
    assert_contains(event.error.text, "does not offer OpenFlow 1.3");
    lb_of_message message;
    assert_true(lb_of_decode(bytes_in(output), &message));
    assert_int_equal(message.type, LB_OF_ERROR);
    assert_false(hears(FEATURES));
}

static void the_parts_of_an_answer_are_joined(void **state)
{
    (void)state;
    greet();
    lb_openflow_session_ask(session, LB_ASK_PORT_STATES);
    expect_hex(output, "04120010 00000003 000d 0000 00000000");
    lb_openflow_session_ask(session, LB_ASK_BARRIER);
    expect_hex(output, "04140008 00000004");
    assert_false(hears("04130012 00000003 000d 0001 00000000 6162"));
    reports("04150008 00000004", LB_OPENFLOW_SESSION_ANSWER);
    assert_int_equal(event.question, LB_ASK_BARRIER);
    reports("04130011 00000003 000d 0000 00000000 63", LB_OPENFLOW_SESSION_ANSWER);
    assert_int_equal(event.question, LB_ASK_PORT_STATES);
    assert_int_equal(event.answer.size, 3);
    assert_memory_equal(event.answer.data, "abc", 3);
}

static void a_refused_change_fails_its_barrier_and_no_other(void **state)
{
    (void)state;
    greet();
    lb_openflow_session_add_flow(session, &(lb_flow){.output = 1});
    lb_openflow_session_ask(session, LB_ASK_BARRIER);
    reports("0401000c 00000003 0005 0001", LB_OPENFLOW_SESSION_ERROR);
    reports("04150008 00000004", LB_OPENFLOW_SESSION_REFUSAL);
    assert_contains(event.error.text, "flow change failed (OpenFlow error type 5, code 1)");
    lb_openflow_session_ask(session, LB_ASK_BARRIER);
    reports("04150008 00000005", LB_OPENFLOW_SESSION_ANSWER);
}

static void a_question_can_be_refused(void **state)
{
    (void)state;
    greet();
    lb_openflow_session_ask(session, LB_ASK_FLOWS);
    reports("0401000c 00000003 0001 0002", LB_OPENFLOW_SESSION_REFUSAL);
    assert_int_equal(event.question, LB_ASK_FLOWS);
}

static void nonsense_ends_the_session(void **state)
{
    const char *messages[] = {"04150008 00000063", "04150008 00000003", "04020000 00000001",
                              "01020008 00000001", "04130010 00000003 0004 0000 00000000"};
    for (size_t i = 0; i < LB_COUNT(messages); i++) {
        greet();
        lb_openflow_session_ask(session, LB_ASK_FLOWS);
        reports(messages[i], LB_OPENFLOW_SESSION_BROKEN);
        disconnect_switch(state);
        connect_switch(state);
    }
}

static void an_endless_answer_ends_the_session(void **state)
{
    (void)state;
    static const uint8_t part[60008] = {0, LB_OF_FLOW_STATS, 0, 1};
    greet();
    lb_openflow_session_ask(session, LB_ASK_FLOWS);
    for (size_t sent = 0; sent <= LB_OPENFLOW_SESSION_MAX_ANSWER; sent += sizeof part - 8) {
        assert_false(hears(""));
        lb_of_put(input, LB_OF_MULTIPART_REPLY, 3, (lb_bytes){part, sizeof part});
    }
    reports("", LB_OPENFLOW_SESSION_BROKEN);
}

static void a_quiet_switch_is_probed_and_then_given_up(void **state)
{
    (void)state;
    greet();
    now = lb_openflow_session_deadline(session);
    assert_int_equal(now, LB_OPENFLOW_SESSION_PROBE_AFTER);
    assert_false(hears(""));
    expect_hex(output, "04020008 00000003");
    assert_false(hears("04030008 00000003"));
    now += LB_OPENFLOW_SESSION_PROBE_AFTER;
    assert_false(hears(""));
    expect_hex(output, "04020008 00000004");
    now += LB_OPENFLOW_SESSION_TIMEOUT - 1;
    assert_false(hears(""));
    now++;
    reports("", LB_OPENFLOW_SESSION_BROKEN);
}

static void a_greeting_does_not_take_for_ever(void **state)
{
    (void)state;
    now = LB_OPENFLOW_SESSION_TIMEOUT;
    reports("04000008 00000001", LB_OPENFLOW_SESSION_BROKEN);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, connect_switch, disconnect_switch)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(an_echo_is_answered_however_it_is_cut),
        TEST(an_older_switch_is_told_why_not),
        TEST(the_parts_of_an_answer_are_joined),
        TEST(a_refused_change_fails_its_barrier_and_no_other),
        TEST(a_question_can_be_refused),
        TEST(nonsense_ends_the_session),
        TEST(an_endless_answer_ends_the_session),
        TEST(a_quiet_switch_is_probed_and_then_given_up),
        TEST(a_greeting_does_not_take_for_ever),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
