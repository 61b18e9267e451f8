#include "testbed/slurm/tools.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/child.h"
#include "common/process.h"
#include "common/variables.h"

/* These would hide jobs from us, change the output, or make a command wait. */
static const char *const habits[] = {"SQUEUE_*", "SCANCEL_*", "SCONTROL_*", "SBATCH_WAIT=*", NULL};

static lb_strv site; /* as NAME=VALUE */

void lb_slurm_remember_site(void)
{
    for (char **variable = environ; *variable; variable++)
        if (fnmatch("SLURM_CONF?(_SERVER)=*", *variable, FNM_EXTMATCH) == 0)
            lb_strv_add(&site, "%s", *variable);
}

static noreturn void become(char *const *argv, const lb_child *child)
{
    lb_start_afresh();
    lb_variables_remove(habits);
    for (size_t i = 0; i < site.count; i++)
        putenv(site.items[i]);
    dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    dup2(child->output, STDOUT_FILENO);
    dup2(child->errors, STDERR_FILENO);
    lb_execute(argv);
}

char *lb_slurm_call(char *const *argv, lb_error *error)
{
    signal(SIGCHLD, SIG_DFL);
    fflush(NULL);
    lb_child child = {.output = memfd_create("output", MFD_CLOEXEC),
                      .errors = memfd_create("errors", MFD_CLOEXEC)};
    child.pid = fork();
    if (child.pid == 0)
        become(argv, &child);
    if (child.pid < 0)
        dprintf(child.errors, "cannot start a process: %s\n", strerror(errno));
    lb_child_result result =
        lb_child_end(&child, child.pid < 0 ? LB_EXIT_OWN_FAILURE : lb_child_wait(child.pid));
    char *output = NULL;
    char *last_newline = strrchr(result.errors, '\n');
    if (last_newline && !last_newline[1])
        *last_newline = '\0';
    if (result.status == LB_EXIT_NOT_FOUND) {
        lb_fail(error,
                "Slurm's %s is not on the PATH; work on a login node of a Slurm cluster, or leave "
                "--on slurm out",
                argv[0]);
    } else if (result.status != 0) {
        lb_fail(error, "Slurm's %s has failed:\n%s", argv[0], lb_last_lines(result.errors, 6));
    } else {
        output = result.output;
        result.output = NULL;
    }
    lb_child_clear(&result);
    return output;
}

long lb_slurm_number(const char *text, const char *key, long fallback)
{
    const char *at = strstr(text, key);
    if (!at)
        return fallback;
    at += strlen(key);
    return strtol(at + strspn(at, " ="), NULL, 10);
}

long lb_slurm_variable(const char *name)
{
    const char *text = getenv(name);
    return text ? strtol(text, NULL, 10) : 0;
}
