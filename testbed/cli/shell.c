/* `lambdabed shell`: connects the terminal to the prompt that the Mininet driver serves. */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "testbed/cli/verbs.h"
#include "testbed/cluster/cluster.h"
#include "testbed/cluster/command.h"

/* The driver answers as init answers LB_INIT_SPAWN, with Mininet's prompt as the command. */
static bool run_prompt(const lb_cluster *cluster, int *status, lb_error *error)
{
    int socket = lb_state_connect(cluster->name, LB_STATE_SHELL_SOCKET);
    if (socket < 0 && errno == EACCES)
        return lb_fail(error, "root started this cluster, so Mininet's prompt is a root shell; put "
                              "sudo in front, or use `lambdabed exec HOST -- bash`");
    if (socket < 0)
        return lb_fail(error, "cannot reach Mininet: %s; see %s/mininet.log", strerror(errno),
                       lb_state_path(cluster->name, LB_STATE_LOGS).text);
    struct termios saved_modes;
    bool has_terminal = tcgetattr(STDIN_FILENO, &saved_modes) == 0;
    lb_signals signals = lb_signals_watch();
    lb_command command = {.socket = socket, .signals = &signals};
    bool done = lb_command_run(&command, "", NULL, (lb_user){0}, status, error);
    if (has_terminal)
        tcsetattr(STDIN_FILENO, TCSADRAIN, &saved_modes);
    close(socket);
    return done;
}

static bool shell(const lb_arguments *arguments, int *status, lb_error *error)
{
    lb_cluster cluster;
    bool done = lb_cluster_open(&cluster, arguments->options[LB_OPTION_NAME], error) &&
                lb_cluster_check_owner(&cluster, "open Mininet's prompt", error) &&
                lb_machines_require_one(&cluster.machines, "Mininet's prompt", error) &&
                run_prompt(&cluster, status, error);
    lb_cluster_close(&cluster);
    return done;
}

const lb_verb lb_verb_shell = {
    .name = "shell",
    .usage = "[OPTIONS]",
    .summary = "Open Mininet's own prompt on a cluster that is up",
    .example = "echo pingall | lambdabed shell",
    .options = LB_TAKES(NAME),
    .act = shell,
};
