#include "topologies/model/settings.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "common/memory.h"
#include "common/printable.h"
#include "common/units.h"
#include "topologies/model/parse.h"

static char *lowered(const char *text, size_t length)
{
    char *copy = lb_format("%.*s", (int)length, text);
    for (char *at = copy; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    return copy;
}

json_t *lb_settings_of_value(const lb_value *value)
{
    if (value->kind == LB_VALUE_NOTHING || value->kind == LB_VALUE_TEXT)
        return value->kind == LB_VALUE_TEXT ? json_string(value->text) : json_null();
    json_t *made = value->kind == LB_VALUE_LIST ? json_array() : json_object();
    for (size_t i = 0; i < value->count && json_is_array(made); i++)
        json_array_append_new(made, lb_settings_of_value(value->items[i]));
    for (size_t i = 0; i < value->count && json_is_object(made); i += 2) {
        char *key = lowered(value->items[i]->text, strlen(value->items[i]->text));
        json_object_set_new(made, key, lb_settings_of_value(value->items[i + 1]));
        free(key);
    }
    return made;
}

bool lb_settings_has(const char *key)
{
    size_t length = strcspn(key, ".");
    size_t count = 0;
    lb_key *keys = lb_topology_keys(&count);
    bool found = false;
    for (size_t i = 0; i < count; i++)
        found |= strlen(keys[i].name) == length && strncasecmp(keys[i].name, key, length) == 0;
    free(keys);
    return found;
}

json_t *lb_topology_settings(const lb_topology *topology)
{
    lb_document *document =
        lb_document_parse("", topology->source, topology->source_size, &(lb_error){0});
    json_t *settings = lb_settings_of_value(lb_document_root(document));
    lb_document_free(document);
    json_object_set_new(settings, "name", json_string(topology->name));
    return settings;
}

static bool set_at(json_t *list, size_t index, const char *rest, json_t *value, lb_error *error)
{
    if (rest)
        return lb_settings_set(json_array_get(list, index), rest, value, error);
    return (json_is_null(value) ? json_array_remove(list, index)
                                : json_array_set_new(list, index, json_deep_copy(value))) == 0;
}

static bool set_in_list(json_t *list, const char *part, const char *rest, json_t *value,
                        lb_error *error)
{
    uint32_t index = 0;
    if (strcmp(part, "*") == 0 && json_array_size(list) > 0) {
        bool set = true;
        for (size_t left = json_array_size(list); left > 0 && set; left--)
            set = set_at(list, left - 1, rest, value, error);
        return set;
    }
    if (json_array_size(list) == 0 ||
        !lb_parse_count(part, 0, (uint32_t)json_array_size(list) - 1, &index, error))
        return lb_bad_input(error, "'%s' is no place in a list of %zu; they count from 0",
                            LB_SHOWN(part), json_array_size(list));
    return set_at(list, index, rest, value, error);
}

bool lb_settings_set(json_t *settings, const char *key, json_t *value, lb_error *error)
{
    char *part = lowered(key, strcspn(key, "."));
    const char *rest = strchr(key, '.') ? strchr(key, '.') + 1 : NULL;
    bool set = true;
    if (json_is_array(settings)) {
        set = set_in_list(settings, part, rest, value, error);
    } else if (strcmp(part, "*") == 0) {
        set = lb_bad_input(error, "'*' stands for the places of a list, and the topology has no "
                                  "list there; join keys as in tree.0.rate+optical.rate");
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
