#include "topologies/model/experiment_file.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <strings.h>

#include "common/memory.h"
#include "common/printable.h"
#include "topologies/model/yaml/keys.h"

enum {
    NAME,
    ABOUT,
    MEASURE,
    PATTERN,
    UNIT,
    DILATION,
    BETTER,
    TRACE,
    TOPOLOGY,
    TOPOLOGIES,
    RUN,
    REPEATS,
    TIMEOUT,
    VARY,
    VARIANTS,
    KEY_COUNT
};

enum {
    VARIANT_NAME,
    AGAINST,
    PUBLISHED,
    SET,
    JOBS
};

#define VARIANT "{name: plain, set: {btl_lambda_compress: off}}"

static const lb_key keys[] = {
    LB_KEPT(NAME, "name", "compression"),
    LB_KEPT(ABOUT, "about", "Does compression pay?", .synonyms = "description paper"),
    LB_KEPT(MEASURE, "measure", "halo_seconds", .synonyms = "metric"),
    LB_KEPT(PATTERN, "pattern", "'Loop time of ([0-9.e+-]+)'", .synonyms = "regex regexp"),
    LB_KEPT(UNIT, "unit", "s", .synonyms = "units"),
    LB_KEPT(TRACE, "trace", "true"),
    LB_KEPT(DILATION, "dilation", "auto"),
    LB_KEPT(BETTER, "better", "higher"),
    LB_KEPT(TOPOLOGY, "topology", "star-2"),
    LB_KEPT(TOPOLOGIES, "topologies", "{pair: {tree: [{fanout: 2, rate: 1Gbit}]}}"),
    LB_KEPT(RUN, "run", "mpirun -np 2 ./solver", .required = true, .synonyms = "command cmd"),
    LB_KEPT(REPEATS, "repeats", "3", .min = 1, .max = LB_MAX_REPEATS, .synonyms = "runs"),
    LB_KEPT(TIMEOUT, "timeout", "10min", .max = 7 * 86400),
    LB_KEPT(VARY, "vary", "{plan: [none, online]}", .synonyms = "sweep matrix"),
    LB_KEPT(VARIANTS, "variants", "[" VARIANT "]"),
};
static const lb_key variant_keys[] = {
    LB_KEPT(VARIANT_NAME, "name", "plain", .required = true),
    LB_KEPT(AGAINST, "against", "plain", .synonyms = "baseline"),
    LB_KEPT(PUBLISHED, "published", "1.3 to 1.6 times"),
    LB_KEPT(SET, "set", "{plan: none}"),
    LB_KEPT(JOBS, "jobs", "1", .max = 1000000),
};

static const lb_section section = {"in an experiment", "topology: star-2", keys, KEY_COUNT};
static const lb_section variant_section = {"in a variant", VARIANT, variant_keys,
                                           LB_COUNT(variant_keys)};

static bool matches(const char *pattern, const char *text)
{
    return fnmatch(pattern, text, FNM_EXTMATCH | FNM_CASEFOLD) == 0;
}

/* Refuses a key that a map has twice, at any depth. JSON would silently keep the last. */
static bool check_distinct_keys(const lb_value *value, lb_error *error)
{
    bool is_map = value->kind == LB_VALUE_MAP;
    for (size_t i = 0; i < value->count && (is_map || value->kind == LB_VALUE_LIST); i++) {
        for (size_t k = 0; k < i && is_map && i % 2 == 0; k += 2)
            if (strcasecmp(value->items[k]->text, value->items[i]->text) == 0)
                return lb_bad_input_at(error, value->items[i], "'%s' is given twice; keep one",
                                       LB_SHOWN(value->items[i]->text));
        if (!check_distinct_keys(value->items[i], error))
            return false;
    }
    return true;
}

char *lb_experiment_value_text(const json_t *value)
{
    return json_is_string(value) ? lb_strdup(json_string_value(value))
                                 : json_dumps(value, JSON_COMPACT | JSON_ENCODE_ANY);
}

static json_t *with_value(const json_t *variant, const char *key, json_t *value)
{
    json_t *made = json_deep_copy(variant);
    const char *name = json_string_value(json_object_get(variant, "name"));
    char *text = lb_experiment_value_text(value);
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
                : !check_distinct_keys(value->items[i + 1], error)) {
            json_decref(map);
            return NULL;
        }
        json_object_set_new(map, value->items[i]->text, lb_settings_of_value(value->items[i + 1]));
    }
    return map;
}

static bool add_text(json_t *to, const lb_key *key, const lb_value *value, lb_error *error)
{
    return !value || (lb_key_expect(key, value, LB_VALUE_TEXT, error) &&
                      json_object_set_new(to, key->name, json_string(value->text)) == 0);
}

