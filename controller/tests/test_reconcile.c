/* Transcripts of bringing a switch's flow table into line with the controller's. */
#include "controller/openflow/reconcile.h"
#include "controller/tests/fixtures.h"

static struct evbuffer *to_switch, *from_switch;
static fake_switch fake;
static lb_openflow_session *session;
static lb_reconciler *reconciler;
static lb_time now;

/* Until neither side has more to say. */
static void talk(void)
{
    do {
        fake_switch_serve(&fake, to_switch, from_switch);
        for (lb_openflow_session_event event;
             lb_openflow_session_next(session, from_switch, now, &event);) {
            assert_int_not_equal(event.kind, LB_OPENFLOW_SESSION_BROKEN);
            if (event.kind == LB_OPENFLOW_SESSION_READY)
                lb_reconciler_attach(reconciler, session);
            else if (event.kind != LB_OPENFLOW_SESSION_ERROR)
                lb_reconciler_handle(reconciler, &event, now);
        }
        lb_reconciler_advance(reconciler, now);
    } while (evbuffer_get_length(to_switch) > 0);
}

static void want_circuit(uint32_t a, uint32_t b, uint64_t revision)
{
    lb_flow_set program = {0};
    lb_flows_add_circuit(&program, a, b);
    lb_reconciler_want(reconciler, program, revision);
}

static void expect_changes(size_t adds, size_t deletes, uint64_t confirmed)
{
    fake.adds = fake.deletes = 0;
    talk();
    assert_int_equal(fake.adds, adds);
    assert_int_equal(fake.deletes, deletes);
    assert_int_equal(fake.count, 2);
    assert_int_equal(lb_reconciler_progress(reconciler)->confirmed, confirmed);
    assert_true(lb_reconciler_done(reconciler));
}

static void reconnect(void)
{
    lb_reconciler_attach(reconciler, NULL);
    assert_false(lb_reconciler_done(reconciler));
    lb_openflow_session_free(session);
    session = lb_openflow_session_new(to_switch, now);
}

static int begin(void **state)
{
    (void)state;
    to_switch = evbuffer_new();
    from_switch = evbuffer_new();
    fake = (fake_switch){0};
    session = lb_openflow_session_new(to_switch, now);
    reconciler = lb_reconciler_new();
    want_circuit(1, 2, 1);
    expect_changes(2, 0, 1);
    return 0;
}

static int finish(void **state)
{
    (void)state;
    lb_reconciler_free(reconciler);
    lb_openflow_session_free(session);
    evbuffer_free(to_switch);
    evbuffer_free(from_switch);
    return 0;
}

static void a_new_connection_changes_only_what_is_wrong(void **state)
{
    (void)state;
    reconnect();
    expect_changes(0, 0, 1);
    lb_of_put_add(to_switch, 0, &(lb_flow){.priority = 300, .in_port = 1, .output = 9});
    lb_of_put_add(to_switch, 0, &(lb_flow){.priority = 5, .output = 0xfffffffa});
    talk();
    reconnect();
    expect_changes(1, 2, 1);
    fake.count = 0;
    reconnect();
    expect_changes(2, 0, 1);
}

static void a_barrier_confirms_only_what_was_sent_before_it(void **state)
{
    (void)state;
    want_circuit(1, 3, 2);
    lb_reconciler_advance(reconciler, now);
    want_circuit(1, 4, 3);
    fake_switch_serve(&fake, to_switch, from_switch);
    lb_openflow_session_event event;
    assert_true(lb_openflow_session_next(session, from_switch, now, &event));
    lb_reconciler_handle(reconciler, &event, now);
    assert_int_equal(lb_reconciler_progress(reconciler)->confirmed, 2);
    assert_false(lb_reconciler_done(reconciler));
    expect_changes(2, 2, 3);
}

static void a_refused_program_is_tried_again_after_a_rest(void **state)
{
    (void)state;
    fake.refuses_flows = true;
    want_circuit(3, 4, 2);
    talk();
    assert_int_equal(lb_reconciler_progress(reconciler)->refused, 2);
    assert_int_equal(lb_reconciler_progress(reconciler)->confirmed, 1);
    assert_false(lb_reconciler_done(reconciler));
    fake.refuses_flows = false;
    assert_int_equal(lb_reconciler_advance(reconciler, now), now + LB_RECONCILE_RETRY_AFTER);
    now += LB_RECONCILE_RETRY_AFTER;
    expect_changes(2, 2, 2);
}

static void want_group(uint32_t id, uint32_t second_port, uint64_t revision)
{
    lb_flow_set program = {0};
    lb_group group = {.id = id};
    lb_group_add_port(&group, 2);
    lb_group_add_port(&group, second_port);
    lb_flows_add_group(&program, &group);
    for (uint32_t host = 1; host <= 2; host++)
        lb_flows_add(&program, (lb_flow){.destination = host,
                                         .mask = UINT32_MAX,
                                         .protocol = 6,
                                         .group = id,
                                         .salt = 0xfedcba98});
    lb_reconciler_want(reconciler, program, revision);
}

static void groups_are_reconciled_like_flows(void **state)
{
    (void)state;
    want_group(1, 5, 2);
    expect_changes(2, 2, 2);
    reconnect();
    expect_changes(0, 0, 2);
    assert_int_equal(fake.group_changes, 1);
    want_group(1, 3, 3);
    expect_changes(0, 0, 3);
    assert_int_equal(fake.group_changes, 2);

    struct fake_group right = fake.groups[1];
    fake.groups[1].bytes[11]++; /* the first bucket's weight */
    lb_of_put_group(to_switch, 0, &(lb_group){.id = 7});
    reconnect();
    expect_changes(0, 0, 3);
    assert_memory_equal(fake.groups[1].bytes, right.bytes, right.size);
    assert_int_equal(fake.groups[7].size, 0);

    want_circuit(1, 2, 4);
    expect_changes(2, 2, 4);
    assert_int_equal(fake.groups[1].size, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(groups_are_reconciled_like_flows, begin, finish),
        cmocka_unit_test_setup_teardown(a_new_connection_changes_only_what_is_wrong, begin, finish),
        cmocka_unit_test_setup_teardown(a_barrier_confirms_only_what_was_sent_before_it, begin,
                                        finish),
        cmocka_unit_test_setup_teardown(a_refused_program_is_tried_again_after_a_rest, begin,
                                        finish),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
