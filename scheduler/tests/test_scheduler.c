/* Transcripts: what comes in, and what is to go out as "PEER OP JOB". Every message goes through
 * its encoding on the way. */
#include <signal.h>

#include "common/tests/unit.h"
#include "scheduler/head/scheduler.h"

static char h0[] = "h0", h1[] = "h1", a[] = "a", b[] = "b", c[] = "c", gdb[] = "gdb";
static lb_topology *topology;
static lb_scheduler *scheduler;
static lb_time now;
static char sent[4096];
static lb_gang_message last[LB_GANG_OP_COUNT]; /* of each op that has gone out */
static int unclean;

static void transmit(const lb_gang_message *message, lb_gang_message *received)
{
    lb_error error;
    json_t *json = lb_gang_encode(message);
    if (!lb_gang_decode(json, received, &error))
        fail_msg("%s", error.text);
    json_decref(json);
}

static void note(void *context, void *peer, const lb_gang_message *message)
{
    (void)context;
    lb_gang_op op = message->op;
    lb_gang_clear(&last[op]);
    transmit(message, &last[op]);
    bool traced =
        (op == LB_GANG_RUN && last[op].run.traced) || (op == LB_GANG_STOP && last[op].stop.traced);
    if (op != LB_GANG_PROBE && op != LB_GANG_DRAINED)
        snprintf(sent + strlen(sent), sizeof sent - strlen(sent), "%s %s%s %u; ", (char *)peer,
                 lb_gang_op_name(op), traced ? " traced" : "", message->job);
}

static void record(void *context, lb_history_entry entry)
{
    (void)context;
    unclean += entry.slice_ended && !entry.slice_ended->clean;
}

/* These peers are of a class. All others are trusted. */
static char ann[] = "ann", bob[] = "bob", owner[] = "owner";

static lb_sender sender_at(const void *peer)
{
    if (peer == ann || peer == bob)
        return (lb_sender){LB_SENDER_MEMBER, peer == ann ? 1001 : 1002};
    return peer == owner ? (lb_sender){LB_SENDER_OWNER, 1000} : (lb_sender){LB_SENDER_TRUSTED, 0};
}

static const char *hear(void *peer, const lb_gang_message *message)
{
    lb_gang_message received;
    transmit(message, &received);
    *sent = '\0';
    lb_scheduler_receive(scheduler, peer, sender_at(peer), &received, now);
    lb_gang_clear(&received);
    lb_scheduler_step(scheduler, now);
    return sent;
}

#define HEAR(peer, ...) hear(peer, LB_GANG_MESSAGE(__VA_ARGS__))

static const char *after(int milliseconds)
{
    *sent = '\0';
    lb_scheduler_step(scheduler, now += milliseconds * LB_MILLISECOND);
    return sent;
}

static const char *lose(void *peer)
{
    *sent = '\0';
    lb_scheduler_lose(scheduler, peer, now);
    lb_scheduler_step(scheduler, now);
    return sent;
}

static const char *submit(void *front_end, uint32_t ranks)
{
    return HEAR(front_end, LB_GANG_SUBMIT, 0, .submit = {ranks, "program", LB_HOLD_NONE, 0});
}

static const char *launch(void *front_end, uint32_t job)
{
    submit(front_end, 2);
    assert_string_equal(HEAR(h0, LB_GANG_JOINED, job, .joined = {0, 5}), "");
    return HEAR(h1, LB_GANG_JOINED, job, .joined = {1, 6});
}

/* Of job 1. */
#define FLIGHT(host, number, ...) HEAR(host, LB_GANG_FLIGHT, 1, .flight = {number, {__VA_ARGS__}})

static const char *debugger_runs(bool first, bool second)
{
    bool ranks[] = {first, second};
    return HEAR(gdb, LB_GANG_RUNNING, 1, .running = {ranks, 2});
}

