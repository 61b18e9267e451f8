/* The stand-in for ssh. MPI's launcher calls it to start a daemon on a host, and it asks init to.
 */
#include <errno.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "clock/page.h"
#include "mpi-plugin/launch/launcher.h"
#include "testbed/cli/verbs.h"
#include "testbed/cluster/cluster.h"
#include "testbed/cluster/command.h"

/* A launcher writes its command line for the user's login shell, in the syntax of sh or of csh. */
static char *matching_shell(void)
{
    const struct passwd *entry = getpwuid(getuid());
    const char *name = entry ? basename(entry->pw_shell) : "";
    return strcmp(name, "csh") == 0 || strcmp(name, "tcsh") == 0 ? entry->pw_shell : "/bin/sh";
}

static bool agent(const lb_arguments *arguments, int *status, lb_error *error)
{
    /* The command would read a .profile in its folder. Ranks get their own folder from mpirun. */
    if (chdir("/") < 0)
        return lb_fail(error, "cannot enter /: %s", strerror(errno));
    lb_cluster cluster;
    bool absent = false;
    if (!lb_cluster_connect(&cluster, NULL, &absent, error))
        return false;
    lb_signals signals = lb_signals_watch();
    lb_command command = {.socket = cluster.socket, .signals = &signals};
    char *line = lb_strv_join(arguments->command, " ");
    if (lb_launchers_start_daemon(line))
        setenv(LB_LAUNCHING_VARIABLE, "1", true);
    bool done = lb_command_run(&command, arguments->operands[0],
                               (char *[]){matching_shell(), "-c", line, NULL},
                               (lb_user){geteuid(), getegid()}, status, error);
    free(line);
    lb_cluster_close(&cluster);
    return done;
}

const lb_verb lb_verb_agent = {
    .name = "agent",
    .usage = "HOST COMMAND...",
    .summary = "Run a shell's command line on a host, as ssh would",
    .example = LB_AGENT_NAME " h0 hostname",
    .min_operands = 1,
    .max_operands = 1,
    .tail = LB_COMMAND_FOLLOWS,
    .act = agent,
};
