#include "testbed/cli/submitting.h"

#include <string.h>

#include "common/printable.h"
#include "common/units.h"
#include "mpi-plugin/launch/launcher.h"
#include "testbed/submit/scheduler_client.h"

static char **program_in(char **argv)
{
    for (size_t size = 0; (size = lb_launcher_in_use()->option_size(argv)) > 0;)
        argv += size;
    return argv + (*argv && strcmp(*argv, "--") == 0);
}

static bool parse_ranks(const lb_arguments *arguments, uint32_t *ranks, lb_error *error)
{
    const char *text = arguments->options[LB_OPTION_RANKS];
    if (!text)
        return lb_bad_input(error, "say how many ranks the job has: -n N, before the program");
    return lb_parse_count(text, 1, INT32_MAX, ranks, error) ||
           lb_bad_input(error, "-n: %s", error->text);
}

bool lb_submission_check(const lb_arguments *arguments, lb_error *error)
{
    char **program = program_in(arguments->command);
    const char *placing = lb_launcher_in_use()->placing_option(arguments->command);
    if (!parse_ranks(arguments, &(uint32_t){0}, error))
        return false;
    if (placing)
        return lb_bad_input(error,
                            "the scheduler chooses the hosts and starts the ranks; leave out %s",
                            LB_SHOWN(placing));
    if (!*program)
        return lb_bad_input(error, "name the program to run, after the options");
    for (char **word = program; *word; word++)
        if (strcmp(*word, ":") == 0)
            return lb_bad_input(error, "a submitted job has one program, and mpirun would take ':' "
                                       "for the start of another; choose by rank in a script");
    return true;
}

bool lb_submission_run(const lb_launch *launch, lb_hold hold, int *status, lb_error *error)
{
    const lb_arguments *arguments = launch->arguments;
    lb_strv debugger = {0};
    if (arguments->options[LB_OPTION_BATCH])
        lb_strv_add(&debugger, "--batch");
    for (size_t i = 0; i < arguments->repeated_count; i++)
        lb_strv_add(&debugger, "--ex=%s", arguments->repeated[i]);
    lb_front_end job = {.cluster = launch->cluster,
                        .user = launch->user,
                        .timeout = launch->timeout,
                        .hold = hold,
                        .mpirun_argv = arguments->command,
                        .program = arguments->command ? program_in(arguments->command) : NULL,
                        .debugger = debugger.items};
    bool done = (arguments->command ? parse_ranks(arguments, &job.ranks, error)
                                    : lb_parse_job(arguments->operands[0], &job.existing, error)) &&
                lb_front_end_run(&job, status, error);
    lb_strv_clear(&debugger);
    return done;
}
