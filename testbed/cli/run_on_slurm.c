#include "testbed/cli/run_on_slurm.h"

#include <fnmatch.h>
#include <libgen.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/memory.h"
#include "common/printable.h"
#include "testbed/cli/spec.h"
#include "testbed/slurm/step.h"
#include "testbed/spread/cut.h"
#include "testbed/spread/launch.h"

static bool matches(const char *pattern, const char *path)
{
    return fnmatch(pattern, path, FNM_EXTMATCH) == 0;
}

/* The lead opens the file. An input that is not there is a name, such as a shipped topology's. */
static bool note_file(const char *path, bool is_output, lb_strv *folders, lb_error *error)
{
    struct stat status;
    if (!path || (is_output && matches("/dev/@(null|stdout|stderr|fd/[12])", path)))
        return true;
    bool exists = stat(path, &status) == 0;
    if (matches("/@(dev/std*|dev/fd/*|proc/*)", path) ||
        (exists && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode)))
        return lb_bad_input(error,
                            "--on slurm: %s exists only on this machine; use a file on a file "
                            "system that the nodes share",
                            LB_SHOWN_PATH(path));
    lb_path real = lb_path_of("%s", path);
    lb_path folder;
    if (exists && realpath(path, real.text))
        lb_strv_add(folders, "%s", dirname(real.text));
    else if (is_output && realpath(dirname(real.text), folder.text))
        lb_strv_add(folders, "%s", folder.text);
    return true;
}

static bool note_files(const lb_arguments *arguments, lb_strv *folders, lb_error *error)
{
    static const lb_option inputs[] = {LB_OPTION_TRAFFIC, LB_OPTION_PLAN_FILE, LB_OPTION_PLAN};
    static const lb_option outputs[] = {LB_OPTION_REPORT, LB_OPTION_PROFILE, LB_OPTION_TRACE};
    bool ok = note_file(arguments->operands[0], false, folders, error);
    for (size_t i = 0; i < LB_COUNT(inputs) && ok; i++)
        ok = note_file(arguments->options[inputs[i]], false, folders, error);
    for (size_t i = 0; i < LB_COUNT(outputs) && ok; i++)
        ok = note_file(arguments->options[outputs[i]], true, folders, error);
    return ok;
}

static bool check_user(lb_error *error)
{
    lb_user user;
    return lb_user_calling(&user, error) &&
           (user.uid == geteuid() ||
            lb_bad_input(error, "--on slurm would submit the job as root; leave sudo out"));
}

static bool check_cluster(const lb_arguments *arguments, char *const *options, lb_error *error)
{
    uint32_t nodes = 0;
    lb_topology *topology = lb_spec_check_arguments(arguments, error);
    if (!topology)
        return false;
    bool ok = lb_slurm_step_check(options, &nodes, error) && lb_cut_check(topology, nodes, error);
    lb_topology_free(topology);
    return ok;
}

bool lb_run_on_slurm(const lb_arguments *arguments, char *const *options, int *status,
                     lb_error *error)
{
    lb_strv folders = {0};
    bool done = check_user(error) && note_files(arguments, &folders, error) &&
                check_cluster(arguments, options, error) &&
                lb_spread_launch(options, &folders, status, error);
    lb_strv_clear(&folders);
    return done;
}
