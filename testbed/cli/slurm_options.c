#include "testbed/cli/slurm_options.h"

#include <string.h>

#include "common/printable.h"

bool lb_slurm_options_read(const lb_arguments *arguments, lb_strv *options, lb_error *error)
{
    const char *place = arguments->options[LB_OPTION_ON];
    if (place && strcmp(place, "slurm") != 0)
        return lb_bad_input(error, "--on: '%s' is unknown; write --on slurm, or leave it out",
                            LB_SHOWN(place));
    if (!place && arguments->repeated_count > 0)
        return lb_bad_input(error, "--sbatch is for Slurm; add --on slurm, or leave it out");
    for (size_t i = 0; i < arguments->repeated_count; i++)
        lb_strv_add(options, "%s", arguments->repeated[i]);
    return true;
}
