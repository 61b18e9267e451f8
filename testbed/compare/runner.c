#include "testbed/compare/runner.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "common/abi/job_log.h"
#include "common/files.h"
#include "common/memory.h"
#include "common/suggest.h"
#include "controller/planner/plan.h"
#include "mpi-plugin/launch/environment.h"
#include "scheduler/protocol.h"
#include "topologies/model/experiment.h"

static bool is_option(const char *key)
{
    return !strcasecmp(key, "plan") || !strcasecmp(key, "circuits") ||
           !strcasecmp(key, "traffic") || !strcasecmp(key, "datapath") ||
           !strcasecmp(key, "policy") || !strcasecmp(key, "quantum");
}

const char *lb_setup_parameter(const char *key)
{
    if (lb_settings_has(key) || is_option(key))
        return NULL;
    if (strncasecmp(key, "env.", 4) == 0)
        return fnmatch("OMPI_MCA_*", key + 4, 0) == 0 ? key + strlen("env.OMPI_MCA_") : NULL;
    return key + (strncasecmp(key, "mca.", 4) == 0 ? 4 : 0);
}

static bool add_option(const char *key, const char *value, lb_setup *setup, lb_error *error)
{
    lb_plan_method method = LB_PLAN_NONE;
    if (strcasecmp(key, "plan") == 0 && !lb_method_parse(value, &method, error))
        return false;
    if (!lb_gang_settings_parse(strcasecmp(key, "policy") == 0 ? value : NULL,
                                strcasecmp(key, "quantum") == 0 ? value : NULL,
                                &(lb_gang_settings){.quantum = LB_DEFAULT_QUANTUM}, error))
        return false;
    setup->needs_profile |= method > LB_PLAN_STATIC && !lb_method_is_live(method);
    setup->needs_optics |=
        method == LB_PLAN_STATIC || lb_method_is_live(method) || strcasecmp(key, "circuits") == 0;
    lb_strv_add(&setup->options, "--%s=%s", key, value);
    for (char *at = setup->options.items[setup->options.count - 1]; *at != '='; at++)
        *at |= *at == '-' ? 0 : ' '; /* lower case */
    return true;
}

static bool sets_parameter(const json_t *command, const char *key)
{
    lb_strv words = lb_strv_from_json(command);
    char *line = lb_strv_join(words.items, " ");
    bool sets = strstr(line, lb_path_of("OMPI_MCA_%s=", key).text);
    const char *before = "";
    for (char *rest = line, *word = NULL; (word = strsep(&rest, " \t\n\\'\""));) {
        sets |= strcmp(word, key) == 0 && fnmatch("-?(-)?(g)mca", before, FNM_EXTMATCH) == 0;
        before = *word ? word : before;
    }
    free(line);
    lb_strv_clear(&words);
    return sets;
}

/* Open MPI ignores a parameter that it does not know, and prefers the command line's. Either way
 * all variants would be the same. */
static bool add_parameter(const json_t *experiment, const char *key, const char *value,
                          lb_setup *setup, lb_error *error)
{
    if (!lb_openmpi_check_parameter(key, error))
        return lb_bad_input(error,
                            "%s. A key is an MCA parameter, a topology's such as tree.0.rate, "
                            "env.NAME, plan or circuits",
                            error->text);
    if (!lb_openmpi_check_value(key, value, error))
        return false;
    lb_strv_add(&setup->command, "OMPI_MCA_%s=%s", key, value);
    return !sets_parameter(json_object_get(experiment, "run"), key) ||
           lb_bad_input(error, "the command's own --mca would win; take it out");
}

static bool apply(const json_t *experiment, const char *key, json_t *value, json_t *settings,
                  lb_setup *setup, lb_error *error)
{
    const char *text = json_string_value(value);
    if (lb_settings_has(key))
        return lb_settings_set(settings, key, value, error);
    if (!text)
        return lb_bad_input(error, "it takes a single value");
    if (is_option(key))
        return add_option(key, text, setup, error);
    if (strncasecmp(key, "env.", 4) != 0)
        return add_parameter(experiment, lb_setup_parameter(key), text, setup, error);
    lb_strv_add(&setup->command, "%s=%s", key + 4, text);
    return (key[4] && key[4] != '-' && !strchr(key, '=')) ||
           lb_bad_input(error, "that cannot name a variable");
}

/* The places in its errors are those of a text that nobody has seen. */
static bool parse_settings(const json_t *settings, lb_setup *setup, lb_error *error)
{
    char *text = json_dumps(settings, JSON_INDENT(2));
    setup->topology = lb_topology_parse("topology", text, strlen(text), error);
    free(text);
    const char *cause = setup->topology ? NULL : strstr(error->text, ": ");
    return setup->topology || lb_bad_input(error, "%s", cause ? cause + 2 : error->text);
}