static int set_up(void **state)
{
    (void)state;
    const char text[] = "tree: [{fanout: 2, rate: 1G}]";
    topology = lb_topology_parse("t", text, strlen(text), &(lb_error){0});
    scheduler = lb_scheduler_new(topology, (lb_gang_settings){.quantum = LB_DEFAULT_QUANTUM}, 0,
                                 (lb_scheduler_io){NULL, note, record});
    unclean = 0;
    HEAR(h0, LB_GANG_HELLO, 0, .hello.host = 0);
    HEAR(h1, LB_GANG_HELLO, 0, .hello.host = 1);
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    for (size_t op = 0; op < LB_GANG_OP_COUNT; op++)
        lb_gang_clear(&last[op]);
    lb_scheduler_free(scheduler);
    lb_topology_free(topology);
    return 0;
}

static void the_next_job_starts_when_the_frames_have_landed(void **state)
{
    (void)state;
    assert_string_equal(launch(a, 1), "h0 run 1; h1 run 1; ");
    assert_string_equal(after(250), "");
    assert_string_equal(launch(b, 2), "");
    assert_string_equal(after(99), "");
    assert_string_equal(after(1), "h0 stop 1; h1 stop 1; ");
    assert_string_equal(FLIGHT(h0, 1, .sent = 900, .unacknowledged = 1, .unsent = 1, .eager = 1),
                        "");
    assert_string_equal(FLIGHT(h1, 1, .received = 900), ""); /* more is to come */
    assert_string_equal(FLIGHT(h0, 1, .sent = 1000, .unacknowledged = 1), "");
    assert_string_equal(FLIGHT(h1, 7, .received = 1000), ""); /* of another drain */
    after(60);
    assert_string_equal(FLIGHT(h1, 1, .received = 1000), "h0 run 2; h1 run 2; ");
    assert_string_equal(after(99), "");
    assert_string_equal(after(1), "h0 stop 2; h1 stop 2; ");
    assert_int_equal(unclean, 0);
}

static void a_drain_that_makes_no_progress_is_given_up_and_recorded(void **state)
{
    (void)state;
    launch(a, 1);
    launch(b, 2);
    after(100);
    FLIGHT(h0, 1, .sent = 1000, .unacknowledged = 1);
    after(90);
    FLIGHT(h1, 1, .received = 10);
    assert_string_equal(after(90), "");
    assert_string_equal(after(10), "h0 run 2; h1 run 2; ");
    assert_int_equal(unclean, 1);
}

static void first_come_is_first_served(void **state)
{
    (void)state;
    HEAR(a, LB_GANG_CONFIGURE, 0, .configure.policy = "fcfs");
    assert_string_equal(submit(a, 1), "a done 1; a placed 1; ");
    assert_string_equal(submit(b, 2), "b done 2; ");
    assert_string_equal(submit(c, 1), "c done 3; "); /* although h1 is free */
    assert_string_equal(lose(a), "b placed 2; ");
    assert_string_equal(lose(b), "c placed 3; ");
}

/* One probe round, with rank 0 in MPI_Finalize. Returns what the last answer brings about. */
static const char *probe_round(lb_rank_state rank_state, lb_gang_probed second)
{
    after(100);
    lb_gang_probed_rank ranks[] = {{0, LB_RANK_FINALIZES, 5, "x"}, {1, rank_state, 6, "y"}};
    second.probe = last[LB_GANG_PROBE].probe.number;
    second.ranks = &ranks[1];
    second.count = 1;
    HEAR(h0, LB_GANG_PROBED, 1, .probed = {.probe = second.probe, .ranks = ranks, .count = 1});
    return HEAR(h1, LB_GANG_PROBED, 1, .probed = second);
}

#define ROUND(rank_state, ...) probe_round(rank_state, (lb_gang_probed){.probe = 0, __VA_ARGS__})

