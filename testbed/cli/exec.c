/* `lambdabed exec`: runs a command on one node, with no report and no verdict. */
#include "common/process.h"
#include "testbed/cli/verbs.h"
#include "testbed/cluster/cluster.h"
#include "testbed/cluster/command.h"
#include "testbed/cluster/down_links.h"
#include "testbed/cluster/environment.h"

static bool exec(const lb_arguments *arguments, int *status, lb_error *error)
{
    lb_command command = {.terminal = LB_TERMINAL_PTY};
    lb_user user;
    if (!lb_arguments_timeout(arguments, &command.timeout, error) || !lb_user_calling(&user, error))
        return false;
    lb_cluster cluster;
    bool done = lb_cluster_open(&cluster, arguments->options[LB_OPTION_NAME], error);
    if (done) {
        lb_signals signals = lb_signals_watch();
        command.socket = cluster.socket;
        command.signals = &signals;
        lb_enter_environment(cluster.name, user);
        done = lb_command_run(&command, arguments->operands[0], arguments->command, user, status,
                              error);
    }
    if (done && *status == LB_EXIT_TIMEOUT)
        lb_down_links_announce(&cluster);
    lb_cluster_close(&cluster);
    return done;
}

const lb_verb lb_verb_exec = {
    .name = "exec",
    .usage = "HOST [OPTIONS] -- COMMAND...",
    .summary = "Run a command on a host, or on the head node, `head`",
    .example = "lambdabed exec h0 -- ping -c 3 h1",
    .options = LB_TAKES(NAME) | LB_TAKES(TIMEOUT),
    .min_operands = 1,
    .max_operands = 1,
    .tail = LB_COMMAND_FOLLOWS,
    .act = exec,
};
