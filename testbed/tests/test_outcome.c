/* How a command's status, launches and ranks bear on a run's verdict. */
#include "common/tests/unit.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/strv.h"
#include "testbed/report/outcome.h"

/* The verdict and the reasons, on lines of their own. */
static void expect(lb_run_facts run, lb_verdict before, const char *wanted)
{
    lb_fidelity fidelity = {.verdict = before};
    run.launch_log = run.launch_log ? run.launch_log : "";
    lb_run_facts_judge(&run, &fidelity);
    lb_strv lines = {0};
    lb_strv_add(&lines, "%s", lb_verdict_names[fidelity.verdict]);
    lb_strv_extend(&lines, fidelity.reasons.items);
    char *text = lb_strv_join(lines.items, "\n");
    assert_string_equal(text, wanted);
    free(text);
    lb_strv_clear(&lines);
    lb_strv_clear(&fidelity.reasons);
}

static void only_the_launches_of_this_command_count(void **state)
{
    (void)state;
    lb_run_facts run = {.ended = true,
                        .launch_log = "5\ta\t0\t\n6\tb\t0\t\n7\tc\t0\t\n5\ta\t2\t0\n"
                                      "6\tb\t2\t3\n6\tb\t2\t3\nnonsense\n"};
    run.label = "a";
    expect(run, LB_VERDICT_OK, "ok");
    run.label = "b";
    expect(run, LB_VERDICT_OK, "failed\nan mpirun ended with exit status 3");
    run.label = "c";
    expect(run, LB_VERDICT_DEGRADED, "failed\nan mpirun was killed, or is still running");
    run.ended = false;
    expect(run, LB_VERDICT_OK, "ok");
}

static void the_commands_status_is_put_in_words(void **state)
{
    (void)state;
    expect((lb_run_facts){.ended = true, .exit_status = -1}, LB_VERDICT_OK, "ok");
    expect((lb_run_facts){.ended = true, .exit_status = 122}, LB_VERDICT_OK,
           "failed\nthe command was deadlocked (exit status 122)");
    expect((lb_run_facts){.ended = true, .exit_status = 124}, LB_VERDICT_UNCHECKED,
           "failed\nthe command timed out (exit status 124)");
}

static void one_rank_may_run_on_the_head_node_and_two_may_not(void **state)
{
    (void)state;
    lb_logged_rank ranks[] = {{.rank = 0, .host = "head"}, {.rank = 1, .host = "h0"}};
    lb_logged_job job = {.seconds = 1, .ranks = ranks, .rank_count = 1};
    lb_run_facts run = {.ended = true, .jobs = {&job, 1}};
    expect(run, LB_VERDICT_OK, "ok");
    job.rank_count = 2;
    expect(run, LB_VERDICT_OK,
           "degraded\nranks ran on the head node, which has no emulated link; start them with the "
           "plain command mpirun");
}

static void ranks_must_finish_and_run_where_a_plan_file_put_them(void **state)
{
    (void)state;
    lb_logged_rank ranks[] = {{.rank = 0, .host = "h1"}, {.rank = 1, .host = "h0"}};
    lb_logged_job job = {.seconds = NAN, .ranks = ranks, .rank_count = 2};
    char *planned[] = {"h1", "h2"};
    lb_run_facts run = {.ended = true, .jobs = {&job, 1}, .planned_hosts = {planned, 1}};
    expect(run, LB_VERDICT_OK, "failed\nin 1 of 1 MPI jobs, a rank did not reach MPI_Finalize");
    job.seconds = 1;
    run.planned_hosts.count = 2;
    expect(
        run, LB_VERDICT_UNCHECKED,
        "unchecked\nranks ran on other hosts than the plan file's circuits were chosen for; plan "
        "with --traffic, or take \"placement\" out of the file; a planner in Python follows the "
        "ranks only without --traffic");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_the_launches_of_this_command_count),
        cmocka_unit_test(the_commands_status_is_put_in_words),
        cmocka_unit_test(one_rank_may_run_on_the_head_node_and_two_may_not),
        cmocka_unit_test(ranks_must_finish_and_run_where_a_plan_file_put_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
