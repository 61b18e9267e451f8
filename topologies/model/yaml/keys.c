#include "topologies/model/yaml/keys.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "common/printable.h"
#include "common/suggest.h"
#include "common/units.h"
#include "topologies/model/link_parameters.h"

static const char *const kind_names[] = {
    [LB_VALUE_NOTHING] = "nothing",
    [LB_VALUE_TEXT] = "a single value",
    [LB_VALUE_LIST] = "a list",
    [LB_VALUE_MAP] = "keys with values",
};

static const lb_key *find_key(const lb_section *section, const char *name)
{
    for (size_t i = 0; i < section->key_count; i++)
        if (strcasecmp(section->keys[i].name, name) == 0)
            return &section->keys[i];
    return NULL;
}

/* The first key of that name in a map. */
static const lb_value *find_in_map(const lb_value *map, const char *name)
{
    for (size_t i = 0; i < map->count; i += 2)
        if (strcasecmp(map->items[i]->text, name) == 0)
            return map->items[i];
    return NULL;
}

const lb_value *lb_map_value(const lb_value *map, const char *name)
{
    for (size_t i = 0; i < map->count; i += 2)
        if (strcasecmp(map->items[i]->text, name) == 0)
            return map->items[i + 1];
    return NULL;
}

static bool has_synonym(const lb_key *key, const char *name)
{
    for (const char *at = key->synonyms; at && *at;) {
        size_t length = strcspn(at, " ");
        if (length == strlen(name) && strncasecmp(at, name, length) == 0)
            return true;
        at += length + (at[length] == ' ');
    }
    return false;
}

static const char *closest_key(const lb_section *section, const char *name)
{
    lb_suggestion suggestion = {.typed = name};
    for (size_t i = 0; i < section->key_count; i++) {
        if (has_synonym(&section->keys[i], name))
            return section->keys[i].name;
        lb_suggestion_offer(&suggestion, section->keys[i].name);
    }
    return suggestion.best;
}

static void append(char *list, size_t size, const char *separator, const char *item)
{
    size_t used = strlen(list);
    snprintf(list + used, size - used, "%s%s", used ? separator : "", item);
}

/* Some typing errors make YAML take other text for a key. Returns the cure for one, or NULL. */
static const char *typo_cure(const char *name)
{
    if (strstr(name, "\u00a0"))
        return "it has a no-break space: use plain spaces";
    if (strpbrk(name, ":="))
        return "write a colon and a space between a key and its value";
    if (name[0] >= '0' && name[0] <= '9')
        return "a comma ends a value here, so write numbers as in 2.5 or 2500";
    return NULL;
}

static bool refuse_unknown(const lb_section *section, const lb_section *const *sections,
                           const lb_value *key, lb_error *error)
{
    const char *name = LB_SHOWN(key->text);
    if (typo_cure(key->text))
        return lb_bad_input_at(error, key, "unknown key '%s'; %s", name, typo_cure(key->text));
    char list[256] = "";
    for (const lb_section *const *other = sections; other && *other; other++)
        if (find_key(*other, name))
            append(list, sizeof list, " or ", (*other)->place);
    if (list[0])
        return lb_bad_input_at(error, key, "'%s' does not belong %s; move it to be %s", name,
                               section->place, list);
    const char *closest = closest_key(section, name);
    if (closest)
        return lb_bad_input_at(error, key, "unknown key '%s'; did you mean '%s'?", name, closest);
    for (size_t i = 0; i < section->key_count; i++)
        append(list, sizeof list, ", ", section->keys[i].name);
    return lb_bad_input_at(error, key, "unknown key '%s'; the keys %s are %s", name, section->place,
                           list);
}

static bool check_key(const lb_section *section, const lb_section *const *sections,
                      const lb_value *map, size_t index, lb_error *error)
{
    const lb_value *key = map->items[index];
    if (key->kind != LB_VALUE_TEXT)
        return lb_bad_input_at(error, key, "expected a key but found %s; write for example %s",
                               kind_names[key->kind], section->example);
    const lb_key *row = find_key(section, key->text);
    if (!row)
        return refuse_unknown(section, sections, key, error);
    lb_value earlier = {.items = map->items, .count = index};
    const lb_value *first = find_in_map(&earlier, row->name);
    if (first)
        return lb_bad_input_at(error, key, "'%s' is given twice, first on line %zu; keep one",
                               row->name, first->line);
    return true;
}

bool lb_section_read(const lb_section *section, const lb_value *map, void *target, lb_error *error)
{
    return lb_section_read_among(section, NULL, map, target, error);
}

bool lb_section_read_among(const lb_section *section, const lb_section *const *sections,
                           const lb_value *map, void *target, lb_error *error)
{
    if (map->kind != LB_VALUE_MAP)
        return lb_bad_input_at(error, map,
                               "expected keys with values %s but found %s; write for example %s",
                               section->place, kind_names[map->kind], section->example);
    /* A bad key often explains a bad or missing value, so keys are checked first. */
    for (size_t i = 0; i < map->count; i += 2)
        if (!check_key(section, sections, map, i, error))
            return false;
    for (size_t i = 0; i < map->count; i += 2) {
        const lb_key *row = find_key(section, map->items[i]->text);
        if (!row->read(row, map->items[i + 1], (char *)target + row->offset, error))
            return false;
    }
    for (const lb_key *row = section->keys; row < section->keys + section->key_count; row++)
        if (row->required && !find_in_map(map, row->name))
            return lb_bad_input_at(error, map, "'%s' is missing %s; add for example %s: %s",
                                   row->name, section->place, row->name, row->example);
    return true;
}

