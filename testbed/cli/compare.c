#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#include "common/log.h"
#include "common/memory.h"
#include "common/process.h"
#include "common/suggest.h"
#include "common/units.h"
#include "testbed/cli/spec.h"
#include "testbed/cli/verbs.h"
#include "testbed/compare/comparison.h"
#include "testbed/compare/results.h"
#include "testbed/compare/table.h"
#include "topologies/model/experiment.h"

#define DEFAULT_REPEATS "3"
#define SHIPPED LB_DATA_DIR "/experiments"

static bool is_file(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && !S_ISDIR(status.st_mode);
}

/* A key that is given once has its values between commas. */
static bool add_values(const lb_arguments *arguments, const char *word, json_t *vary,
                       lb_error *error)
{
    size_t length = strcspn(word, "=");
    size_t times = 0;
    if (length == 0 || !word[length] || strcmp(LB_SHOWN_PATH(word), word) != 0)
        return lb_bad_input(
            error,
            "'%s' is not KEY=VALUE,VALUE, in up to 500 bytes of text; the command follows --",
            LB_SHOWN(word));
    for (size_t i = 1; i < arguments->operand_count; i++)
        times += strncmp(arguments->operands[i], word, length + 1) == 0;
    char *key = lb_strdup(word);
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

static json_t *from_words(const lb_arguments *arguments, lb_error *error)
{
    json_t *vary = json_object();
    json_t *run = json_array();
    bool read = arguments->operand_count > 1 ||
                lb_bad_input(error, "nothing varies; add for example plan=none,online before --");
    for (size_t i = 1; i < arguments->operand_count && read; i++)
        read = add_values(arguments, arguments->operands[i], vary, error);
    for (char **word = arguments->command; *word && read; word++)
        read = json_array_append_new(run, json_string(*word)) == 0 ||
               lb_bad_input(error, "'%s' is not UTF-8; put it in a script", LB_SHOWN(*word));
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
    const char *name = lb_json_text(experiment, "topology");
    lb_path beside = lb_path_of("%s/%s", dirname(file.text), name);
    if (json_is_object(json_object_get(experiment, "topology")))
        return true;
    lb_topology *topology = lb_find_topology(
        *name != '/' && is_file(beside.text) ? beside.text : name, LB_MAX_HOSTS, error);
    if (topology)
        json_object_set_new(experiment, "topology", lb_topology_settings(topology));
    lb_topology_free(topology);
    return topology;
}

static json_t *refuse_name(const char *name, lb_error *error)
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
        return refuse_name(name, error);
    bool shipped = !strchr(name, '/') && strcmp(name, path.text) != 0;
    if (shipped || lb_input_begin(error))
        experiment = lb_experiment_load(path.text, error);
    lb_input_end(path.text, experiment, error);
    if (!experiment || !load_topology(experiment, path, error)) {
        json_decref(experiment);
        return NULL;
    }
    const char *own = basename(path.text);
    json_object_update_missing_new(
        experiment,
        json_pack("{ss}", "name", LB_SHOWN(lb_path_of("%.*s", (int)strcspn(own, "."), own).text)));
    return experiment;
}

/* Takes the repeats out, so that more can be added to the same results. */
static bool apply_options(const lb_arguments *arguments, json_t *experiment, uint32_t *repeats,
                          lb_error *error)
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
    if (measure && strcmp(measure, lb_json_text(experiment, "measure")) != 0)
        json_object_del(experiment, "better");
    for (size_t i = 0; i < LB_COUNT(overrides); i++)
        if (arguments->options[overrides[i].option])
            json_object_set_new(
                experiment, overrides[i].key,
                json_string(LB_SHOWN_PATH(arguments->options[overrides[i].option])));
    const char *count = lb_json_text(experiment, "repeats");
    const char *better = lb_json_text(experiment, "better");
    bool higher = strcasecmp(better, "higher") == 0;
    if (!lb_parse_count(*count ? count : DEFAULT_REPEATS, 1, LB_MAX_REPEATS, repeats, error))
        return lb_bad_input(error, "--repeats: %s", error->text);
    if (!higher && strcasecmp(better, "lower") != 0 &&
        (*better || *lb_json_text(experiment, "measure")))
        return lb_bad_input(error, "a speed-up needs to know which way the measure is better; give "
                                   "--better, or 'better' in the file, as higher or lower");
    const char *dilation = arguments->options[LB_OPTION_DILATION];
    if (dilation && !lb_parse_dilation(dilation, &(double){0}, error))
        return lb_bad_input(error, "--dilation: %s", error->text);
    json_object_del(experiment, "repeats");
    json_object_set_new(experiment, "better", json_string(higher ? "higher" : "lower"));
    return lb_arguments_timeout(arguments, &(lb_time){0}, error);
}

static lb_path stem_of(const char *output, const json_t *experiment)
{
    lb_path stem = output ? lb_path_of("%s", output)
                          : lb_path_of("%s-comparison", lb_json_text(experiment, "name"));
    char *ending = strrchr(stem.text, '.');
    if (ending && (strcasecmp(ending, ".json") == 0 || strcasecmp(ending, ".csv") == 0))
        *ending = '\0';
    for (char *slash = NULL; !output && (slash = strchr(stem.text, '/'));)
        *slash = '-';
    return stem;
}

static bool compare(const lb_arguments *arguments, int *status, lb_error *error)
{
    uint32_t repeats = 0;
    json_t *experiment = (arguments->command ? from_words : from_file)(arguments, error);
    lb_path stem = stem_of(arguments->options[LB_OPTION_OUTPUT], experiment);
    json_t *results = experiment && apply_options(arguments, experiment, &repeats, error)
                          ? lb_comparison_run(experiment, repeats, stem.text, error)
                          : NULL;
    if (results && arguments->options[LB_OPTION_JSON])
        lb_print_json(results);
    else if (results)
        lb_table_print(results, stdout);
    if (results)
        lb_log("the results are in %s.json and .csv; `lambdabed report` draws the first",
               LB_SHOWN_PATH(stem.text));
    const json_t *runs = json_object_get(results, "runs");
    for (size_t i = 0; i < json_array_size(runs); i++)
        if (lb_run_has_failed(json_array_get(runs, i)))
            *status = LB_EXIT_FAILURE;
    json_decref(results);
    json_decref(experiment);
    return results;
}

const lb_verb lb_verb_compare = {
    .name = "compare",
    .usage = "EXPERIMENT [OPTIONS] | FILE KEY=VALUES... [OPTIONS] -- COMMAND...",
    .summary = "Run one command over variants, in turns, and compare their medians",
    .example = "sudo lambdabed compare hybrid-16 plan=none,static -- mpirun -np 16 ./solver",
    .options = LB_TAKES(REPEATS) | LB_TAKES(DILATION) | LB_TAKES(MEASURE) | LB_TAKES(BETTER) |
               LB_TAKES(TIMEOUT) | LB_TAKES(OUTPUT) | LB_TAKES(JSON),
    .least_operands = 1,
    .most_operands = LB_MAX_OPERANDS,
    .tail = LB_COMMAND_MAY_FOLLOW,
    .act = compare,
};
