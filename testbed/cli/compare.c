/* `lambdabed compare`: runs an experiment from a file or from the command line. */
#include <fnmatch.h>
#include <string.h>

#include "common/files.h"
#include "common/log.h"
#include "common/printable.h"
#include "common/process.h"
#include "common/units.h"
#include "testbed/cli/experiment.h"
#include "testbed/cli/slurm_options.h"
#include "testbed/cli/verbs.h"
#include "testbed/compare/comparison.h"
#include "testbed/compare/slurm_task.h"
#include "testbed/compare/table.h"
#include "testbed/slurm/batch.h"

#define MAX_JOBS 1024

static lb_path stem_of(const char *output, const char *name)
{
    lb_path stem = output ? lb_path_of("%s", output) : lb_path_of("%s-comparison", name);
    char *extension = strrchr(stem.text, '.');
    if (extension && fnmatch(".@(json|csv|svg)", extension, FNM_EXTMATCH | FNM_CASEFOLD) == 0)
        *extension = '\0';
    for (char *slash = NULL; !output && (slash = strchr(stem.text, '/'));)
        *slash = '-';
    return stem;
}

static void print_results(const lb_results *results, bool as_json)
{
    json_t *json = as_json ? lb_results_encode(results) : NULL;
    if (json)
        lb_print_json(json);
    else
        lb_table_print(results, stdout);
    json_decref(json);
}

static bool read_place(const lb_arguments *arguments, lb_strv *sbatch_options,
                       lb_comparison_request *request, lb_error *error)
{
    if (!lb_slurm_options_read(arguments, sbatch_options, error))
        return false;
    request->on_slurm = arguments->options[LB_OPTION_ON];
    request->sbatch_options = sbatch_options->items;
    request->width = request->on_slurm ? MAX_JOBS : 1;
    return lb_slurm_check_options(sbatch_options->items, error);
}

static bool carry_out(const lb_arguments *arguments, lb_comparison_request request, int *status,
                      lb_error *error)
{
    const char *jobs = arguments->options[LB_OPTION_JOBS];
    if (jobs && !lb_parse_count(jobs, 1, MAX_JOBS, &request.width, error))
        return lb_bad_input(error, "--jobs: %s", error->text);
    request.experiment = lb_experiment_from_arguments(arguments, &request.repeats, error);
    if (!request.experiment)
        return false;
    lb_path stem = stem_of(arguments->options[LB_OPTION_OUTPUT],
                           json_string_value(json_object_get(request.experiment, "name")));
    request.stem = stem.text;
    lb_results results = {0};
    bool ok = lb_comparison_run(&request, &results, error);
    if (ok) {
        print_results(&results, arguments->options[LB_OPTION_JSON]);
        lb_log("the results are in %s.json and .csv, the figure in .svg, and the runs' reports in "
               ".runs/",
               LB_SHOWN_PATH(stem.text));
    }
    for (size_t i = 0; ok && i < results.run_count; i++)
        if (lb_compared_run_has_failed(&results.runs[i]))
            *status = LB_EXIT_FAILURE;
    lb_results_clear(&results);
    json_decref(request.experiment);
    return ok;
}

static bool compare(const lb_arguments *arguments, int *status, lb_error *error)
{
    lb_comparison_request request = {0};
    lb_strv sbatch_options = {0};
    bool ok = read_place(arguments, &sbatch_options, &request, error) &&
              carry_out(arguments, request, status, error);
    lb_strv_clear(&sbatch_options);
    return ok;
}

static bool be_task(const lb_arguments *arguments, int *status, lb_error *error)
{
    uint32_t first = 0;
    *status = 0;
    return lb_parse_count(arguments->operands[1], 0, INT32_MAX, &first, error) &&
           lb_slurm_task_run(arguments->operands[0], first, error);
}

const lb_verb lb_verb_slurm_task = {
    .name = LB_SLURM_TASK_OPTION,
    .usage = "SPOOL FIRST",
    .summary = "Make the runs of one task of `compare --on slurm`",
    .example = "lambdabed compare gang --on slurm",
    .min_operands = 2,
    .max_operands = 2,
    .act = be_task,
};

const lb_verb lb_verb_compare = {
    .name = "compare",
    .usage = "EXPERIMENT [OPTIONS] | FILE KEY=VALUES... [OPTIONS] -- COMMAND...",
    .summary = "Run one command over variants, compare their medians, and draw a figure",
    .example = "lambdabed compare hybrid-16 plan=none,static -- mpirun -np 16 ./solver",
    .options = LB_TAKES(REPEATS) | LB_TAKES(DILATION) | LB_TAKES(MEASURE) | LB_TAKES(BETTER) |
               LB_TAKES(TIMEOUT) | LB_TAKES(OUTPUT) | LB_TAKES(JSON) | LB_TAKES(PATTERN) |
               LB_TAKES(UNIT) | LB_TAKES(JOBS) | LB_TAKES(TRACE_RUNS) | LB_TAKES(ON) |
               LB_TAKES(SBATCH),
    .min_operands = 1,
    .max_operands = LB_MAX_OPERANDS,
    .tail = LB_COMMAND_MAY_FOLLOW,
    .act = compare,
};