static void only_three_equal_rounds_of_waiting_are_a_deadlock(void **state)
{
    (void)state;
    launch(a, 1);
    for (int i = 0; i < 9; i++)
        assert_string_equal(ROUND(LB_RANK_WAITS, .signature = i), "");
    for (int i = 0; i < 9; i++)
        assert_string_equal(ROUND(i % 3 ? LB_RANK_WAITS : LB_RANK_BUSY), "");
    for (int i = 0; i < 9; i++)
        assert_string_equal(ROUND(LB_RANK_FINALIZES), "");
    for (int i = 0; i < 9; i++)
        assert_string_equal(ROUND(LB_RANK_WAITS, .unreceived = 1), "");
    for (int i = 0; i < 9; i++)
        assert_string_equal(
            ROUND(LB_RANK_WAITS, .signature = 1, .flight = {.sent = 9, .unacknowledged = 1}), "");
    for (int i = 0; i < 9; i++)
        assert_string_equal(ROUND(i < 2 ? LB_RANK_WAITS : LB_RANK_UNKNOWN, .signature = 2), "");
    assert_string_equal(ROUND(LB_RANK_WAITS, .signature = 2), "a held 1; h0 stop 1; h1 stop 1; ");
    const lb_gang_held *held = &last[LB_GANG_HELD].held;
    assert_true(held->reason == LB_HOLD_DEADLOCK && held->waits.count == 2);
    assert_string_equal(held->waits.texts[1], "y");
}

static void a_job_that_waits_for_input_leaves_until_it_comes(void **state)
{
    (void)state;
    launch(a, 1);
    ROUND(LB_RANK_READS);
    ROUND(LB_RANK_READS);
    assert_string_equal(ROUND(LB_RANK_READS), "h0 stop 1; h1 stop 1; ");
    assert_string_equal(after(9000), "");
    assert_string_equal(HEAR(h1, LB_GANG_INPUT, 1), "h0 run 1; h1 run 1; ");
}

static void a_debugged_job_is_never_signalled_and_runs_only_when_wanted(void **state)
{
    (void)state;
    launch(a, 1);
    assert_string_equal(HEAR(gdb, LB_GANG_ATTACH, 1), "h0 stop 1; h1 stop 1; ");
    assert_string_equal(after(100), "gdb attached 1; h0 answer 1; h1 answer 1; h0 answer 1; "
                                    "h1 answer 1; h0 answer 1; h1 answer 1; h0 answer 1; "
                                    "h1 answer 1; ");
    assert_int_equal(last[LB_GANG_ATTACHED].attached.count, 2);
    assert_int_equal(last[LB_GANG_ATTACHED].attached.ranks[1].process, 6);
    assert_string_equal(after(9000), "");
    assert_string_equal(debugger_runs(true, false),
                        "gdb slice 1; h0 run traced 1; h1 run traced 1; ");
    assert_string_equal(debugger_runs(false, false),
                        "gdb slice 1; h0 stop traced 1; h1 stop traced 1; ");
    after(100);
    assert_string_equal(lose(gdb), "h0 stop 1; h1 stop 1; h0 run 1; h1 run 1; ");
}

static void a_debugger_is_reminded_by_the_time_that_its_job_has_run(void **state)
{
    (void)state;
    launch(a, 1);
    HEAR(gdb, LB_GANG_ATTACH, 1);
    after(100);
    debugger_runs(true, true);
    HEAR(gdb, LB_GANG_REMIND, 1, .remind.after = 30 * LB_MILLISECOND);
    assert_string_equal(after(20), "");
    HEAR(a, LB_GANG_SUSPEND, 1);
    assert_string_equal(after(500), "");
    HEAR(a, LB_GANG_RESUME, 1);
    assert_string_equal(after(9), "");
    assert_string_equal(after(1), "gdb reminder 1; ");
    assert_string_equal(after(100), "");
}

static void a_lost_daemon_fails_only_the_jobs_on_its_host(void **state)
{
    (void)state;
    submit(a, 1);
    HEAR(h0, LB_GANG_JOINED, 1, .joined = {0, 5});
    launch(b, 2);
    assert_string_equal(lose(h1), "b end 2; h0 signal 2; ");
    assert_int_equal(last[LB_GANG_END].end.status, 125);
    assert_int_equal(last[LB_GANG_SIGNAL].signal.number, SIGKILL);
    assert_string_equal(after(500), "");
    assert_string_equal(HEAR(h0, LB_GANG_JOINED, 9, .joined = {0, 7}), "h0 signal 9; ");
}

