/* `lambdabed mpirun`: runs mpirun on the head node, with the report and verdict of launching.h. */
#include "testbed/cli/launching.h"
#include "testbed/cli/verbs.h"
#include "testbed/cluster/command.h"
#include "testbed/init/init.h"

static bool start_mpirun(const lb_launch *launch, int *status, lb_error *error)
{
    lb_signals signals = lb_signals_watch();
    lb_command command = {.socket = launch->cluster->socket,
                          .signals = &signals,
                          .timeout = launch->timeout,
                          .cluster = launch->cluster->name,
                          .terminal = LB_TERMINAL_INPUT};
    lb_strv argv = {0};
    lb_strv_add(&argv, "mpirun");
    lb_strv_extend(&argv, launch->arguments->command);
    bool ended = lb_command_run(&command, LB_HEAD_NAME, argv.items, launch->user, status, error);
    lb_strv_clear(&argv);
    return ended;
}

static bool mpirun(const lb_arguments *arguments, int *status, lb_error *error)
{
    return lb_launch_measured(arguments, start_mpirun, status, error);
}

const lb_verb lb_verb_mpirun = {
    .name = "mpirun",
    .usage = "[OPTIONS] MPIRUN-ARGUMENTS...",
    .summary = "Run Open MPI's mpirun on a cluster that is up",
    .example = "lambdabed mpirun --report r.json -np 16 --mca btl self,tcp ./solver",
    .options = LB_LAUNCH_OPTIONS,
    .tail = LB_MPIRUN_ARGUMENTS_FOLLOW,
    .act = mpirun,
};
