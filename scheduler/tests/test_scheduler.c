/* Transcripts: what comes in, and what is to go out as "PEER OP JOB". */
#include <stdlib.h>

#include "common/abi/request_page.h"
#include "common/memory.h"
#include "common/tests/unit.h"
#include "scheduler/head/scheduler.h"

static char h0[] = "h0", h1[] = "h1", a[] = "a", b[] = "b", c[] = "c", gdb[] = "gdb";
static lb_topology *topology;
static lb_scheduler *scheduler;
static lb_time now;
static char sent[4096];
static long long probe;
static int unclean;

static void note(void *context, void *peer, json_t *message)
{
    (void)context;
    const char *op = lb_json_text(message, "op");
    probe = strcmp(op, "probe") == 0 ? lb_json_integer(message, "probe") : probe;
    if (*op && strcmp(op, "probe") != 0 && strcmp(op, "drained") != 0)
        snprintf(sent + strlen(sent), sizeof sent - strlen(sent), "%s %s%s %lld; ", (char *)peer,
                 op, json_is_true(json_object_get(message, "traced")) ? " traced" : "",
                 lb_json_integer(message, "job"));
    json_decref(message);
}

static void record(void *context, json_t *line)
{
    (void)context;
    unclean += json_is_false(json_object_get(line, "clean"));
    json_decref(line);
}

static LB_PRINTF(2, 3) const char *hear(void *peer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = lb_vformat(format, arguments);
    va_end(arguments);
    for (char *at = text; (at = strchr(at, '\''));)
        *at = '"';
    json_t *message = json_loads(text, 0, NULL);
    assert_non_null(message);
    *sent = '\0';
    lb_scheduler_receive(scheduler, peer, message, now);
    lb_scheduler_step(scheduler, now);
    json_decref(message);
    free(text);
    return sent;
}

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

static const char *launch(void *front_end, int job)
{
    hear(front_end, "{'op':'submit','ranks':2}");
    assert_string_equal(hear(h0, "{'op':'joined','job':%d,'rank':0,'process':5}", job), "");
    return hear(h1, "{'op':'joined','job':%d,'rank':1,'process':6}", job);
}

static const char *flight(void *host, int job, int round, const char *numbers)
{
    return hear(host, "{'op':'flight','job':%d,'round':%d,'flight':[%s]}", job, round, numbers);
}

static int set_up(void **state)
{
    (void)state;
    const char text[] = "tree: [{fanout: 2, rate: 1G}]";
    topology = lb_topology_parse("t", text, strlen(text), &(lb_error){0});
    scheduler = lb_scheduler_new(topology, (lb_gang_settings){.quantum = LB_DEFAULT_QUANTUM}, 0,
                                 (lb_scheduler_io){NULL, note, record});
    unclean = 0;
    hear(h0, "{'op':'hello','host':0}");
    hear(h1, "{'op':'hello','host':1}");
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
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
    assert_string_equal(flight(h0, 1, 1, "900,0,1,1,1"), "");
    assert_string_equal(flight(h1, 1, 1, "0,900"), ""); /* more is to come */
    assert_string_equal(flight(h0, 1, 1, "1000,0,1"), "");
    assert_string_equal(flight(h1, 1, 7, "0,1000"), ""); /* of another drain */
    after(60);
    assert_string_equal(flight(h1, 1, 1, "0,1000"), "h0 run 2; h1 run 2; ");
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
    flight(h0, 1, 1, "1000,0,1");
    after(90);
    flight(h1, 1, 1, "0,10");
    assert_string_equal(after(90), "");
    assert_string_equal(after(10), "h0 run 2; h1 run 2; ");
    assert_int_equal(unclean, 1);
}

static void first_come_is_first_served(void **state)
{
    (void)state;
    hear(a, "{'op':'settings','policy':'fcfs'}");
    assert_string_equal(hear(a, "{'op':'submit','ranks':1}"), "a placed 1; ");
    assert_string_equal(hear(b, "{'op':'submit','ranks':2}"), "");
    assert_string_equal(hear(c, "{'op':'submit','ranks':1}"), ""); /* although h1 is free */
    assert_string_equal(lose(a), "b placed 2; ");
    assert_string_equal(lose(b), "c placed 3; ");
}

/* Returns what the last answer brings about. */
static const char *wave(int stance, int signature, int unreceived, const char *numbers)
{
    after(100);
    hear(h0, "{'op':'probed','job':1,'probe':%lld,'ranks':[[0,%d,5,'x']]}", probe,
         LB_STANCE_FINALIZES);
    return hear(h1,
                "{'op':'probed','job':1,'probe':%lld,'ranks':[[1,%d,6,'y']],'signature':%d,"
                "'unreceived':%d,'flight':[%s]}",
                probe, stance, signature, unreceived, numbers);
}