static void a_cancelled_job_that_ignores_its_signal_is_killed_after_the_grace(void **state)
{
    (void)state;
    launch(a, 1);
    assert_string_equal(HEAR(b, LB_GANG_CANCEL, 1), "a end 1; h0 signal 1; h1 signal 1; ");
    assert_int_equal(last[LB_GANG_SIGNAL].signal.number, SIGTERM);
    assert_string_equal(HEAR(c, LB_GANG_CANCEL, 1), "c refused 1; ");
    assert_string_equal(after(2999), "");
    assert_string_equal(after(1), "h0 signal 1; h1 signal 1; ");
    assert_int_equal(last[LB_GANG_SIGNAL].signal.number, SIGKILL);
    assert_string_equal(HEAR(h0, LB_GANG_LEFT, 1, .left.rank = 0), "");
    assert_string_equal(HEAR(h1, LB_GANG_LEFT, 1, .left.rank = 1), "b done 1; ");
}

static void in_a_class_a_job_obeys_only_its_submitter(void **state)
{
    (void)state;
    const lb_gang_op ops[] = {LB_GANG_SUSPEND, LB_GANG_RESUME,  LB_GANG_SIGNAL, LB_GANG_ENDED,
                              LB_GANG_ATTACH,  LB_GANG_RUNNING, LB_GANG_REMIND};
    assert_string_equal(launch(ann, 1), "h0 run 1; h1 run 1; ");
    for (size_t i = 0; i < sizeof ops / sizeof *ops; i++) {
        assert_string_equal(HEAR(bob, ops[i], 1), "bob refused 1; ");
        assert_string_equal(HEAR(owner, ops[i], 1), "owner refused 1; ");
    }
    assert_string_equal(HEAR(bob, LB_GANG_CANCEL, 1), "bob refused 1; ");
    assert_string_equal(HEAR(bob, LB_GANG_HELLO, 0, .hello.host = 0), "bob refused 0; ");
    assert_string_equal(HEAR(bob, LB_GANG_LEFT, 1, .left.rank = 0), "bob refused 1; ");
    assert_string_equal(HEAR(owner, LB_GANG_CANCEL, 1), "ann end 1; h0 signal 1; h1 signal 1; ");
}

static void a_member_is_who_the_kernel_says_and_has_a_share_of_the_jobs(void **state)
{
    (void)state;
    for (int i = 0; i < LB_MAX_JOBS_OF_MEMBER; i++)
        HEAR(ann, LB_GANG_SUBMIT, 0, .submit = {1, "a\033b", LB_HOLD_NONE, .user = 1002});
    assert_string_equal(submit(ann, 1), "ann refused 0; ");
    assert_string_equal(submit(bob, 1), "bob done 17; bob placed 17; ");
    HEAR(bob, LB_GANG_LIST, 0);
    assert_int_equal(last[LB_GANG_JOBS].jobs.all[0].user, 1001);
    assert_null(last[LB_GANG_JOBS].jobs.all[0].command);
    assert_string_equal(last[LB_GANG_JOBS].jobs.all[16].command, "program");
    HEAR(owner, LB_GANG_LIST, 0);
    assert_string_equal(last[LB_GANG_JOBS].jobs.all[0].command, "a?b");
}

#define TRANSCRIPT(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TRANSCRIPT(the_next_job_starts_when_the_frames_have_landed),
        TRANSCRIPT(a_drain_that_makes_no_progress_is_given_up_and_recorded),
        TRANSCRIPT(first_come_is_first_served),
        TRANSCRIPT(only_three_equal_rounds_of_waiting_are_a_deadlock),
        TRANSCRIPT(a_job_that_waits_for_input_leaves_until_it_comes),
        TRANSCRIPT(a_debugged_job_is_never_signalled_and_runs_only_when_wanted),
        TRANSCRIPT(a_debugger_is_reminded_by_the_time_that_its_job_has_run),
        TRANSCRIPT(a_cancelled_job_that_ignores_its_signal_is_killed_after_the_grace),
        TRANSCRIPT(a_lost_daemon_fails_only_the_jobs_on_its_host),
        TRANSCRIPT(in_a_class_a_job_obeys_only_its_submitter),
        TRANSCRIPT(a_member_is_who_the_kernel_says_and_has_a_share_of_the_jobs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
