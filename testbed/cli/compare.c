/* `lambdabed compare`: makes an experiment from a file or from the command line, and runs it. */
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#include "common/log.h"
#include "common/memory.h"
#include "common/printable.h"
#include "common/process.h"
#include "common/units.h"
#include "testbed/cli/spec.h"
#include "testbed/cli/verbs.h"
#include "testbed/compare/comparison.h"
#include "testbed/compare/results.h"
#include "testbed/compare/table.h"
#include "topologies/model/experiment_file.h"

#define DEFAULT_REPEATS "3"
#define SHIPPED LB_DATA_DIR "/experiments"

static bool is_file(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && !S_ISDIR(status.st_mode);
}

/* A key that is given once has its values between commas. */
static bool add_values(const lb_arguments *arguments, const char *operand, json_t *vary,
                       lb_error *error)
{
    size_t length = strcspn(operand, "=");
    size_t times = 0;
    if (length == 0 || !operand[length] || strcmp(LB_SHOWN_PATH(operand), operand) != 0)
        return lb_bad_input(
            error,
            "'%s' is not KEY=VALUE,VALUE, in up to 500 bytes of text; the command follows --",
            LB_SHOWN(operand));
    for (size_t i = 1; i < arguments->operand_count; i++)
        times += strncmp(arguments->operands[i], operand, length + 1) == 0;
    char *key = lb_strdup(operand);
    key[length] = '\0';
    if (!json_object_get(vary, key))
        json_object_set_new(vary, key, json_array());
    for (char *rest = key + length + 1; rest;) {
        const char *value = strsep(&rest, times == 1 ? "," : "");
        json_array_append_new(json_object_get(vary, key),
                              json_string(value + (times == 1 ? strspn(value, " ") : 0)));
    }
    free(key);
    return true;
}

static json_t *from_command_line(const lb_arguments *arguments, lb_error *error)
{
    json_t *vary = json_object();
    json_t *run = json_array();
    bool read = arguments->operand_count > 1 ||
                lb_bad_input(error, "nothing varies; add for example plan=none,online before --");
    for (size_t i = 1; i < arguments->operand_count && read; i++)
        read = add_values(arguments, arguments->operands[i], vary, error);
    for (char **argument = arguments->command; *argument && read; argument++)
        read = json_array_append_new(run, json_string(*argument)) == 0 ||
               lb_bad_input(error, "'%s' is not UTF-8; put it in a script", LB_SHOWN(*argument));
    lb_topology *topology =
        read ? lb_find_topology(arguments->operands[0], LB_MAX_HOSTS, error) : NULL;
    json_t *experiment = topology ? json_pack("{ss so sO so}", "name", topology->name, "topology",
                                              lb_topology_settings(topology), "run", run,
                                              "variants", lb_experiment_cross(vary, error))
                                  : NULL;
    lb_topology_free(topology);
    json_decref(vary);
    json_decref(run);
    return experiment;
}

/* A topology's path counts from the experiment's folder. */
static bool load_topology(json_t *experiment, lb_path file, lb_error *error)
{
    const char *name = json_string_value(json_object_get(experiment, "topology"));
    if (!name)
        return true; /* The file has the topology's keys themselves. */
    lb_path beside = lb_path_of("%s/%s", dirname(file.text), name);
    lb_topology *topology = lb_find_topology(
        *name != '/' && is_file(beside.text) ? beside.text : name, LB_MAX_HOSTS, error);
    if (topology)
        json_object_set_new(experiment, "topology", lb_topology_settings(topology));
    lb_topology_free(topology);
    return topology;
}

static json_t *reject_name(const char *name, lb_error *error)
{
    json_t *shipped = lb_topology_shipped(lb_installed(SHIPPED).text);
    lb_strv names = lb_strv_from_json(shipped);
    char *list = lb_strv_join(names.items, ", ");
    lb_bad_input(
        error,
        "%s: no such file or shipped experiment (%s); after a topology, add KEY=VALUES -- COMMAND",
        LB_SHOWN_PATH(name), list);
    free(list);
    lb_strv_clear(&names);
    json_decref(shipped);
    return NULL;
}

static json_t *from_file(const lb_arguments *arguments, lb_error *error)
{
    const char *name = arguments->operands[0];
    lb_path path = is_file(name) ? lb_path_of("%s", name)
                                 : lb_path_of("%s/%s.yaml", lb_installed(SHIPPED).text, name);
    if (arguments->operand_count > 1) {
        lb_bad_input(error, "the command is missing; put it after --");
        return NULL;
    }
    json_t *experiment = NULL;
    if (!is_file(path.text))
        return reject_name(name, error);
    bool shipped = !strchr(name, '/') && strcmp(name, path.text) != 0;
    if (shipped || lb_input_begin(error))
        experiment = lb_experiment_load(path.text, error);
    lb_input_end(path.text, experiment, error);
    if (!experiment || !load_topology(experiment, path, error)) {
        json_decref(experiment);
        return NULL;
    }
    const char *own = basename(path.text);
    lb_path stem = lb_path_of("%.*s", (int)strcspn(own, "."), own);
    json_object_update_missing_new(experiment, json_pack("{ss}", "name", LB_SHOWN(stem.text)));
    return experiment;
}

/* The keys of an experiment that the command reads before it runs. */
typedef struct {
    char *name;
    char *repeats, *better, *measure; /* Each may be NULL. */
} experiment_head;