static void only_three_equal_waves_of_waiting_are_a_deadlock(void **state)
{
    (void)state;
    launch(a, 1);
    for (int i = 0; i < 9; i++)
        assert_string_equal(wave(LB_STANCE_WAITS, i, 0, ""), "");
    for (int i = 0; i < 9; i++)
        assert_string_equal(wave(i % 3 ? LB_STANCE_WAITS : LB_STANCE_BUSY, 0, 0, ""), "");
    for (int i = 0; i < 9; i++)
        assert_string_equal(wave(LB_STANCE_FINALIZES, 0, 0, ""), "");
    for (int i = 0; i < 9; i++)
        assert_string_equal(wave(LB_STANCE_WAITS, 0, 1, ""), "");
    for (int i = 0; i < 9; i++)
        assert_string_equal(wave(LB_STANCE_WAITS, 1, 0, "9,0,1"), "");
    for (int i = 0; i < 9; i++)
        assert_string_equal(wave(i < 2 ? LB_STANCE_WAITS : LB_STANCE_UNKNOWN, 2, 0, ""), "");
    assert_string_equal(wave(LB_STANCE_WAITS, 2, 0, ""), "a held 1; h0 stop 1; h1 stop 1; ");
}

static void a_job_that_waits_for_input_leaves_until_it_comes(void **state)
{
    (void)state;
    launch(a, 1);
    wave(LB_STANCE_READS, 0, 0, "");
    wave(LB_STANCE_READS, 0, 0, "");
    assert_string_equal(wave(LB_STANCE_READS, 0, 0, ""), "h0 stop 1; h1 stop 1; ");
    assert_string_equal(after(9000), "");
    assert_string_equal(hear(h1, "{'op':'input','job':1}"), "h0 run 1; h1 run 1; ");
}

static void a_debugged_job_is_never_signalled_and_runs_only_when_wanted(void **state)
{
    (void)state;
    launch(a, 1);
    assert_string_equal(hear(gdb, "{'op':'attach','job':1}"), "h0 stop 1; h1 stop 1; ");
    assert_null(strstr(after(100), "run"));
    assert_string_equal(after(9000), "");
    assert_string_equal(hear(gdb, "{'op':'want','job':1,'ranks':[true,false]}"),
                        "gdb turn 1; h0 run traced 1; h1 run traced 1; ");
    assert_string_equal(hear(gdb, "{'op':'want','job':1,'ranks':[]}"),
                        "gdb turn 1; h0 stop traced 1; h1 stop traced 1; ");
    after(100);
    assert_string_equal(lose(gdb), "h0 stop 1; h1 stop 1; h0 run 1; h1 run 1; ");
}

static void a_debugger_is_reminded_by_the_time_that_its_job_has_run(void **state)
{
    (void)state;
    launch(a, 1);
    hear(gdb, "{'op':'attach','job':1}");
    after(100);
    hear(gdb, "{'op':'want','job':1,'ranks':[true,true]}");
    hear(gdb, "{'op':'remind','job':1,'after':%lld}", (long long)(30 * LB_MILLISECOND));
    assert_string_equal(after(20), "");
    hear(a, "{'op':'suspend','job':1}");
    assert_string_equal(after(500), "");
    hear(a, "{'op':'resume','job':1}");
    assert_string_equal(after(9), "");
    assert_string_equal(after(1), "gdb reminder 1; ");
    assert_string_equal(after(100), "");
}

static void a_lost_daemon_fails_only_the_jobs_on_its_host(void **state)
{
    (void)state;
    hear(a, "{'op':'submit','ranks':1}");
    hear(h0, "{'op':'joined','job':1,'rank':0,'process':5}");
    launch(b, 2);
    assert_string_equal(lose(h1), "b end 2; h0 signal 2; ");
    assert_string_equal(after(500), "");
    assert_string_equal(hear(h0, "{'op':'joined','job':9,'rank':0}"), "h0 signal 9; ");
}

#define TRANSCRIPT(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TRANSCRIPT(the_next_job_starts_when_the_frames_have_landed),
        TRANSCRIPT(a_drain_that_makes_no_progress_is_given_up_and_recorded),
        TRANSCRIPT(first_come_is_first_served),
        TRANSCRIPT(only_three_equal_waves_of_waiting_are_a_deadlock),
        TRANSCRIPT(a_job_that_waits_for_input_leaves_until_it_comes),
        TRANSCRIPT(a_debugged_job_is_never_signalled_and_runs_only_when_wanted),
        TRANSCRIPT(a_debugger_is_reminded_by_the_time_that_its_job_has_run),
        TRANSCRIPT(a_lost_daemon_fails_only_the_jobs_on_its_host),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
