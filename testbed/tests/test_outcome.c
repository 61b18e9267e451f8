#include "common/tests/unit.h"

#include <stdlib.h>
#include <string.h>

#include "common/strv.h"
#include "testbed/report/outcome.h"

/* The verdict and the reasons, on lines of their own. */
static void expect(lb_outcome_facts run, const char *before, const char *wanted)
{
    json_t *fidelity = json_pack("{ss s[]}", "verdict", before, "reasons");
    run.launch_log = run.launch_log ? run.launch_log : "";
    lb_outcome_judge(&run, fidelity);
    json_array_insert(json_object_get(fidelity, "reasons"), 0,
                      json_object_get(fidelity, "verdict"));
    lb_strv lines = lb_strv_from_json(json_object_get(fidelity, "reasons"));
    char *text = lb_strv_join(lines.items, "\n");
    assert_string_equal(text, wanted);
    free(text);
    lb_strv_clear(&lines);
    json_decref(fidelity);
}

static void only_the_launches_of_this_command_count(void **state)
{
    (void)state;
    lb_outcome_facts run = {.ended = true,
                            .launch_log = "5\ta\t0\t\n6\tb\t0\t\n7\tc\t0\t\n5\ta\t2\t0\n"
                                          "6\tb\t2\t3\n6\tb\t2\t3\nnonsense\n"};
    run.label = "a";
    expect(run, "ok", "ok");
    run.label = "b";
    expect(run, "ok", "failed\nan mpirun ended with exit status 3");
    run.label = "c";
    expect(run, "degraded", "failed\nan mpirun was killed, or is still running");
    run.ended = false;
    expect(run, "ok", "ok");
}

static void the_commands_status_is_put_in_words(void **state)
{
    (void)state;
    expect((lb_outcome_facts){.ended = true, .exit_status = -1}, "ok", "ok");
    expect((lb_outcome_facts){.ended = true, .exit_status = 122}, "ok",
           "failed\nthe command was deadlocked (exit status 122)");
    expect((lb_outcome_facts){.ended = true, .exit_status = 124}, "unchecked",
           "failed\nthe command timed out (exit status 124)");
}

static void one_rank_may_run_on_the_head_node_and_two_may_not(void **state)
{
    (void)state;
    json_t *ranks = json_pack("[{si ss}]", "rank", 0, "host", "head");
    json_t *jobs = json_pack("[{sf so}]", "seconds", 1.0, "ranks", ranks);
    lb_outcome_facts run = {.ended = true, .jobs = jobs};
    expect(run, "ok", "ok");
    json_array_append_new(ranks, json_pack("{si ss}", "rank", 1, "host", "h0"));
    expect(run, "ok",
           "degraded\nranks ran on the head node, which has no emulated link; start them with the "
           "plain command mpirun");
    json_decref(jobs);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_the_launches_of_this_command_count),
        cmocka_unit_test(the_commands_status_is_put_in_words),
        cmocka_unit_test(one_rank_may_run_on_the_head_node_and_two_may_not),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
