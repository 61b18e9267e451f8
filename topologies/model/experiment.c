#include "topologies/model/experiment.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "common/memory.h"
#include "common/suggest.h"
#include "common/units.h"
#include "topologies/model/yaml/keys.h"
#include "topologies/model/scenario.h"

enum {
    NAME,
    ABOUT,
    MEASURE,
    DILATION,
    BETTER,
    TOPOLOGY,
    RUN,
    REPEATS,
    TIMEOUT,
    VARY,
    VARIANTS,
    KEY_COUNT
};

#define VARIANT "{name: plain, set: {btl_lambda_compress: off}}"

static const lb_key keys[] = {
    LB_KEPT(NAME, "name", "compression"),
    LB_KEPT(ABOUT, "about", "Does compression pay?", .synonyms = "description paper"),
    LB_KEPT(MEASURE, "measure", "halo_seconds", .synonyms = "metric"),
    LB_KEPT(DILATION, "dilation", "auto"),
    LB_KEPT(BETTER, "better", "higher"),
    LB_KEPT(TOPOLOGY, "topology", "star-2", .required = true),
    LB_KEPT(RUN, "run", "mpirun -np 2 ./solver", .required = true, .synonyms = "command cmd"),
    LB_KEPT(REPEATS, "repeats", "3", .min = 1, .max = LB_MAX_REPEATS, .synonyms = "runs"),
    LB_KEPT(TIMEOUT, "timeout", "10min", .max = 7 * 86400),
    LB_KEPT(VARY, "vary", "{plan: [none, online]}", .synonyms = "sweep matrix"),
    LB_KEPT(VARIANTS, "variants", "[" VARIANT "]"),
};
static const lb_key variant_keys[] = {
    LB_KEPT(0, "name", "plain", .required = true),
    LB_KEPT(1, "against", "plain", .synonyms = "baseline"),
    LB_KEPT(2, "published", "1.3 to 1.6 times"),
    LB_KEPT(3, "set", "{plan: none}"),
    LB_KEPT(4, "jobs", "1", .max = 1000000),
};

static const lb_section *const no_others[] = {NULL};
static const lb_section section = {"in an experiment", "topology: star-2", keys, KEY_COUNT,
                                   no_others};
static const lb_section variant_section = {"in a variant", VARIANT, variant_keys,
                                           LB_COUNT(variant_keys), no_others};