static void ask_for_records(const json_t *variant, lb_setup *setup)
{
    lb_strv parts = {0};
    const char *key = NULL;
    const json_t *value = NULL;
    lb_strv_add(&parts, LB_JOB_LOG_SETUP_VARIABLE "=");
    json_object_foreach (json_object_get(variant, "set"), key, value)
        if (lb_setup_parameter(key))
            lb_strv_add(&parts, "%s,", lb_setup_parameter(key));
    char *assignment = lb_strv_join(parts.items, "");
    lb_strv_add(&setup->command, "%s", assignment);
    free(assignment);
    lb_strv_clear(&parts);
}

bool lb_setup_make(const json_t *experiment, const json_t *variant, lb_setup *setup,
                   lb_error *error)
{
    *setup = (lb_setup){.traffic = -1};
    json_t *settings = json_deep_copy(json_object_get(experiment, "topology"));
    bool made = true;
    bool has_traffic = false;
    const char *key = NULL;
    json_t *value = NULL;
    lb_strv_add(&setup->command, "env");
    ask_for_records(variant, setup);
    if (json_object_get(experiment, "dilation"))
        json_object_set(settings, "dilation", json_object_get(experiment, "dilation"));
    json_object_foreach (json_object_get(variant, "set"), key, value) {
        has_traffic |= strcasecmp(key, "traffic") == 0;
        made = made && (apply(experiment, key, value, settings, setup, error) ||
                        lb_bad_input(error, "%s: %s", LB_SHOWN(key), error->text));
    }
    setup->needs_profile &= !has_traffic;
    if (*lb_json_text(experiment, "timeout"))
        lb_strv_add(&setup->options, "--timeout=%s", lb_json_text(experiment, "timeout"));
    size_t index = 0;
    json_array_foreach (json_object_get(experiment, "run"), index, value)
        lb_strv_add(&setup->command, "%s", json_string_value(value));
    made = made && parse_settings(settings, setup, error) &&
           (!setup->needs_optics || setup->topology->optical.node != LB_NO_NODE ||
            lb_bad_input(
                error,
                "without circuits this changes nothing; add an 'optical' section to the topology"));
    json_decref(settings);
    return made || lb_bad_input(error, "variant '%s': %s", LB_SHOWN(lb_json_text(variant, "name")),
                                error->text);
}

void lb_setup_clear(lb_setup *setup)
{
    lb_topology_free(setup->topology);
    lb_strv_clear(&setup->options);
    lb_strv_clear(&setup->command);
    lb_close(&setup->traffic);
}

static json_t *run_with(const lb_setup *setup, const lb_strv *options, lb_child_result *result,
                        lb_error *error)
{
    int file = lb_child_file(setup->topology->source, setup->topology->source_size);
    json_t *report = NULL;
    lb_strv words = {0};
    lb_strv_add(&words, "run");
    lb_strv_add(&words, "/dev/fd/%d", file);
    lb_strv_extend(&words, options->items);
    if (lb_child_report(&words, setup->command.items, result, &report, error) &&
        (result->status || !report)) {
        lb_fail(error, "the run ended with status %d", result->status);
        json_decref(report);
        report = NULL;
    }
    lb_strv_clear(&words);
    lb_close(&file);
    return report;
}

/* Nobody watches this run, so it has no speed limit. */
static bool make_profile(lb_setup *setup, lb_child_result *result, lb_error *error)
{
    lb_strv options = {0};
    setup->traffic = lb_child_file("", 0);
    lb_strv_extend(&options, (char *[]){"--dilation=1", "--plan=none", NULL});
    for (size_t i = 0; i < setup->options.count; i++)
        if (strncmp(setup->options.items[i], "--timeout=", strlen("--timeout=")) == 0)
            lb_strv_add(&options, "%s", setup->options.items[i]);
    lb_strv_add(&options, "--profile=/dev/fd/%d", setup->traffic);
    json_t *report = run_with(setup, &options, result, error);
    lb_strv_clear(&options);
    json_decref(report);
    return report;
}

json_t *lb_setup_run(lb_setup *setup, lb_child_result *result, lb_error *error)
{
    *result = (lb_child_result){0};
    if (setup->needs_profile && setup->traffic < 0 && !make_profile(setup, result, error))
        return NULL;
    lb_child_clear(result);
    lb_strv options = {0};
    lb_strv_extend(&options, setup->options.items);
    if (setup->needs_profile)
        lb_strv_add(&options, "--traffic=/dev/fd/%d", setup->traffic);
    json_t *report = run_with(setup, &options, result, error);
    lb_strv_clear(&options);
    return report;
}
