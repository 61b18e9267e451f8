#include "testbed/cli/experiment.h"

#include <fnmatch.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#include "common/memory.h"
#include "common/printable.h"
#include "common/units.h"
#include "testbed/cli/spec.h"
#include "testbed/compare/experiment_spec.h"
#include "testbed/compare/pattern.h"
#include "topologies/model/experiment_file.h"

#define DEFAULT_REPEATS "3"
#define TIME_UNITS "@(s|ms|us|\u00b5s|ns|seconds|min|h)"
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
    for (size_t i = 0; i < arguments->operand_count; i++)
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

/* A path counts from `folder` if the file is there. */
static json_t *load_topology(const char *name, const char *folder, lb_error *error)
{
    lb_path beside = lb_path_of("%s/%s", folder ? folder : "", name);
    lb_topology *topology = lb_find_topology(
        folder && *name != '/' && is_file(beside.text) ? beside.text : name, LB_MAX_HOSTS, error);
    json_t *settings = topology ? lb_topology_settings(topology) : NULL;
    lb_topology_free(topology);
    return settings;
}

static json_t *topology_of_variant(const json_t *variant)
{
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (json_object_get(variant, "set"), key, value)
        if (strcasecmp(key, LB_TOPOLOGY_KEY) == 0)
            return value;
    return NULL;
}

/* Gives what the value names, after adding it to the experiment's "topologies" if it is new. */
static json_t *named_topology(json_t *experiment, json_t *value, const char *folder,
                              lb_error *error)
{
    const char *name = json_string_value(value);
    if (!name)
        return value;
    json_object_update_missing_new(experiment, json_pack("{s{}}", "topologies"));
    json_t *known = json_object_get(experiment, "topologies");
    if (!json_object_get(known, name))
        json_object_set_new(known, name, load_topology(name, folder, error));
    return json_object_get(known, name);
}

/* Puts every topology that the experiment names into it, so that its results record them in full.
 * If each variant has its own, the experiment needs none, and takes the first. */
static bool spell_out_topologies(json_t *experiment, const char *folder, lb_error *error)
{
    const json_t *variants = json_object_get(experiment, "variants");
    bool has_own = json_object_get(experiment, "topology");
    const char *name = json_string_value(json_object_get(experiment, "topology"));
    json_t *listed = name ? json_object_get(json_object_get(experiment, "topologies"), name) : NULL;
    if (name &&
        json_object_set_new(experiment, "topology",
                            listed ? json_incref(listed) : load_topology(name, folder, error)) != 0)
        return false;
    for (size_t i = 0; i < json_array_size(variants); i++) {
        json_t *value = topology_of_variant(json_array_get(variants, i));
        json_t *settings = value ? named_topology(experiment, value, folder, error) : NULL;
        if (!value && !has_own)
            return lb_bad_input(error, "the experiment has no 'topology'; write for example "
                                       "topology: star-2, or give each variant one");
        if (value && !settings)
            return false;
        if (!has_own && i == 0)
            json_object_set(experiment, "topology", settings);
    }
    return has_own || json_array_size(variants) > 0 ||
           lb_bad_input(error, "the experiment has no variants; add some");
}

/* topology=A,B may stand in the place of the first operand. */
static json_t *from_command_line(const lb_arguments *arguments, lb_error *error)
{
    const char *file = arguments->operands[0];
    size_t first = strncasecmp(file, LB_TOPOLOGY_KEY "=", strlen(LB_TOPOLOGY_KEY "=")) == 0 ? 0 : 1;
    json_t *vary = json_object();
    json_t *run = json_array();
    bool read = arguments->operand_count > first ||
                lb_bad_input(error, "nothing varies; add for example plan=none,online before --");
    for (size_t i = first; i < arguments->operand_count && read; i++)
        read = add_values(arguments, arguments->operands[i], vary, error);
    for (char **argument = arguments->command; *argument && read; argument++)
        read = json_array_append_new(run, json_string(*argument)) == 0 ||
               lb_bad_input(error, "'%s' is not UTF-8; put it in a script", LB_SHOWN(*argument));
    json_t *topology = read && first ? load_topology(file, NULL, error) : NULL;
    const char *name =
        first ? json_string_value(json_object_get(topology, "name")) : LB_TOPOLOGY_KEY;
    json_t *experiment = read && name
                             ? json_pack("{ss sO* sO so}", "name", name, "topology", topology,
                                         "run", run, "variants", lb_experiment_cross(vary, error))
                             : NULL;
    json_decref(topology);
    json_decref(vary);
    json_decref(run);
    if (experiment && spell_out_topologies(experiment, NULL, error))
        return experiment;
    json_decref(experiment);
    return NULL;
}