static char *lowered(const char *text, size_t length)
{
    char *copy = lb_format("%.*s", (int)length, text);
    for (char *at = copy; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    return copy;
}

static json_t *json_of(const lb_value *value)
{
    if (value->kind == LB_VALUE_NOTHING || value->kind == LB_VALUE_TEXT)
        return value->kind == LB_VALUE_TEXT ? json_string(value->text) : json_null();
    json_t *made = value->kind == LB_VALUE_LIST ? json_array() : json_object();
    for (size_t i = 0; i < value->count && json_is_array(made); i++)
        json_array_append_new(made, json_of(value->items[i]));
    for (size_t i = 0; i < value->count && json_is_object(made); i += 2) {
        char *key = lowered(value->items[i]->text, strlen(value->items[i]->text));
        json_object_set_new(made, key, json_of(value->items[i + 1]));
        free(key);
    }
    return made;
}

/* JSON would keep the last of them. */
static bool check_repeats(const lb_value *value, lb_error *error)
{
    bool is_map = value->kind == LB_VALUE_MAP;
    for (size_t i = 0; i < value->count && (is_map || value->kind == LB_VALUE_LIST); i++) {
        for (size_t k = 0; k < i && is_map && i % 2 == 0; k += 2)
            if (strcasecmp(value->items[k]->text, value->items[i]->text) == 0)
                return lb_bad_input_at(error, value->items[i], "'%s' is given twice; keep one",
                                    LB_SHOWN(value->items[i]->text));
        if (!check_repeats(value->items[i], error))
            return false;
    }
    return true;
}

json_t *lb_topology_settings(const lb_topology *topology)
{
    lb_document *document =
        lb_document_parse("", topology->source, topology->source_size, &(lb_error){0});
    json_t *settings = json_of(lb_document_root(document));
    lb_document_free(document);
    json_object_set_new(settings, "name", json_string(topology->name));
    return settings;
}

static bool set_in_list(json_t *list, const char *part, const char *rest, json_t *value,
                        lb_error *error)
{
    uint32_t index = 0;
    if (json_array_size(list) == 0 ||
        !lb_parse_count(part, 0, (uint32_t)json_array_size(list) - 1, &index, error))
        return lb_bad_input(error, "'%s' is no place in a list of %zu; they count from 0",
                            LB_SHOWN(part), json_array_size(list));
    if (rest)
        return lb_settings_set(json_array_get(list, index), rest, value, error);
    return (json_is_null(value) ? json_array_remove(list, index)
                                : json_array_set_new(list, index, json_deep_copy(value))) == 0;
}

bool lb_settings_set(json_t *settings, const char *key, json_t *value, lb_error *error)
{
    char *part = lowered(key, strcspn(key, "."));
    const char *rest = strchr(key, '.') ? strchr(key, '.') + 1 : NULL;
    bool set = true;
    if (json_is_array(settings)) {
        set = set_in_list(settings, part, rest, value, error);
    } else if (!json_is_object(settings)) {
        set = lb_bad_input(error, "'%s' follows a key that has a single value", LB_SHOWN(part));
    } else if (rest) {
        if (!json_object_get(settings, part) || json_is_null(json_object_get(settings, part)))
            json_object_set_new(settings, part, json_object());
        set = lb_settings_set(json_object_get(settings, part), rest, value, error);
    } else if (json_is_null(value)) {
        set = json_object_del(settings, part) == 0 ||
              lb_bad_input(error, "there is no '%s' to remove", LB_SHOWN(part));
    } else {
        json_object_set_new(settings, part, json_deep_copy(value));
    }
    free(part);
    return set;
}

static json_t *with_value(const json_t *variant, const char *key, json_t *value)
{
    json_t *made = json_deep_copy(variant);
    const char *name = json_string_value(json_object_get(variant, "name"));
    char *text = json_is_string(value) ? lb_strdup(json_string_value(value))
                                       : json_dumps(value, JSON_COMPACT | JSON_ENCODE_ANY);
    json_object_set_new(made, "name", json_sprintf("%s%s%s=%s", name, *name ? " " : "", key, text));
    json_object_set(json_object_get(made, "set"), key, value);
    free(text);
    return made;
}

json_t *lb_experiment_cross(const json_t *vary, lb_error *error)
{
    json_t *variants = json_pack("[{ss s{}}]", "name", "", "set");
    const char *key = NULL;
    json_t *values = NULL;
    json_object_foreach ((json_t *)vary, key, values) {
        size_t count = json_array_size(variants) * json_array_size(values);
        json_t *more = count && count <= LB_MAX_VARIANTS ? json_array() : NULL;
        for (size_t i = 0; i < count && more; i++)
            json_array_append_new(
                more, with_value(json_array_get(variants, i / json_array_size(values)), key,
                                 json_array_get(values, i % json_array_size(values))));
        json_decref(variants);
        variants = more;
        if (!more) {
            lb_bad_input(error,
                         "'%s' makes %zu variants; give it a list of values, for 1 to %d in all",
                         LB_SHOWN(key), count, LB_MAX_VARIANTS);
            return NULL;
        }
    }
    return variants;
}

/* Unlike a topology's, these keys keep their case: they may name variables. */
static json_t *read_map(const lb_key *key, const lb_value *value, lb_error *error)
{
    if (!lb_key_expect(key, value, LB_VALUE_MAP, error))
        return NULL;
    json_t *map = json_object();
    for (size_t i = 0; i < value->count; i += 2) {
        if (json_object_get(map, value->items[i]->text)
                ? !lb_bad_input_at(error, value->items[i], "'%s' is given twice; keep one",
                                LB_SHOWN(value->items[i]->text))
                : !check_repeats(value->items[i + 1], error)) {
            json_decref(map);
            return NULL;
        }
        json_object_set_new(map, value->items[i]->text, json_of(value->items[i + 1]));
    }
    return map;
}

static bool add_text(json_t *to, const lb_key *key, const lb_value *value, lb_error *error)
{
    return !value || (lb_key_expect(key, value, LB_VALUE_TEXT, error) &&
                      json_object_set_new(to, key->name, json_string(value->text)) == 0);
}

static bool add_variant(json_t *variants, const lb_value *entry, lb_error *error)
{
    const lb_value *values[LB_COUNT(variant_keys)] = {NULL};
    json_t *variant = json_pack("{s{}}", "set");
    json_array_append_new(variants, variant);
    if (json_array_size(variants) > LB_MAX_VARIANTS)
        return lb_bad_input_at(error, entry, "there are more than %d variants; use fewer",
                            LB_MAX_VARIANTS);
    bool read = lb_section_read(&variant_section, entry, values, error);
    for (size_t i = 0; i < 3 && read; i++)
        read = add_text(variant, &variant_keys[i], values[i], error);
    uint32_t jobs = 0;
    if (read && values[4] && (read = lb_key_count(&variant_keys[4], values[4], &jobs, error)))
        json_object_set_new(variant, "jobs", json_sprintf("%u", jobs));
    if (!read ||
        (values[3] &&
         json_object_set_new(variant, "set", read_map(&variant_keys[3], values[3], error)) != 0))
        return false;
    bool found = !values[1];
    for (size_t i = 0; i + 1 < json_array_size(variants); i++)
        found |= json_equal(json_object_get(json_array_get(variants, i), "name"),
                            json_object_get(variant, "against"));
    return found || lb_bad_input_at(error, values[1], "against: no earlier variant is called '%s'",
                                 LB_SHOWN(values[1]->text));
}

static bool add_variants(json_t *experiment, const lb_value *root, const lb_value *const *values,
                         lb_error *error)
{
    if (!values[VARY] == !values[VARIANTS])
        return lb_bad_input_at(
            error, root,
            "an experiment has either 'vary' or 'variants'; write for example vary: %s",
            keys[VARY].example);
    if (values[VARY]) {
        json_t *vary = read_map(&keys[VARY], values[VARY], error);
        bool made = vary && (json_object_set_new(experiment, "variants",
                                                 lb_experiment_cross(vary, error)) == 0 ||
                             lb_bad_input_at(error, values[VARY], "%s", error->text));
        json_decref(vary);
        return made;
    }
    json_object_set_new(experiment, "variants", json_array());
    bool read = lb_key_expect(&keys[VARIANTS], values[VARIANTS], LB_VALUE_LIST, error);
    for (size_t i = 0; read && i < values[VARIANTS]->count; i++)
        read =
            add_variant(json_object_get(experiment, "variants"), values[VARIANTS]->items[i], error);
    return read;
}

static bool read_experiment(const lb_value *root, json_t *experiment, lb_error *error)
{
    const lb_value *values[KEY_COUNT] = {NULL};
    uint32_t repeats = 0;
    lb_time timeout = 0;
    bool read =
        lb_section_read(&section, root, values, error) && check_repeats(values[TOPOLOGY], error);
    for (int which = NAME; which <= BETTER && read; which++)
        read = add_text(experiment, &keys[which], values[which], error);
    if (!read ||
        (values[REPEATS] && !lb_key_count(&keys[REPEATS], values[REPEATS], &repeats, error)) ||
        (values[TIMEOUT] && !lb_key_duration(&keys[TIMEOUT], values[TIMEOUT], &timeout, error)))
        return false;
    if (values[DILATION] && !lb_parse_dilation(values[DILATION]->text, &(double){0}, error))
        return lb_bad_input_at(error, values[DILATION], "dilation: %s", error->text);
    if (values[TOPOLOGY]->kind != LB_VALUE_MAP &&
        !lb_key_expect(&keys[TOPOLOGY], values[TOPOLOGY], LB_VALUE_TEXT, error))
        return false;
    json_object_set_new(experiment, "topology", json_of(values[TOPOLOGY]));
    return add_text(experiment, &keys[REPEATS], values[REPEATS], error) &&
           add_text(experiment, &keys[TIMEOUT], values[TIMEOUT], error) &&
           json_object_set_new(experiment, "run", lb_scenario_command(values[RUN], error)) == 0 &&
           add_variants(experiment, root, values, error);
}

json_t *lb_experiment_load(const char *path, lb_error *error)
{
    size_t size = 0;
    char *text = lb_document_load(path, "an experiment", &size, error);
    lb_document *document = text ? lb_document_parse(path, text, size, error) : NULL;
    json_t *experiment = json_object();
    bool read = document && read_experiment(lb_document_root(document), experiment, error);
    if (document)
        lb_document_free(document);
    free(text);
    if (read)
        return experiment;
    json_decref(experiment);
    return NULL;
}
