#include "testbed/compare/runner.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "common/abi/job_log.h"
#include "common/files.h"
#include "common/memory.h"
#include "common/printable.h"
#include "common/units.h"
#include "common/user.h"
#include "controller/planner/plan_file.h"
#include "controller/planner/traffic.h"
#include "mpi-plugin/launch/launcher.h"
#include "scheduler/protocol.h"
#include "testbed/cluster/datapath.h"
#include "testbed/cluster/planner_process.h"
#include "testbed/compare/mca.h"
#include "topologies/model/experiment_file.h"

/* Whether this machine has the datapath shows only in the run. */
static bool check_datapath(const char *name, lb_error *error)
{
    return lb_datapath_choose(name, &(lb_datapath){0}, error) || !error->bad_input;
}

static bool check_traffic(const char *path, lb_error *error)
{
    lb_traffic traffic = {0};
    bool read =
        lb_input_begin(error) && lb_input_end(path, lb_traffic_load(path, &traffic, error), error);
    lb_traffic_clear(&traffic);
    return read;
}

static bool add_option(lb_variant_runner *runner, const char *key, const char *value,
                       lb_error *error)
{
    lb_plan_method method = LB_PLAN_NONE;
    if (strcasecmp(key, "plan") == 0 && !lb_method_parse(value, &method, error))
        return false;
    if (method == LB_PLAN_PYTHON && !lb_planner_file_check(value, error))
        return false;
    if (strcasecmp(key, "circuits") == 0 &&
        !lb_parse_count(value, 0, LB_MAX_CIRCUITS, &(uint32_t){0}, error))
        return false;
    if (strcasecmp(key, "datapath") == 0 && !check_datapath(value, error))
        return false;
    if (strcasecmp(key, "traffic") == 0 && !check_traffic(value, error))
        return false;
    if (!lb_gang_settings_parse(strcasecmp(key, "policy") == 0 ? value : NULL,
                                strcasecmp(key, "quantum") == 0 ? value : NULL,
                                &(lb_gang_settings){.quantum = LB_DEFAULT_QUANTUM}, error))
        return false;
    runner->needs_profile |= lb_planner_of(method)->needs_traffic;
    runner->needs_optics |= lb_planner_of(method)->uses_standing || lb_method_is_live(method) ||
                            method == LB_PLAN_PYTHON || strcasecmp(key, "circuits") == 0;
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
    if (kind == LB_VARIES_WHOLE_TOPOLOGY)
        return true;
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

static void ask_for_rank_setups(lb_variant_runner *runner, json_t *settings)
{
    lb_strv parameters = {0};
    const char *key = NULL;
    const json_t *value = NULL;
    json_object_foreach (settings, key, value)
        if (lb_variant_key_parameter(key))
            lb_strv_add(&parameters, "%s", lb_variant_key_parameter(key));
    char *list = lb_strv_join(parameters.items, ",");
    lb_strv_add(&runner->command, LB_JOB_LOG_SETUP_VARIABLE "=%s", list);
    free(list);
    lb_strv_clear(&parameters);
}

static json_t *value_of(json_t *settings, const char *wanted)
{
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (settings, key, value)
        if (strcasecmp(key, wanted) == 0)
            return value;
    return NULL;
}

/* A copy of the topology that the variant's other keys then change. */
static json_t *base_topology(const lb_experiment_spec *experiment, json_t *settings,
                             lb_error *error)
{
    const json_t *chosen = value_of(settings, LB_TOPOLOGY_KEY);
    if (json_is_string(chosen))
        chosen = json_object_get(experiment->topologies, json_string_value(chosen));
    else if (!chosen)
        chosen = experiment->topology;
    if (json_is_object(chosen))
        return json_deep_copy(chosen);
    lb_bad_input(error, LB_TOPOLOGY_KEY ": it takes a path, a shipped name or a topology's keys");
    return NULL;
}

/* The variant's topology if the key `marked` had a value that no user gives. NULL on failure. */
static json_t *marked_topology(const lb_experiment_spec *experiment, json_t *settings,
                               const char *marked)
{
    lb_error ignored;
    json_t *topology = base_topology(experiment, settings, &ignored);
    json_t *mark = json_string("\n");
    bool made = true;
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (settings, key, value)
        if (made && lb_variant_key_classify(key) == LB_VARIES_TOPOLOGY)
            made =
                lb_settings_set(topology, key, strcmp(key, marked) == 0 ? mark : value, &ignored);
    json_decref(mark);
    if (made)
        return topology;
    json_decref(topology);
    return NULL;
}

/* tree.0.rate may follow tree.*.rate as an exception. The other way round it would be an axis along
 * which nothing changes. */
static bool check_none_overwritten(const lb_experiment_spec *experiment, json_t *settings,
                                   lb_error *error)
{
    json_t *real = marked_topology(experiment, settings, "");
    bool ok = true;
    const char *key = NULL;
    const json_t *value = NULL;
    json_object_foreach (settings, key, value) {
        if (!ok || lb_variant_key_classify(key) != LB_VARIES_TOPOLOGY)
            continue;
        json_t *marked = marked_topology(experiment, settings, key);
        ok = !json_equal(real, marked) ||
             lb_bad_input(error,
                          "%s changes nothing, for a later key sets the same; take one out, or put "
                          "the general key first",
                          LB_SHOWN(key));
        json_decref(marked);
    }
    json_decref(real);
    return ok;
}

/* `settings` has each of the variant's keys once, also those that are joined by '+'. */
static bool check_none_twice(const lb_variant *variant, const json_t *settings, lb_error *error)
{
    size_t count = json_object_size(variant->set);
    const char *joined = NULL;
    const json_t *value = NULL;
    json_object_foreach (variant->set, joined, value)
        for (const char *at = joined; *at; at++)
            count += *at == '+';
    return count == json_object_size(settings) ||
           lb_bad_input(error, "a key that is joined by '+' is given twice; keep one");
}

static bool check_plan_file(const lb_topology *topology, json_t *settings, lb_error *error)
{
    const char *path = json_string_value(value_of(settings, "plan-file"));
    const char *circuits = json_string_value(value_of(settings, "circuits"));
    uint32_t budget = topology->optical.circuits;
    lb_plan plan = {0};
    if (!path)
        return true;
    if (value_of(settings, "plan") || value_of(settings, "traffic"))
        return lb_bad_input(error, "plan-file is a whole plan; leave out plan and traffic");
    bool fits = (!circuits || lb_parse_count(circuits, 0, LB_MAX_CIRCUITS, &budget, error)) &&
                lb_input_begin(error) &&
                lb_input_end(path, lb_plan_load(path, topology, budget, &plan, error), error);
    lb_plan_clear(&plan);
    return fits;
}

static bool check_optics(const lb_variant_runner *runner, lb_error *error)
{
    return !runner->needs_optics || runner->topology->optical.node != LB_NO_NODE ||
           lb_bad_input(
               error,
               "without circuits this changes nothing; add an 'optical' section to the topology");
}

static bool init_runner(lb_variant_runner *runner, const lb_experiment_spec *experiment,
                        json_t *settings, lb_error *error)
{
    *runner = (lb_variant_runner){.traffic = -1, .is_traced = lb_experiment_is_traced(experiment)};
    json_t *topology = base_topology(experiment, settings, error);
    bool ok = topology;
    const char *key = NULL;
    json_t *value = NULL;
    lb_strv_add(&runner->command, "env");
    ask_for_rank_setups(runner, settings);
    if (experiment->dilation)
        json_object_set_new(topology, "dilation", json_string(experiment->dilation));
    json_object_foreach (settings, key, value)
        ok = ok && (apply(runner, &experiment->run, topology, key, value, error) ||
                    lb_bad_input(error, "%s: %s", LB_SHOWN(key), error->text));
    runner->needs_profile &= !value_of(settings, "traffic");
    /* Nobody watches the run that makes a profile, so it has no speed limit. */
    lb_strv_extend(&runner->profile_options, (char *[]){"--dilation=1", "--plan=none", NULL});
    if (experiment->timeout && *experiment->timeout) {
        lb_strv_add(&runner->options, "--timeout=%s", experiment->timeout);
        lb_strv_add(&runner->profile_options, "--timeout=%s", experiment->timeout);
    }
    lb_strv_extend(&runner->command, experiment->run.items);
    ok = ok && check_none_overwritten(experiment, settings, error) &&
         parse_topology(runner, topology, error) && check_optics(runner, error) &&
         check_plan_file(runner->topology, settings, error);
    json_decref(topology);
    return ok;
}

static bool check_names(const lb_experiment_spec *experiment, lb_error *error)
{
    const lb_variant *variants = experiment->variants;
    for (size_t i = 0; i < experiment->variant_count; i++)
        for (size_t k = 0; k < i; k++)
            if (strcmp(variants[k].name, variants[i].name) == 0)
                return lb_bad_input(error, "two variants are called '%s'; keep one",
                                    LB_SHOWN(variants[i].name));
    return experiment->variant_count > 0 ||
           lb_bad_input(error, "the experiment has no variants; add some");
}

lb_variant_runner *lb_variant_runners_new(const lb_experiment_spec *experiment, lb_error *error)
{
    if (!check_names(experiment, error))
        return NULL;
    lb_variant_runner *runners = lb_calloc(experiment->variant_count, sizeof *runners);
    for (size_t i = 0; i < experiment->variant_count; i++) {
        const lb_variant *variant = &experiment->variants[i];
        json_t *settings = lb_variant_settings(variant);
        bool made = init_runner(&runners[i], experiment, settings, error) &&
                    check_none_twice(variant, settings, error);
        json_decref(settings);
        if (!made) {
            lb_bad_input(error, "variant '%s': %s", LB_SHOWN(variant->name), error->text);
            lb_variant_runners_free(runners, i + 1);
            return NULL;
        }
    }
    return runners;
}

void lb_variant_runners_free(lb_variant_runner *runners, size_t count)
{
    for (lb_variant_runner *runner = runners; runner < runners + count; runner++) {
        lb_topology_free(runner->topology);
        lb_strv_clear(&runner->options);
        lb_strv_clear(&runner->profile_options);
        lb_strv_clear(&runner->command);
        lb_close(&runner->traffic);
    }
    free(runners);
}

bool lb_variant_runners_are_exact(const lb_variant_runner *runners, size_t count)
{
    for (const lb_variant_runner *runner = runners; runner < runners + count; runner++) {
        const lb_topology *topology = runner->topology;
        if (topology->cpu.speed != LB_SPEED_UNLIMITED || !lb_mca_fixes_codec(&runner->command))
            return false;
        for (uint32_t host = 0; host < topology->host_count; host++)
            if (topology->nodes[host].speed != LB_SPEED_UNLIMITED)
                return false;
    }
    return true;
}