static bool add_command(json_t *experiment, const lb_value *value, lb_error *error)
{
    lb_strv command = {0};
    bool read = lb_key_command(&keys[RUN], value, &command, error);
    json_t *argv = json_array();
    for (size_t i = 0; i < command.count; i++)
        json_array_append_new(argv, json_string(command.items[i]));
    json_object_set_new(experiment, "run", argv);
    lb_strv_clear(&command);
    return read;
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
    for (size_t i = 0; i <= PUBLISHED && read; i++)
        read = add_text(variant, &variant_keys[i], values[i], error);
    uint32_t jobs = 0;
    if (read && values[JOBS] &&
        (read = lb_key_count(&variant_keys[JOBS], values[JOBS], &jobs, error)))
        json_object_set_new(variant, "jobs", json_sprintf("%u", jobs));
    if (!read ||
        (values[SET] && json_object_set_new(variant, "set",
                                            read_map(&variant_keys[SET], values[SET], error)) != 0))
        return false;
    bool found = !values[AGAINST];
    for (size_t i = 0; i < json_array_size(variants); i++)
        found |= json_equal(json_object_get(json_array_get(variants, i), "name"),
                            json_object_get(variant, "against"));
    return found ||
           lb_bad_input_at(error, values[AGAINST], "against: no earlier variant is called '%s'",
                           LB_SHOWN(values[AGAINST]->text));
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

static bool add_topologies(json_t *experiment, const lb_value *const *values, lb_error *error)
{
    const lb_value *own = values[TOPOLOGY];
    const lb_value *named = values[TOPOLOGIES];
    if (own &&
        !(own->kind == LB_VALUE_MAP ? check_distinct_keys(own, error)
                                    : lb_key_expect(&keys[TOPOLOGY], own, LB_VALUE_TEXT, error)))
        return false;
    if (own)
        json_object_set_new(experiment, "topology", lb_settings_of_value(own));
    return !named || json_object_set_new(experiment, "topologies",
                                         read_map(&keys[TOPOLOGIES], named, error)) == 0;
}

/* Without a trace the key is left out, so that both ways to say so are the same experiment. */
static bool add_trace(json_t *experiment, const lb_value *value, lb_error *error)
{
    if (!value || (value->kind == LB_VALUE_TEXT && matches("@(false|no|off)", value->text)))
        return true;
    if (value->kind != LB_VALUE_TEXT || !matches("@(true|yes|on)", value->text))
        return lb_bad_input_at(
            error, value, "trace: write true or false; each trace is kept beside its run's report");
    return json_object_set_new(experiment, "trace", json_string("true")) == 0;
}

static bool read_experiment(const lb_value *root, json_t *experiment, lb_error *error)
{
    const lb_value *values[KEY_COUNT] = {NULL};
    uint32_t repeats = 0;
    lb_time timeout = 0;
    bool read = lb_section_read(&section, root, values, error);
    for (int which = NAME; which <= BETTER && read; which++)
        read = add_text(experiment, &keys[which], values[which], error);
    if (!read ||
        (values[REPEATS] && !lb_key_count(&keys[REPEATS], values[REPEATS], &repeats, error)) ||
        (values[TIMEOUT] && !lb_key_duration(&keys[TIMEOUT], values[TIMEOUT], &timeout, error)))
        return false;
    if (values[DILATION] && !lb_parse_dilation(values[DILATION]->text, &(double){0}, error))
        return lb_bad_input_at(error, values[DILATION], "dilation: %s", error->text);
    return add_topologies(experiment, values, error) &&
           add_trace(experiment, values[TRACE], error) &&
           add_text(experiment, &keys[REPEATS], values[REPEATS], error) &&
           add_text(experiment, &keys[TIMEOUT], values[TIMEOUT], error) &&
           add_command(experiment, values[RUN], error) &&
           add_variants(experiment, root, values, error);
}

bool lb_file_is_experiment(const char *path)
{
    static const int own_keys[] = {RUN, VARY, VARIANTS};
    lb_error ignored; /* Whoever loads the file meets it again. */
    size_t size = 0;
    char *text = lb_document_load(path, "", &size, &ignored);
    lb_document *document = text ? lb_document_parse(path, text, size, &ignored) : NULL;
    const lb_value *root = document ? lb_document_root(document) : NULL;
    bool found = false;
    for (size_t i = 0; root && root->kind == LB_VALUE_MAP && i < LB_COUNT(own_keys); i++)
        found = found || lb_map_value(root, keys[own_keys[i]].name);
    if (document)
        lb_document_free(document);
    free(text);
    return found;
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
