/* What a process does on entering a job, with a script in place of scontrol. */
#include "common/tests/unit.h"

#include <stdlib.h>
#include <sys/stat.h>

#include "common/files.h"
#include "testbed/slurm/allocation.h"
#include "testbed/slurm/tools.h"

static lb_path folder;

static lb_slurm_allocation enter(const char *scontrol)
{
    lb_path path = lb_path_of("%s/scontrol", folder.text);
    lb_error error = {0};
    assert_true(lb_file_write(path.text, scontrol, strlen(scontrol), &error));
    assert_int_equal(chmod(path.text, 0700), 0);
    setenv("SLURM_JOB_ID", "12", true);
    setenv("SLURMD_NODENAME", "n1", true);
    lb_slurm_allocation allocation;
    if (!lb_slurm_allocation_enter(&allocation, &error))
        fail_msg("%s", error.text);
    return allocation;
}

static void only_slurms_own_commands_still_find_its_configuration(void **state)
{
    (void)state;
    setenv("SLURM_CPUS_ON_NODE", "100000", true);
    setenv("SLURM_CONF", "/site/slurm.conf", true);
    setenv("SLURM_CONF_SERVER", "master", true);
    enter("#!/bin/sh\necho \"$SLURM_CONF,$SLURM_CONF_SERVER,$SLURM_JOB_ID\"\n");
    assert_null(getenv("SLURM_CONF"));
    char *seen = lb_slurm_call((char *[]){"scontrol", NULL}, &(lb_error){0});
    assert_string_equal(seen, "/site/slurm.conf,master,\n");
    free(seen);
}

/* No machine has the other task's processor. */
static void the_last_task_of_an_array_keeps_to_its_own_processors(void **state)
{
    (void)state;
    lb_slurm_allocation allocation = enter("#!/bin/sh\necho 'JobId=13 ArrayJobId=12 ArrayTaskId=0\n"
                                           "     Nodes=n1 CPU_IDs=99999 Mem=0\n\n"
                                           "JobId=12 ArrayJobId=12 ArrayTaskId=1\n"
                                           "     Nodes=n1 CPU_IDs=0 Mem=0'\n");
    assert_int_equal(allocation.cores, 1);
}

static int set_up(void **state)
{
    (void)state;
    folder = lb_path_of("/tmp/lambdabed-test-XXXXXX");
    return mkdtemp(folder.text) ? setenv("PATH", folder.text, true) : -1;
}

static int tear_down(void **state)
{
    (void)state;
    lb_folder_remove(folder.text);
    return 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_slurms_own_commands_still_find_its_configuration),
        cmocka_unit_test(the_last_task_of_an_array_keeps_to_its_own_processors),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