// clang-format off
static const lb_record_type head_type = LB_RECORD_TYPE(experiment_head,
    LB_FIELD(experiment_head, name),
    LB_FIELD(experiment_head, repeats, .optional = true),
    LB_FIELD(experiment_head, better, .optional = true),
    LB_FIELD(experiment_head, measure, .optional = true));
// clang-format on

/* The file's "better" is about the file's measure, and so goes with it. */
static void apply_options(const lb_arguments *arguments, json_t *experiment)
{
    static const struct {
        lb_option option;
        const char *key;
    } overrides[] = {{LB_OPTION_DILATION, "dilation"},
                     {LB_OPTION_MEASURE, "measure"},
                     {LB_OPTION_BETTER, "better"},
                     {LB_OPTION_REPEATS, "repeats"},
                     {LB_OPTION_TIMEOUT, "timeout"}};
    const char *measure = arguments->options[LB_OPTION_MEASURE];
    const char *stated = json_string_value(json_object_get(experiment, "measure"));
    if (measure && strcmp(measure, stated ? stated : "") != 0)
        json_object_del(experiment, "better");
    for (size_t i = 0; i < LB_COUNT(overrides); i++)
        if (arguments->options[overrides[i].option])
            json_object_set_new(
                experiment, overrides[i].key,
                json_string(LB_SHOWN_PATH(arguments->options[overrides[i].option])));
}

static bool is_given(const char *text)
{
    return text && *text;
}

/* Takes the repeats out of the experiment, so that more can be added to the same results. */
static bool normalise(const experiment_head *head, json_t *experiment, uint32_t *repeats,
                      lb_error *error)
{
    const char *better = is_given(head->better)    ? head->better
                         : is_given(head->measure) ? ""
                                                   : "lower";
    bool higher = strcasecmp(better, "higher") == 0;
    if (!lb_parse_count(is_given(head->repeats) ? head->repeats : DEFAULT_REPEATS, 1,
                        LB_MAX_REPEATS, repeats, error))
        return lb_bad_input(error, "--repeats: %s", error->text);
    if (!higher && strcasecmp(better, "lower") != 0)
        return lb_bad_input(error, "a speed-up needs to know which way the measure is better; give "
                                   "--better, or 'better' in the file, as higher or lower");
    json_object_del(experiment, "repeats");
    json_object_set_new(experiment, "better", json_string(higher ? "higher" : "lower"));
    return true;
}

static bool check_limits(const lb_arguments *arguments, lb_error *error)
{
    const char *dilation = arguments->options[LB_OPTION_DILATION];
    if (dilation && !lb_parse_dilation(dilation, &(double){0}, error))
        return lb_bad_input(error, "--dilation: %s", error->text);
    return lb_arguments_timeout(arguments, &(lb_time){0}, error);
}

static lb_path stem_of(const char *output, const char *name)
{
    lb_path stem = output ? lb_path_of("%s", output) : lb_path_of("%s-comparison", name);
    char *extension = strrchr(stem.text, '.');
    if (extension && (strcasecmp(extension, ".json") == 0 || strcasecmp(extension, ".csv") == 0))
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

static bool run_experiment(const lb_arguments *arguments, json_t *experiment,
                           const experiment_head *head, int *status, lb_error *error)
{
    uint32_t repeats = 0;
    lb_results results = {0};
    lb_path stem = stem_of(arguments->options[LB_OPTION_OUTPUT], head->name);
    bool ok = normalise(head, experiment, &repeats, error) && check_limits(arguments, error) &&
              lb_comparison_run(experiment, repeats, stem.text, &results, error);
    if (ok) {
        print_results(&results, arguments->options[LB_OPTION_JSON]);
        lb_log("the results are in %s.json and .csv; `lambdabed report` draws the first",
               LB_SHOWN_PATH(stem.text));
    }
    for (size_t i = 0; ok && i < results.run_count; i++)
        if (lb_compared_run_has_failed(&results.runs[i]))
            *status = LB_EXIT_FAILURE;
    lb_results_clear(&results);
    return ok;
}

static bool compare(const lb_arguments *arguments, int *status, lb_error *error)
{
    json_t *experiment = (arguments->command ? from_command_line : from_file)(arguments, error);
    if (!experiment)
        return false;
    apply_options(arguments, experiment);
    experiment_head head = {0};
    bool ok = lb_record_decode(&head_type, experiment, &head, error) &&
              run_experiment(arguments, experiment, &head, status, error);
    lb_record_clear(&head_type, &head);
    json_decref(experiment);
    return ok;
}

const lb_verb lb_verb_compare = {
    .name = "compare",
    .usage = "EXPERIMENT [OPTIONS] | FILE KEY=VALUES... [OPTIONS] -- COMMAND...",
    .summary = "Run one command over variants, in turns, and compare their medians",
    .example = "sudo lambdabed compare hybrid-16 plan=none,static -- mpirun -np 16 ./solver",
    .options = LB_TAKES(REPEATS) | LB_TAKES(DILATION) | LB_TAKES(MEASURE) | LB_TAKES(BETTER) |
               LB_TAKES(TIMEOUT) | LB_TAKES(OUTPUT) | LB_TAKES(JSON),
    .min_operands = 1,
    .max_operands = LB_MAX_OPERANDS,
    .tail = LB_COMMAND_MAY_FOLLOW,
    .act = compare,
};
