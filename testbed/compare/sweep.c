#include "testbed/compare/sweep.h"

#include <stdlib.h>
#include <string.h>

#include "common/memory.h"
#include "topologies/model/experiment_file.h"

static void add_once(json_t *values, json_t *value)
{
    for (size_t i = 0; i < json_array_size(values); i++)
        if (json_equal(json_array_get(values, i), value))
            return;
    json_array_append(values, value);
}

/* {KEY: [values]}, each in the order in which the variants first have them. */
static json_t *values_by_key(const lb_experiment_spec *experiment)
{
    json_t *vary = json_object();
    for (size_t i = 0; i < experiment->variant_count; i++) {
        const char *key = NULL;
        json_t *value = NULL;
        json_object_foreach (experiment->variants[i].set, key, value) {
            if (!json_object_get(vary, key))
                json_object_set_new(vary, key, json_array());
            add_once(json_object_get(vary, key), value);
        }
    }
    return vary;
}

static bool is_cross_of(const json_t *vary, const lb_experiment_spec *experiment)
{
    json_t *cross = lb_experiment_cross(vary, &(lb_error){0});
    bool same = json_array_size(cross) == experiment->variant_count;
    for (size_t i = 0; same && i < experiment->variant_count; i++) {
        const lb_variant *variant = &experiment->variants[i];
        json_t *own = json_pack("{ss sO}", "name", variant->name, "set", variant->set);
        same = !variant->against && json_equal(own, json_array_get(cross, i));
        json_decref(own);
    }
    json_decref(cross);
    return same;
}

static void add_key(lb_sweep *sweep, const char *name, const json_t *values)
{
    lb_swept_key key = {.name = lb_strdup(name)};
    for (size_t i = 0; i < json_array_size(values); i++) {
        char *text = lb_experiment_value_text(json_array_get(values, i));
        lb_strv_add(&key.values, "%s", text);
        free(text);
    }
    size_t *dimension = sweep->key_count == 0   ? &sweep->points
                        : sweep->key_count == 1 ? &sweep->series
                                                : &sweep->panels;
    *dimension *= key.values.count;
    sweep->keys = lb_grown(sweep->keys, sweep->key_count, sizeof key);
    sweep->keys[sweep->key_count++] = key;
}

lb_sweep lb_sweep_find(const lb_experiment_spec *experiment)
{
    lb_sweep sweep = {.points = 1, .series = 1, .panels = 1};
    json_t *vary = values_by_key(experiment);
    const char *key = NULL;
    const json_t *values = NULL;
    if (is_cross_of(vary, experiment))
        json_object_foreach (vary, key, values)
            if (json_array_size(values) > 1)
                add_key(&sweep, key, values);
    json_decref(vary);
    return sweep;
}

void lb_sweep_clear(lb_sweep *sweep)
{
    for (size_t i = 0; i < sweep->key_count; i++) {
        free(sweep->keys[i].name);
        lb_strv_clear(&sweep->keys[i].values);
    }
    free(sweep->keys);
    *sweep = (lb_sweep){0};
}

size_t lb_sweep_variant(const lb_sweep *sweep, size_t point, size_t series, size_t panel)
{
    return (point * sweep->series + series) * sweep->panels + panel;
}

size_t lb_sweep_in_first_series(const lb_sweep *sweep, size_t variant)
{
    return variant - variant / sweep->panels % sweep->series * sweep->panels;
}