bool lb_key_expect(const lb_key *key, const lb_value *value, lb_value_kind kind, lb_error *error)
{
    return value->kind == kind ||
           lb_bad_input_at(error, value, "'%s' takes %s but has %s; write for example %s: %s",
                           key->name, kind_names[kind], kind_names[value->kind], key->name,
                           key->example);
}

/* Puts the place and the key in front of the error of a quantity's parser. */
static bool located(const lb_key *key, const lb_value *value, lb_error *error)
{
    return lb_bad_input_at(error, value, "%s: %s", key->name, error->text);
}

bool lb_key_skip(const lb_key *key, const lb_value *value, void *field, lb_error *error)
{
    (void)key, (void)value, (void)field, (void)error;
    return true;
}

bool lb_key_keep(const lb_key *key, const lb_value *value, void *field, lb_error *error)
{
    (void)key, (void)error;
    *(const lb_value **)field = value;
    return true;
}

bool lb_key_keep_list(const lb_key *key, const lb_value *value, void *field, lb_error *error)
{
    return lb_key_keep(key, value, field, error) &&
           (value->kind == LB_VALUE_NOTHING || lb_key_expect(key, value, LB_VALUE_LIST, error));
}

bool lb_key_keep_map(const lb_key *key, const lb_value *value, void *field, lb_error *error)
{
    return value->kind == LB_VALUE_NOTHING || (lb_key_expect(key, value, LB_VALUE_MAP, error) &&
                                               lb_key_keep(key, value, field, error));
}

bool lb_key_count(const lb_key *key, const lb_value *value, void *field, lb_error *error)
{
    return lb_key_expect(key, value, LB_VALUE_TEXT, error) &&
           (lb_parse_count(value->text, key->min, key->max, field, error) ||
            located(key, value, error));
}

bool lb_key_link_parameter(const lb_key *key, const lb_value *value, void *field, lb_error *error)
{
    return lb_key_expect(key, value, LB_VALUE_TEXT, error) &&
           (lb_link_parameters_set(field, key->name, value->text, error) ||
            located(key, value, error));
}

bool lb_key_size(const lb_key *key, const lb_value *value, void *field, lb_error *error)
{
    uint64_t *size = field;
    if (!lb_key_expect(key, value, LB_VALUE_TEXT, error))
        return false;
    if (!lb_parse_size(value->text, size, error))
        return located(key, value, error);
    if (key->max && (*size < key->min || *size > key->max))
        return lb_bad_input_at(error, value, "%s: '%s' is out of range; write from %s to %s",
                               key->name, LB_SHOWN(value->text), lb_format_bytes(key->min).text,
                               lb_format_bytes(key->max).text);
    return true;
}

bool lb_key_rate(const lb_key *key, const lb_value *value, void *field, lb_error *error)
{
    return lb_key_expect(key, value, LB_VALUE_TEXT, error) &&
           (lb_parse_rate(value->text, field, error) || located(key, value, error));
}

bool lb_key_length(const lb_key *key, const lb_value *value, void *field, lb_error *error)
{
    uint64_t *millimetres = field;
    if (!lb_key_expect(key, value, LB_VALUE_TEXT, error))
        return false;
    if (!lb_parse_length(value->text, millimetres, error))
        return located(key, value, error);
    if (*millimetres > key->max * UINT64_C(1000000))
        return lb_bad_input_at(error, value, "%s: '%s' is too long; write at most %u km", key->name,
                               LB_SHOWN(value->text), key->max);
    return true;
}

bool lb_key_duration(const lb_key *key, const lb_value *value, void *field, lb_error *error)
{
    lb_time *duration = field;
    if (!lb_key_expect(key, value, LB_VALUE_TEXT, error))
        return false;
    if (!lb_parse_duration(value->text, duration, error))
        return located(key, value, error);
    if (*duration > key->max * LB_SECOND)
        return lb_bad_input_at(error, value, "%s: '%s' is too long; write at most %u s", key->name,
                               LB_SHOWN(value->text), key->max);
    return true;
}

static bool is_filled_list(const lb_value *value)
{
    return value->kind == LB_VALUE_LIST && value->count > 0;
}

/* Only the first `required` texts must not be empty. */
static bool add_texts(const lb_key *key, const lb_value *value, size_t required, lb_strv *texts,
                      lb_error *error)
{
    bool is_list = is_filled_list(value);
    for (size_t i = 0; i < (is_list ? value->count : 1); i++) {
        const lb_value *one = is_list ? value->items[i] : value;
        if (!lb_key_expect(key, one, LB_VALUE_TEXT, error))
            return false;
        if (!one->text[0] && i < required)
            return lb_bad_input_at(error, one, "'%s' is empty; write for example %s: %s", key->name,
                                   key->name, key->example);
        lb_strv_add(texts, "%s", one->text);
    }
    return true;
}

bool lb_key_texts(const lb_key *key, const lb_value *value, void *field, lb_error *error)
{
    return add_texts(key, value, SIZE_MAX, field, error);
}

bool lb_key_command(const lb_key *key, const lb_value *value, void *field, lb_error *error)
{
    if (!is_filled_list(value))
        lb_strv_extend(field, (char *[]){"sh", "-c", NULL});
    return add_texts(key, value, 1, field, error);
}
