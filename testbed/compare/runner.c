#include "testbed/compare/runner.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "common/abi/job_log.h"
#include "common/files.h"
#include "common/log.h"
#include "common/printable.h"
#include "controller/planner/plan.h"
#include "mpi-plugin/launch/launcher.h"
#include "scheduler/protocol.h"
#include "testbed/compare/mca.h"
#include "topologies/model/experiment_file.h"

static bool add_option(lb_variant_runner *runner, const char *key, const char *value,
                       lb_error *error)
{
    lb_plan_method method = LB_PLAN_NONE;
    if (strcasecmp(key, "plan") == 0 && !lb_method_parse(value, &method, error))
        return false;
    if (!lb_gang_settings_parse(strcasecmp(key, "policy") == 0 ? value : NULL,
                                strcasecmp(key, "quantum") == 0 ? value : NULL,
                                &(lb_gang_settings){.quantum = LB_DEFAULT_QUANTUM}, error))
        return false;
    runner->needs_profile |= lb_planner_of(method)->needs_traffic;
    runner->needs_optics |= lb_planner_of(method)->uses_standing || lb_method_is_live(method) ||
                            strcasecmp(key, "circuits") == 0;
    lb_strv_add(&runner->options, "--%s=%s", key, value);
    for (char *at = runner->options.items[runner->options.count - 1]; *at != '='; at++)
        *at = (char)tolower((unsigned char)*at);
    return true;
}

/* Open MPI ignores a parameter that it does not know, and prefers the command line's. In both cases
 * all variants would be the same. */
static bool add_parameter(lb_variant_runner *runner, const lb_strv *command, const char *parameter,
                          const char *value, lb_error *error)
{
    if (!lb_launcher_in_use()->check_parameter(parameter, error))
        return lb_bad_input(error,
                            "%s. A key is an MCA parameter, a topology's such as tree.0.rate, "
                            "env.NAME, plan or circuits",
                            error->text);
    if (!lb_launcher_in_use()->check_value(parameter, value, error))
        return false;
    lb_strv_add(&runner->command, LB_MCA_VARIABLE_PREFIX "%s=%s", parameter, value);
    return !lb_mca_is_set_by(command, parameter) ||
           lb_bad_input(error, "the command's own --mca would win; take it out");
}

static bool add_variable(lb_variant_runner *runner, const char *name, const char *value,
                         lb_error *error)
{
    lb_strv_add(&runner->command, "%s=%s", name, value);
    return (*name && *name != '-' && !strchr(name, '=')) ||
           lb_bad_input(error, "that cannot name a variable");
}

static bool apply(lb_variant_runner *runner, const lb_strv *command, json_t *topology,
                  const char *key, json_t *value, lb_error *error)
{
    lb_variant_key_kind kind = lb_variant_key_classify(key);
    const char *text = json_string_value(value);
    if (kind == LB_VARIES_TOPOLOGY)
        return lb_settings_set(topology, key, value, error);
    if (!text)
        return lb_bad_input(error, "it takes a single value");
    if (kind == LB_VARIES_OPTION)
        return add_option(runner, key, text, error);
    if (kind == LB_VARIES_VARIABLE)
        return add_variable(runner, key + strlen(LB_VARIABLE_KEY_PREFIX), text, error);
    return add_parameter(runner, command, lb_variant_key_parameter(key), text, error);
}

/* An error loses its line and column, which are those of a text that the user has not seen. */
static bool parse_topology(lb_variant_runner *runner, const json_t *topology, lb_error *error)
{
    char *text = json_dumps(topology, JSON_INDENT(2));
    runner->topology = lb_topology_parse("topology", text, strlen(text), error);
    free(text);
    const char *cause = runner->topology ? NULL : strstr(error->text, ": ");
    return runner->topology || lb_bad_input(error, "%s", cause ? cause + 2 : error->text);
}

static void ask_for_rank_setups(lb_variant_runner *runner, const lb_variant *variant)
{
    lb_strv parameters = {0};
    const char *key = NULL;
    const json_t *value = NULL;
    json_object_foreach (variant->set, key, value)
        if (lb_variant_key_parameter(key))
            lb_strv_add(&parameters, "%s", lb_variant_key_parameter(key));
    char *list = lb_strv_join(parameters.items, ",");
    lb_strv_add(&runner->command, LB_JOB_LOG_SETUP_VARIABLE "=%s", list);
    free(list);
    lb_strv_clear(&parameters);
}

