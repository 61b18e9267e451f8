/* `lambdabed submit` runs a job under the gang scheduler. */
#include "testbed/cli/submitting.h"
#include "testbed/cli/verbs.h"

static bool run_front_end(const lb_launch *launch, int *status, lb_error *error)
{
    bool debugs = launch->arguments->options[LB_OPTION_DEBUG];
    return lb_submission_run(launch, debugs ? LB_HOLD_CRASH : LB_HOLD_NONE, status, error);
}

static bool submit(const lb_arguments *arguments, int *status, lb_error *error)
{
    const char *const *options = arguments->options;
    if ((options[LB_OPTION_BATCH] || options[LB_OPTION_EX]) && !options[LB_OPTION_DEBUG])
        return lb_bad_input(error, "--batch and -ex are for the debugger; add --debug");
    return lb_submission_check(arguments, error) &&
           lb_launch_measured(arguments, run_front_end, status, error);
}

const lb_verb lb_verb_submit = {
    .name = "submit",
    .usage = "-n N [OPTIONS] [MPIRUN-OPTIONS] PROGRAM [ARGUMENTS...]",
    .summary = "Run an MPI job under the gang scheduler, which shares the hosts among jobs",
    .example = "lambdabed submit -n 4 --mca btl self,tcp ./solver",
    .options = LB_LAUNCH_OPTIONS | LB_SUBMIT_OPTIONS | LB_TAKES(DEBUG),
    .tail = LB_MPIRUN_ARGUMENTS_FOLLOW,
    .act = submit,
};