static lb_path shipped_path(const char *name)
{
    return lb_path_of("%s/%s.yaml", lb_installed(SHIPPED).text, name);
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
    lb_path path = is_file(name) ? lb_path_of("%s", name) : shipped_path(name);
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
    lb_path folder = path;
    if (!experiment || !spell_out_topologies(experiment, dirname(folder.text), error)) {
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
    char *repeats, *better, *measure, *pattern, *unit; /* Each may be NULL. */
} experiment_head;

// clang-format off
static const lb_record_type head_type = LB_RECORD_TYPE(experiment_head,
    LB_FIELD(experiment_head, repeats, .optional = true),
    LB_FIELD(experiment_head, better, .optional = true),
    LB_FIELD(experiment_head, measure, .optional = true),
    LB_FIELD(experiment_head, pattern, .optional = true),
    LB_FIELD(experiment_head, unit, .optional = true));
// clang-format on

static bool differs(const char *option, const json_t *experiment, const char *key)
{
    const char *stated = json_string_value(json_object_get(experiment, key));
    return option && strcmp(option, stated ? stated : "") != 0;
}

/* The file's "better" and "unit" are about the file's measure, and so go with it. */
static bool apply_options(const lb_arguments *arguments, json_t *experiment, lb_error *error)
{
    static const struct {
        lb_option option;
        const char *key;
    } overrides[] = {{LB_OPTION_DILATION, "dilation"}, {LB_OPTION_MEASURE, "measure"},
                     {LB_OPTION_PATTERN, "pattern"},   {LB_OPTION_UNIT, "unit"},
                     {LB_OPTION_BETTER, "better"},     {LB_OPTION_REPEATS, "repeats"},
                     {LB_OPTION_TIMEOUT, "timeout"}};
    static const char *const of_measure[] = {"measure", "pattern", "unit", "better"};
    const char *const *options = arguments->options;
    if (differs(options[LB_OPTION_MEASURE], experiment, "measure") ||
        differs(options[LB_OPTION_PATTERN], experiment, "pattern"))
        for (size_t i = 0; i < LB_COUNT(of_measure); i++)
            json_object_del(experiment, of_measure[i]);
    for (size_t i = 0; i < LB_COUNT(overrides); i++) {
        const char *value = options[overrides[i].option];
        if (value && json_object_set_new(experiment, overrides[i].key, json_string(value)) != 0)
            return lb_bad_input(error, "--%s: '%s' is not UTF-8", overrides[i].key,
                                LB_SHOWN(value));
    }
    if (options[LB_OPTION_TRACE_RUNS])
        json_object_set_new(experiment, "trace", json_string("true"));
    return true;
}

static bool is_given(const char *text)
{
    return text && *text;
}

static bool check_measure(const experiment_head *head, lb_error *error)
{
    if (head->pattern && is_given(head->measure))
        return lb_bad_input(
            error, "a measure is a path in JSON, and a pattern is for plain output; keep one");
    if (head->unit && !head->pattern && !is_given(head->measure))
        return lb_bad_input(error, "a unit is that of a measure or a pattern; the jobs' time is in "
                                   "seconds, so leave it out");
    return !head->pattern || lb_pattern_check(head->pattern, error);
}

static bool measures_time(const experiment_head *head)
{
    if (!head->unit)
        return !head->pattern && !is_given(head->measure);
    return fnmatch(TIME_UNITS, lb_unit_in(head->unit).text, FNM_EXTMATCH) == 0;
}

static bool normalise(const experiment_head *head, json_t *experiment, uint32_t *repeats,
                      lb_error *error)
{
    const char *better = is_given(head->better) ? head->better : measures_time(head) ? "lower" : "";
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

static bool settle(const lb_arguments *arguments, json_t *experiment, uint32_t *repeats,
                   lb_error *error)
{
    experiment_head head = {0};
    bool ok = apply_options(arguments, experiment, error) &&
              lb_record_decode(&head_type, experiment, &head, error) &&
              check_measure(&head, error) && normalise(&head, experiment, repeats, error) &&
              check_limits(arguments, error);
    lb_record_clear(&head_type, &head);
    return ok;
}

json_t *lb_experiment_from_arguments(const lb_arguments *arguments, uint32_t *repeats,
                                     lb_error *error)
{
    json_t *experiment = (arguments->command ? from_command_line : from_file)(arguments, error);
    if (experiment && settle(arguments, experiment, repeats, error))
        return experiment;
    json_decref(experiment);
    return NULL;
}

/* A pipe can be read only once, and so is taken for a topology. */
bool lb_names_experiment(const char *name)
{
    struct stat status;
    if (!is_file(name))
        return !strchr(name, '/') && is_file(shipped_path(name).text);
    bool found = stat(name, &status) == 0 && S_ISREG(status.st_mode) &&
                 lb_input_begin(&(lb_error){0}) && lb_file_is_experiment(name);
    lb_user_return();
    return found;
}
