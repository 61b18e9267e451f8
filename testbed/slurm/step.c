#include "testbed/slurm/step.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "common/child.h"
#include "common/files.h"
#include "common/memory.h"
#include "common/process.h"
#include "common/variables.h"
#include "testbed/slurm/options.h"
#include "testbed/slurm/tools.h"

#define NODES_OPTION "--nodes="
#define ADDRESS_KEY "NodeAddr="
#define RANGE_KEY "\nSrunPortRange"

/* The other tasks would wait for one that cannot start. */
static char script[] =
    "test -x \"$0\" && exec \"$0\" \"$@\"\n"
    "printf 'lambdabed: the node %s cannot reach the command %s; install lambdabed on a file "
    "system that the nodes share\\n' \"$SLURMD_NODENAME\" \"$0\" >&2\n"
    "scancel --signal=TERM \"$SLURM_JOB_ID.$SLURM_STEP_ID\"\n";

static const char *const own_options[] = {
    "chdir", "cpu-bind",   "error",  "export",          "input",  "job-name", "kill-on-bad-exit",
    "label", "mpi",        "ntasks", "ntasks-per-node", "output", "pty",      "test-only",
    "wait",  "multi-prog", NULL};

/* These would change a task's streams, or give it only some of the job's processors. */
static const char *const habits[] = {"SLURM_@(LABELIO|STDOUTMODE|STDERRMODE|UNBUFFEREDIO)=*",
                                     "@(SLURM|SRUN)_@(CPUS|TRES)_PER_TASK=*", "SLURM_CPU_BIND*",
                                     NULL};

/* Srun has its own names for sbatch's variables. */
static const char *const shared_variables[] = {"ACCOUNT", "CONSTRAINT",  "PARTITION",
                                               "QOS",     "RESERVATION", "TIMELIMIT"};

/* The number of nodes of this process's job, or 0 outside a job. */
static uint32_t job_nodes(void)
{
    return getenv("SLURM_JOB_ID") ? (uint32_t)lb_slurm_variable("SLURM_JOB_NUM_NODES") : 0;
}

static bool chooses_nodes(char *const *options)
{
    for (; options && *options; options++)
        if (strncmp(*options, "--node", strlen("--node")) == 0)
            return true;
    return false;
}

bool lb_slurm_step_check(char *const *options, uint32_t *nodes, lb_error *error)
{
    *nodes = job_nodes();
    if (*nodes)
        return !options || lb_bad_input(error,
                                        "--sbatch: this is inside Slurm's job %s, whose machines "
                                        "are used; give the option to that job instead",
                                        getenv("SLURM_JOB_ID"));
    *nodes = chooses_nodes(options) ? 1 : LB_DEFAULT_NODES;
    for (char *const *each = options; each && *each; each++)
        if (strncmp(*each, NODES_OPTION, strlen(NODES_OPTION)) == 0)
            *nodes = (uint32_t)strtoul(*each + strlen(NODES_OPTION), NULL, 10);
    return lb_slurm_check_options_against(options, own_options, error);
}

static noreturn void become_srun(char *const *options, char *const *arguments, int input,
                                 int output)
{
    lb_start_afresh();
    dup2(input, STDIN_FILENO);
    dup2(output, STDOUT_FILENO);
    prctl(PR_SET_PDEATHSIG, SIGINT); /* It ends the wait for an allocation, but no task. */
    lb_variables_remove(habits);
    lb_strv argv = {0};
    lb_strv_add(&argv, "srun");
    uint32_t nodes = job_nodes();
    if (nodes) {
        lb_strv_extend(&argv, (char *[]){"--overlap", "--whole", NULL});
        lb_strv_add(&argv, "--ntasks=%u", nodes);
    }
    if (nodes || !chooses_nodes(options))
        lb_strv_add(&argv, NODES_OPTION "%u", nodes ? nodes : LB_DEFAULT_NODES);
    for (size_t i = 0; i < LB_COUNT(shared_variables) && !nodes; i++) {
        const char *value = getenv(lb_sprintf("SBATCH_%s", shared_variables[i]).text);
        if (value)
            setenv(lb_sprintf("SLURM_%s", shared_variables[i]).text, value, false);
    }
    lb_strv_extend(&argv, options);
    /* An option of the user's that lacks its value takes the next word. */
    lb_strv_extend(&argv,
                   (char *[]){"--mpi=none", "--mpi=none", "--ntasks-per-node=1", "--input=0",
                              "--kill-on-bad-exit=0", "--wait=0", "--export=ALL", "--chdir=/",
                              "--job-name=lambdabed-run", "/bin/sh", "-c", script, NULL});
    lb_strv_add(&argv, "%s", lb_installed("bin/lambdabed").text);
    lb_strv_extend(&argv, arguments);
    lb_execute(argv.items);
}

pid_t lb_slurm_step_start(char *const *options, char *const *arguments, int input, int output,
                          lb_error *error)
{
    signal(SIGCHLD, SIG_DFL);
    fflush(NULL);
    pid_t pid = fork();
    if (pid == 0)
        become_srun(options, arguments, input, output);
    if (pid < 0)
        lb_fail(error, "cannot start a process: %s", strerror(errno));
    return pid;
}

void lb_slurm_step_abandon(pid_t srun, const char *step)
{
    kill(srun, step ? SIGKILL : SIGTERM);
    lb_child_wait(srun);
    if (!step)
        return;
    lb_text ended = lb_sprintf("%.*s", (int)strcspn(step, job_nodes() ? "" : "."), step);
    free(lb_slurm_call((char *[]){"scancel", "--quiet", ended.text, NULL}, &(lb_error){0}));
}

void lb_slurm_step_end(const char *step)
{
    free(lb_slurm_call((char *[]){"scancel", "--signal=TERM", (char *)step, NULL}, &(lb_error){0}));
}

bool lb_slurm_place_find(lb_slurm_place *place, lb_error *error)
{
    const char *job = getenv("SLURM_JOB_ID");
    const char *step = getenv("SLURM_STEP_ID");
    const char *launcher = getenv("SLURM_LAUNCH_NODE_IPADDR");
    if (!job || !step || !launcher)
        return lb_bad_input(error, "this is not a task of Slurm's; give --on slurm to start one");
    *place = (lb_slurm_place){lb_sprintf("%s.%s", job, step), lb_sprintf("%s", launcher),
                              (uint32_t)lb_slurm_variable("SLURM_PROCID"),
                              (uint32_t)lb_slurm_variable("SLURM_STEP_NUM_TASKS")};
    return true;
}

bool lb_slurm_port_range(uint16_t *first, uint16_t *last, lb_error *error)
{
    char *settings = lb_slurm_call((char *[]){"scontrol", "show", "config", NULL}, error);
    if (!settings)
        return false;
    const char *line = strstr(settings, RANGE_KEY);
    *first = (uint16_t)lb_slurm_number(settings, RANGE_KEY, 0);
    *last = line ? (uint16_t)lb_slurm_number(line, "-", 0) : 0;
    free(settings);
    return true;
}

bool lb_slurm_node_address(const char *node, lb_text *address, lb_error *error)
{
    char *details =
        lb_slurm_call((char *[]){"scontrol", "show", "node", (char *)node, NULL}, error);
    if (!details)
        return false;
    const char *found = strstr(details, ADDRESS_KEY);
    found = found ? found + strlen(ADDRESS_KEY) : node;
    *address = lb_sprintf("%.*s", (int)strcspn(found, " \n"), found);
    free(details);
    return true;
}
