/* `lambdabed run`: a cluster for one command. This process holds the lifeline, so the cluster ends
 * with it, however it ends. */
#include <unistd.h>

#include "common/process.h"
#include "common/units.h"
#include "testbed/cli/run_on_slurm.h"
#include "testbed/cli/slurm_options.h"
#include "testbed/cli/spec.h"
#include "testbed/cli/verbs.h"
#include "testbed/cluster/capacity.h"
#include "testbed/cluster/command.h"
#include "testbed/cluster/start.h"
#include "testbed/report/report.h"
#include "testbed/spread/task.h"

static bool run_command(const lb_cluster *cluster, const lb_command *command,
                        const lb_report_request *report, int *status, lb_error *error)
{
    bool in_foreground = tcgetpgrp(STDIN_FILENO) == getpgrp();
    lb_report_request judged = *report;
    if (!lb_cluster_evidence(cluster, &judged.before, error))
        return false;
    bool ended =
        lb_command_await(command, &(lb_init_request){.operation = LB_INIT_START}, status, error);
    /* A shell in the cluster cannot hand the terminal back to a process group outside it. */
    if (in_foreground && kill(-tcgetpgrp(STDIN_FILENO), 0) < 0)
        tcsetpgrp(STDIN_FILENO, getpgrp());
    judged.exit_status = *status;
    return ended && lb_report_conclude(cluster, &judged, status, error);
}

/* `lead` is NULL unless this is the first machine of a run on Slurm. */
static bool run_here(const lb_arguments *arguments, lb_lead_part *lead, int *status,
                     lb_error *error)
{
    lb_text name = lb_unique_name("run");
    lb_command command = {.shares_terminal = true};
    lb_cluster_spec spec;
    if (!lb_arguments_timeout(arguments, &command.timeout, error))
        return false;
    lb_topology *topology = lb_spec_from_arguments(arguments, name.text, &spec, error);
    if (!topology)
        return false;
    lb_signals signals = lb_signals_watch();
    spec.command = arguments->command;
    spec.signal_mask = signals.saved_mask;
    spec.takes_all_hosts = lb_job_takes_all_hosts(topology, spec.command);
    lb_started started = {.cluster.socket = -1};
    bool done = (!lead || lb_lead_part_divide(lead, &spec, error)) &&
                lb_start(&spec, &signals, &started, error) &&
                (!lead || lb_lead_part_join(lead, &signals, &started, error));
    if (done) {
        command.socket = started.cluster.socket;
        command.signals = &signals;
        command.cluster = started.cluster.name;
        lb_report_request report = {.path = spec.report,
                                    .profile = spec.profile,
                                    .trace = spec.trace,
                                    .writer = spec.owner,
                                    .of_command = true,
                                    .command_line = lead ? lead->orders.command_line.items : NULL};
        done = run_command(&started.cluster, &command, &report, status, error);
    }
    lb_started_end(&started);
    lb_spec_clear(&spec);
    lb_topology_free(topology);
    if (started.interrupted_by)
        *status = LB_EXIT_SIGNAL + started.interrupted_by;
    return done || started.interrupted_by;
}

static bool run(const lb_arguments *arguments, int *status, lb_error *error)
{
    lb_strv options = {0};
    bool done =
        lb_slurm_options_read(arguments, &options, error) &&
        (arguments->options[LB_OPTION_ON] ? lb_run_on_slurm(arguments, options.items, status, error)
                                          : run_here(arguments, NULL, status, error));
    lb_strv_clear(&options);
    return done;
}

static bool run_as_lead(lb_lead_part *lead, int *status, lb_error *error)
{
    static lb_arguments arguments;
    return lb_arguments_parse(&lb_verb_run, lead->orders.command_line.items + 2, &arguments,
                              error) &&
           run_here(&arguments, lead, status, error);
}

static bool be_machine(const lb_arguments *arguments, int *status, lb_error *error)
{
    uint32_t port = 0;
    *status = 0;
    return lb_parse_count(arguments->operands[0], 1, UINT16_MAX, &port, error) &&
           lb_spread_task_run((uint16_t)port, run_as_lead, error);
}

const lb_verb lb_verb_slurm_machine = {
    .name = LB_SPREAD_TASK_OPTION,
    .usage = "PORT",
    .summary = "Be one machine of `run --on slurm`",
    .example = "lambdabed run hybrid-64 --on slurm -- mpirun ./solver",
    .min_operands = 1,
    .max_operands = 1,
    .act = be_machine,
};

const lb_verb lb_verb_run = {
    .name = "run",
    .usage = "FILE [OPTIONS] -- COMMAND...",
    .summary = "Bring a cluster up, run a command on its head node, and take it down",
    .example = "lambdabed run hybrid-16 --report r.json -- mpirun -np 16 ./solver",
    .options = LB_CLUSTER_OPTIONS | LB_TAKES(TIMEOUT) | LB_TAKES(ON) | LB_TAKES(SBATCH),
    .min_operands = 1,
    .max_operands = 1,
    .tail = LB_COMMAND_FOLLOWS,
    .act = run,
};
