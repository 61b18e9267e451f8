#include "testbed/slurm/options.h"

#include <fnmatch.h>
#include <string.h>

#include "common/printable.h"

/* Slurm also takes the start of an option's name for that option. None of its other options is the
 * start of one of ours. Of those, a name stands before any that it begins. */
static bool check_not_own(const char *name, const char *const *own, lb_error *error)
{
    size_t length = strcspn(name, "=");
    while (*own && strncmp(name, *own, length) != 0)
        own++;
    if (!*own)
        return true;
    if (length == strlen(*own))
        return lb_bad_input(error, "--sbatch: lambdabed decides --%s itself; leave it out", *own);
    return lb_bad_input(error,
                        "--sbatch: --%.*s can be short for --%s, which lambdabed decides itself; "
                        "leave it out, or write another option in full",
                        (int)length, name, *own);
}

bool lb_slurm_check_options_against(char *const *options, const char *const *own, lb_error *error)
{
    for (; options && *options; options++) {
        if (fnmatch("--[a-z]*([a-z-])?(=*)", *options, FNM_EXTMATCH) != 0)
            return lb_bad_input(error,
                                "--sbatch: '%s' is not one long option of sbatch; write for "
                                "example --sbatch --partition=short --sbatch --time=30",
                                LB_SHOWN(*options));
        if (!check_not_own(*options + strlen("--"), own, error))
            return false;
    }
    return true;
}
