/* `lambdabed debug` runs the parallel debugger on a new job, or on one that has been submitted. */
#include "testbed/cli/submitting.h"
#include "testbed/cli/verbs.h"
#include "testbed/cluster/environment.h"

/* Unlike `submit` it gives no verdict, since a debugged job's times mean nothing. */
static bool debug(const lb_arguments *arguments, int *status, lb_error *error)
{
    bool attaches = arguments->operand_count > 0;
    if (attaches && (arguments->command || arguments->options[LB_OPTION_RANKS]))
        return lb_bad_input(error, "give a job's number, or -n N and a program, but not both");
    lb_cluster cluster;
    lb_launch launch = {.arguments = arguments, .cluster = &cluster};
    if ((!attaches && !lb_submission_check(arguments, error)) ||
        !lb_arguments_timeout(arguments, &launch.timeout, error) ||
        !lb_user_calling(&launch.user, error))
        return false;
    bool done = lb_cluster_open(&cluster, arguments->options[LB_OPTION_NAME], error);
    if (done)
        lb_enter_environment(cluster.name, launch.user);
    done = done && lb_submission_run(&launch, LB_HOLD_START, status, error);
    lb_cluster_close(&cluster);
    return done;
}

const lb_verb lb_verb_debug = {
    .name = "debug",
    .usage = "[OPTIONS] (JOB | -n N [MPIRUN-OPTIONS] PROGRAM [ARGUMENTS...])",
    .summary = "Debug all ranks of a submitted job, or of a new one from its start",
    .example = "lambdabed debug -n 4 --batch -ex 'break solve' -ex continue -ex stacks ./solver",
    .options = LB_TAKES(NAME) | LB_TAKES(TIMEOUT) | LB_SUBMIT_OPTIONS,
    .max_operands = 1,
    .tail = LB_MPIRUN_ARGUMENTS_FOLLOW,
    .act = debug,
};
