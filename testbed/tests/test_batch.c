/* Which of Slurm's reasons for a pending task end a comparison. */
#include "common/tests/unit.h"

#include "testbed/slurm/batch.h"

static void a_limit_that_stays_is_named_at_once(void **state)
{
    (void)state;
    lb_slurm_task task = {.array = 7, .reason = "PartitionTimeLimit"};
    lb_error error = {0};
    assert_false(lb_slurm_check_pending(&task, 0, &error));
    assert_contains(error.text, "never start job 7, for the reason PartitionTimeLimit");
    task.has_choice = true;
    assert_true(lb_slurm_check_pending(&task, 0, &error));
}

static void the_reason_given_on_submission_counts_only_after_the_schedulers_pass(void **state)
{
    (void)state;
    lb_slurm_task task = {.reason = "PartitionConfig"};
    lb_error error = {0};
    assert_true(lb_slurm_check_pending(&task, 4 * LB_SECOND, &error));
    assert_false(lb_slurm_check_pending(&task, 7 * LB_SECOND, &error));
    assert_contains(error.text, "PartitionConfig");
    assert_true(lb_slurm_check_pending(&(lb_slurm_task){.reason = "PartitionInactive"},
                                       7 * LB_SECOND, &error));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_limit_that_stays_is_named_at_once),
        cmocka_unit_test(the_reason_given_on_submission_counts_only_after_the_schedulers_pass),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
