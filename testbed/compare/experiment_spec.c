#include "testbed/compare/experiment_spec.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "common/memory.h"
#include "testbed/compare/mca.h"
#include "testbed/compare/pattern.h"
#include "topologies/model/experiment_file.h"

#define RUN_OPTIONS "@(plan|plan-file|plan-timeout|circuits|traffic|datapath|policy|quantum)"
#define PARAMETER_KEY_PREFIX "mca."

static const char *const better_names[] = {
    [LB_LOWER_IS_BETTER] = "lower",
    [LB_HIGHER_IS_BETTER] = "higher",
    NULL,
};

// clang-format off
static const lb_record_type variant_type = LB_RECORD_TYPE(lb_variant,
    LB_FIELD(lb_variant, name),
    LB_FIELD(lb_variant, set),
    LB_FIELD(lb_variant, against, .optional = true),
    LB_FIELD(lb_variant, published, .optional = true),
    LB_FIELD(lb_variant, jobs, .optional = true));

const lb_record_type lb_experiment_spec_type = LB_RECORD_TYPE(lb_experiment_spec,
    LB_FIELD(lb_experiment_spec, name),
    LB_FIELD(lb_experiment_spec, topology),
    LB_LIST_FIELD(lb_experiment_spec, run.items, run.count, .key = "run"),
    LB_LIST_FIELD(lb_experiment_spec, variants, variant_count, .type = &variant_type),
    LB_FIELD(lb_experiment_spec, better, .names = better_names),
    LB_FIELD(lb_experiment_spec, topologies, .optional = true),
    LB_FIELD(lb_experiment_spec, trace, .optional = true),
    LB_FIELD(lb_experiment_spec, about, .optional = true),
    LB_FIELD(lb_experiment_spec, measure, .optional = true),
    LB_FIELD(lb_experiment_spec, pattern, .optional = true),
    LB_FIELD(lb_experiment_spec, unit, .optional = true),
    LB_FIELD(lb_experiment_spec, dilation, .optional = true),
    LB_FIELD(lb_experiment_spec, timeout, .optional = true));
// clang-format on

const char *lb_experiment_measure(const lb_experiment_spec *experiment)
{
    return experiment->measure && *experiment->measure ? experiment->measure : NULL;
}

bool lb_experiment_is_traced(const lb_experiment_spec *experiment)
{
    return experiment->trace && strcmp(experiment->trace, "true") == 0;
}

lb_text lb_unit_in(const char *label)
{
    const char *unit = strchr(label, '(') ? strrchr(label, '(') + 1 : label;
    return lb_sprintf("%.*s", (int)strcspn(unit, ")"), unit);
}

lb_text lb_experiment_unit(const lb_experiment_spec *experiment)
{
    if (experiment->unit)
        return lb_unit_in(experiment->unit);
    if (experiment->pattern)
        return lb_pattern_name(experiment->pattern);
    return lb_sprintf("%s", lb_experiment_measure(experiment) ? experiment->measure : "seconds");
}

lb_text lb_experiment_quantity(const lb_experiment_spec *experiment)
{
    const char *unit = experiment->unit;
    if (!experiment->pattern && !lb_experiment_measure(experiment))
        return lb_sprintf("time (s)");
    if (unit && strchr(unit, '('))
        return lb_sprintf("%s", unit);
    lb_text name = experiment->pattern ? lb_pattern_name(experiment->pattern)
                                       : lb_sprintf("%s", experiment->measure);
    return unit ? lb_sprintf("%s (%s)", name.text, unit) : name;
}

json_t *lb_variant_settings(const lb_variant *variant)
{
    json_t *settings = json_object();
    const char *joined = NULL;
    json_t *value = NULL;
    json_object_foreach (variant->set, joined, value) {
        char *keys = lb_strdup(joined);
        for (char *rest = keys; rest;)
            json_object_set(settings, strsep(&rest, "+"), value);
        free(keys);
    }
    return settings;
}

lb_variant_key_kind lb_variant_key_classify(const char *key)
{
    if (strcasecmp(key, LB_TOPOLOGY_KEY) == 0)
        return LB_VARIES_WHOLE_TOPOLOGY;
    if (lb_settings_has(key))
        return LB_VARIES_TOPOLOGY;
    if (fnmatch(RUN_OPTIONS, key, FNM_EXTMATCH | FNM_CASEFOLD) == 0)
        return LB_VARIES_OPTION;
    return fnmatch(LB_VARIABLE_KEY_PREFIX "*", key, FNM_CASEFOLD) == 0 ? LB_VARIES_VARIABLE
                                                                       : LB_VARIES_PARAMETER;
}

const char *lb_variant_key_name(const char *key)
{
    bool is_variable = lb_variant_key_classify(key) == LB_VARIES_VARIABLE;
    return key + (is_variable ? strlen(LB_VARIABLE_KEY_PREFIX) : 0);
}

const char *lb_variant_key_parameter(const char *key)
{
    lb_variant_key_kind kind = lb_variant_key_classify(key);
    if (kind == LB_VARIES_PARAMETER)
        return fnmatch(PARAMETER_KEY_PREFIX "*", key, FNM_CASEFOLD) == 0
                   ? key + strlen(PARAMETER_KEY_PREFIX)
                   : key;
    if (kind != LB_VARIES_VARIABLE)
        return NULL;
    const char *variable = key + strlen(LB_VARIABLE_KEY_PREFIX);
    return fnmatch(LB_MCA_VARIABLE_PREFIX "*", variable, 0) == 0
               ? variable + strlen(LB_MCA_VARIABLE_PREFIX)
               : NULL;
}
