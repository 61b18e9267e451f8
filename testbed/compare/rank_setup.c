#include "testbed/compare/rank_setup.h"

#include <stdlib.h>
#include <string.h>

#include "common/memory.h"

// clang-format off
static const lb_record_type parameter_type = LB_RECORD_TYPE(lb_rank_parameter,
    LB_FIELD(lb_rank_parameter, value, .nullable = true),
    LB_FIELD(lb_rank_parameter, loaded),
    LB_FIELD(lb_rank_parameter, needs, .optional = true));

static const lb_record_type setup_type = LB_RECORD_TYPE(lb_rank_setup,
    LB_FIELD(lb_rank_setup, program, .optional = true, .nullable = true),
    LB_LIST_FIELD(lb_rank_setup, libraries.items, libraries.count, .key = "libraries"),
    LB_LIST_FIELD(lb_rank_setup, arguments.items, arguments.count, .key = "arguments"),
    LB_LIST_FIELD(lb_rank_setup, parameter_files.items, parameter_files.count,
                  .key = "parameter_files"),
    LB_FIELD(lb_rank_setup, btls));
// clang-format on

static bool decode_setup(const json_t *json, lb_rank_setup *setup, lb_error *error)
{
    json_t *parameters = json_object_get(json, "parameters");
    if (!json_is_object(parameters))
        return lb_fail(error, "'parameters' is not an object");
    if (!lb_record_decode(&setup_type, json, setup, error))
        return false;
    setup->lost_program = json_is_null(json_object_get(json, "program"));
    setup->parameters = lb_calloc(json_object_size(parameters), sizeof *setup->parameters);
    const char *name = NULL;
    const json_t *entry = NULL;
    json_object_foreach (parameters, name, entry) {
        lb_rank_parameter *parameter = &setup->parameters[setup->parameter_count++];
        if (!lb_record_decode(&parameter_type, entry, parameter, error))
            return false;
        parameter->name = lb_strdup(name);
    }
    return true;
}

bool lb_rank_setups_decode(const lb_job_list *jobs, lb_rank_setups *setups, lb_error *error)
{
    *setups = (lb_rank_setups){0};
    for (size_t i = 0; i < jobs->count; i++)
        for (size_t k = 0; k < jobs->items[i].rank_count; k++) {
            const json_t *json = jobs->items[i].ranks[k].setup;
            setups->items = lb_grown(setups->items, setups->count, sizeof *setups->items);
            lb_rank_setup *setup = &setups->items[setups->count++];
            *setup = (lb_rank_setup){0};
            if (json && !decode_setup(json, setup, error))
                return lb_fail(error, "in a rank's setup, %s; use this lambdabed's own plugin",
                               error->text);
        }
    return true;
}

void lb_rank_setups_clear(lb_rank_setups *setups)
{
    for (size_t i = 0; i < setups->count; i++) {
        lb_rank_setup *setup = &setups->items[i];
        for (size_t k = 0; k < setup->parameter_count; k++) {
            free(setup->parameters[k].name);
            lb_record_clear(&parameter_type, &setup->parameters[k]);
        }
        free(setup->parameters);
        lb_record_clear(&setup_type, setup);
    }
    free(setups->items);
    *setups = (lb_rank_setups){0};
}

const lb_rank_parameter *lb_rank_setup_parameter(const lb_rank_setup *setup, const char *name)
{
    for (size_t i = 0; i < setup->parameter_count; i++)
        if (strcmp(setup->parameters[i].name, name) == 0)
            return &setup->parameters[i];
    return NULL;
}