bool lb_variant_runner_init(lb_variant_runner *runner, const lb_experiment_spec *experiment,
                            const lb_variant *variant, lb_error *error)
{
    *runner = (lb_variant_runner){.traffic = -1};
    json_t *topology = json_deep_copy(experiment->topology);
    bool ok = true;
    bool has_traffic = false;
    const char *key = NULL;
    json_t *value = NULL;
    lb_strv_add(&runner->command, "env");
    ask_for_rank_setups(runner, variant);
    if (experiment->dilation)
        json_object_set_new(topology, "dilation", json_string(experiment->dilation));
    json_object_foreach (variant->set, key, value) {
        has_traffic |= strcasecmp(key, "traffic") == 0;
        ok = ok && (apply(runner, &experiment->run, topology, key, value, error) ||
                    lb_bad_input(error, "%s: %s", LB_SHOWN(key), error->text));
    }
    runner->needs_profile &= !has_traffic;
    if (experiment->timeout && *experiment->timeout)
        lb_strv_add(&runner->options, "--timeout=%s", experiment->timeout);
    lb_strv_extend(&runner->command, experiment->run.items);
    ok = ok && parse_topology(runner, topology, error) &&
         (!runner->needs_optics || runner->topology->optical.node != LB_NO_NODE ||
          lb_bad_input(
              error,
              "without circuits this changes nothing; add an 'optical' section to the topology"));
    json_decref(topology);
    return ok || lb_bad_input(error, "variant '%s': %s", LB_SHOWN(variant->name), error->text);
}

void lb_variant_runner_clear(lb_variant_runner *runner)
{
    lb_topology_free(runner->topology);
    lb_strv_clear(&runner->options);
    lb_strv_clear(&runner->command);
    lb_close(&runner->traffic);
}

static bool run_with(const lb_variant_runner *runner, const lb_strv *options,
                     lb_child_result *child, lb_run_report *report, lb_error *error)
{
    int file = lb_child_file(runner->topology->source, runner->topology->source_size);
    json_t *json = NULL;
    lb_strv arguments = {0};
    lb_strv_add(&arguments, "run");
    lb_strv_add(&arguments, "/dev/fd/%d", file);
    lb_strv_extend(&arguments, options->items);
    bool ok = lb_child_report(&arguments, runner->command.items, child, &json, error);
    if (ok && (child->status || !json))
        ok = lb_fail(error, "the run ended with status %d", child->status);
    if (ok && !lb_run_report_decode(json, report, error))
        ok = lb_fail(error, "in the run's report, %s", error->text);
    json_decref(json);
    lb_strv_clear(&arguments);
    lb_close(&file);
    return ok;
}

/* Nobody watches this run, so it has no speed limit. */
static bool make_profile(lb_variant_runner *runner, lb_child_result *child, lb_error *error)
{
    lb_info("one more run, for the traffic that the plan needs");
    lb_strv options = {0};
    runner->traffic = lb_child_file("", 0);
    lb_strv_extend(&options, (char *[]){"--dilation=1", "--plan=none", NULL});
    for (size_t i = 0; i < runner->options.count; i++)
        if (strncmp(runner->options.items[i], "--timeout=", strlen("--timeout=")) == 0)
            lb_strv_add(&options, "%s", runner->options.items[i]);
    lb_strv_add(&options, "--profile=/dev/fd/%d", runner->traffic);
    lb_run_report report = {0};
    bool ok = run_with(runner, &options, child, &report, error);
    lb_run_report_clear(&report);
    lb_strv_clear(&options);
    return ok;
}

bool lb_variant_runner_run(lb_variant_runner *runner, lb_child_result *child, lb_run_report *report,
                           lb_error *error)
{
    *child = (lb_child_result){0};
    *report = (lb_run_report){0};
    if (runner->needs_profile && runner->traffic < 0 && !make_profile(runner, child, error))
        return false;
    lb_child_clear(child);
    lb_strv options = {0};
    lb_strv_extend(&options, runner->options.items);
    if (runner->needs_profile)
        lb_strv_add(&options, "--traffic=/dev/fd/%d", runner->traffic);
    bool ok = run_with(runner, &options, child, report, error);
    lb_strv_clear(&options);
    return ok;
}
