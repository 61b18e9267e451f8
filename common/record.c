#include "common/record.h"

#include <assert.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/clock.h"
#include "common/memory.h"
#include "common/strv.h"

#define MAX_PATH_LENGTH 200
#define MAX_SECONDS 9e9 /* that an lb_time holds */

static const char *key_of(const lb_field *field)
{
    return field->key ? field->key : field->member;
}

/* An unsigned value of all ones reads as -1. */
static int64_t load_integer(const lb_field *field, const void *value)
{
    if (field->size == sizeof(int64_t))
        return *(const int64_t *)value;
    int32_t narrow = *(const int32_t *)value;
    return field->kind == LB_FIELD_SIGNED || (field->nullable && narrow == -1)
               ? narrow
               : (int64_t)(uint32_t)narrow;
}

static void store_integer(const lb_field *field, void *value, int64_t number)
{
    if (field->size == sizeof(int64_t))
        *(int64_t *)value = number;
    else
        *(uint32_t *)value = (uint32_t)number;
}

static json_t *encode_text(const lb_field *field, const char *text)
{
    if (!text || (field->kind == LB_FIELD_OTHER && field->nullable && !*text))
        return json_null();
    json_t *string = field->is_bytes ? NULL : json_string(text);
    return string ? string : lb_bytes_to_json(text);
}

static json_t *encode_integer(const lb_field *field, int64_t number)
{
    if (field->nullable && number == (field->in_seconds ? LB_NEVER : -1))
        return json_null();
    if (field->in_seconds)
        return json_real((double)number / LB_SECOND);
    return field->names ? json_string(field->names[number]) : json_integer(number);
}

static json_t *encode_value(const lb_field *field, const void *value)
{
    switch (field->kind) {
    case LB_FIELD_BOOL:
        return json_boolean(*(const bool *)value);
    case LB_FIELD_SIGNED:
    case LB_FIELD_UNSIGNED:
        return encode_integer(field, load_integer(field, value));
    case LB_FIELD_DOUBLE:
        return isfinite(*(const double *)value) ? json_real(*(const double *)value) : json_null();
    case LB_FIELD_TEXT:
        return encode_text(field, *(char *const *)value);
    case LB_FIELD_JSON:
        return *(json_t *const *)value ? json_incref(*(json_t *const *)value) : json_null();
    default:
        return field->type ? lb_record_encode(field->type, value) : encode_text(field, value);
    }
}

static json_t *encode_field(const lb_field *field, const char *record)
{
    if (field->shape == LB_FIELD_SINGLE)
        return encode_value(field, record + field->offset);
    const char *values = *(char *const *)(record + field->offset);
    if (!values && (field->shape == LB_FIELD_POINTER || field->nullable))
        return json_null();
    if (field->shape == LB_FIELD_POINTER)
        return encode_value(field, values);
    json_t *list = json_array();
    for (size_t i = 0; values && i < *(const size_t *)(record + field->count_offset); i++)
        json_array_append_new(list, encode_value(field, values + i * field->size));
    return list;
}

json_t *lb_record_encode(const lb_record_type *type, const void *record)
{
    json_t *object = json_object();
    for (const lb_field *field = type->fields; field < type->fields + type->field_count; field++) {
        json_t *value = encode_field(field, record);
        if (!field->optional || !json_is_null(value))
            json_object_set_new(object, key_of(field), value);
    }
    return object;
}

static bool is_not(const char *path, const char *what, lb_error *error)
{
    return lb_bad_input(error, "'%s' is not %s", path, what);
}

static bool decode_name(const lb_field *field, const json_t *json, void *value, const char *path,
                        lb_error *error)
{
    for (int64_t i = 0; json_is_string(json) && field->names[i]; i++) {
        if (strcmp(json_string_value(json), field->names[i]) == 0) {
            store_integer(field, value, i);
            return true;
        }
    }
    char *names = lb_strv_join((char *const *)field->names, ", ");
    lb_bad_input(error, "'%s' is not one of %s", path, names);
    free(names);
    return false;
}

static bool decode_integer(const lb_field *field, const json_t *json, void *value, const char *path,
                           lb_error *error)
{
    bool is_signed = field->kind == LB_FIELD_SIGNED;
    int64_t number = json_integer_value(json);
    if (field->nullable && json_is_null(json))
        number = field->in_seconds ? LB_NEVER : -1;
    else if (field->names)
        return decode_name(field, json, value, path, error);
    else if (field->in_seconds && json_is_number(json) &&
             fabs(json_number_value(json)) < MAX_SECONDS)
        number = llround(json_number_value(json) * LB_SECOND);
    else if (field->in_seconds)
        return is_not(path, "a number of seconds", error);
    else if (!json_is_integer(json))
        return is_not(path, "a whole number", error);
    else if ((!is_signed && number < 0) ||
             (field->size < sizeof number &&
              (number < INT32_MIN || number > (is_signed ? INT32_MAX : (int64_t)UINT32_MAX))))
        return lb_bad_input(error, "'%s' is out of range", path);
    store_integer(field, value, number);
    return true;
}

static bool decode_text(const lb_field *field, const json_t *json, void *value, const char *path,
                        lb_error *error)
{
    char *text = NULL;
    if (json_is_string(json))
        text = field->is_bytes ? lb_bytes_from_json(json) : lb_strdup(json_string_value(json));
    else if (!field->nullable || !json_is_null(json))
        return is_not(path, "text", error);
    if (field->kind == LB_FIELD_TEXT) {
        *(char **)value = text;
        return true;
    }
    bool fits = (size_t)snprintf(value, field->size, "%s", text ? text : "") < field->size;
    free(text);
    return fits || lb_bad_input(error, "'%s' is longer than %zu bytes", path, field->size - 1);
}

static bool decode_object(const lb_record_type *type, const json_t *object, char *record,
                          const char *path, lb_error *error);

static bool decode_value(const lb_field *field, const json_t *json, void *value, const char *path,
                         lb_error *error)
{
    switch (field->kind) {
    case LB_FIELD_BOOL:
        *(bool *)value = json_is_true(json);
        return json_is_boolean(json) || is_not(path, "true or false", error);
    case LB_FIELD_SIGNED:
    case LB_FIELD_UNSIGNED:
        return decode_integer(field, json, value, path, error);
    case LB_FIELD_DOUBLE:
        *(double *)value = json_is_null(json) ? NAN : json_number_value(json);
        return json_is_number(json) || (field->nullable && json_is_null(json)) ||
               is_not(path, "a number", error);
    case LB_FIELD_JSON:
        *(json_t **)value = json_is_null(json) ? NULL : json_incref((json_t *)json);
        return !json_is_null(json) || field->nullable || is_not(path, "given", error);
    default:
        assert(!field->type || field->type->size == field->size);
        return field->type ? decode_object(field->type, json, value, path, error)
                           : decode_text(field, json, value, path, error);
    }
}

static bool decode_field(const lb_field *field, const json_t *json, char *record, const char *path,
                         lb_error *error)
{
    if (field->shape == LB_FIELD_SINGLE)
        return decode_value(field, json, record + field->offset, path, error);
    char **values = (char **)(record + field->offset);
    if (field->nullable && json_is_null(json))
        return true;
    if (field->shape == LB_FIELD_POINTER)
        return decode_value(field, json, *values = lb_calloc(1, field->size), path, error);
    if (!json_is_array(json))
        return is_not(path, "a list", error);
    size_t count = *(size_t *)(record + field->count_offset) = json_array_size(json);
    *values = lb_calloc(count + 1, field->size);
    for (size_t i = 0; i < count; i++) {
        char inner[MAX_PATH_LENGTH];
        snprintf(inner, sizeof inner, "%.160s[%zu]", path, i);
        if (!decode_value(field, json_array_get(json, i), *values + i * field->size, inner, error))
            return false;
    }
    return true;
}

static bool decode_object(const lb_record_type *type, const json_t *object, char *record,
                          const char *path, lb_error *error)
{
    if (!json_is_object(object))
        return *path ? is_not(path, "an object", error)
                     : lb_bad_input(error, "it is not a JSON object");
    for (const lb_field *field = type->fields; field < type->fields + type->field_count; field++) {
        char inner[MAX_PATH_LENGTH];
        snprintf(inner, sizeof inner, "%.140s%s%.50s", path, *path ? "." : "", key_of(field));
        const json_t *json = json_object_get(object, key_of(field));
        if (!json && !field->optional)
            return lb_bad_input(error, "'%s' is missing", inner);
        if (json && !decode_field(field, json, record, inner, error))
            return false;
    }
    return true;
}

bool lb_record_decode(const lb_record_type *type, const json_t *object, void *record,
                      lb_error *error)
{
    if (decode_object(type, object, record, "", error))
        return true;
    lb_record_clear(type, record);
    return false;
}

static void clear_value(const lb_field *field, void *value)
{
    if (field->kind == LB_FIELD_TEXT)
        free(*(char **)value);
    else if (field->kind == LB_FIELD_JSON)
        json_decref(*(json_t **)value);
    else if (field->type)
        lb_record_clear(field->type, value);
}

void lb_record_clear(const lb_record_type *type, void *record)
{
    for (const lb_field *field = type->fields; field < type->fields + type->field_count; field++) {
        char *place = (char *)record + field->offset;
        if (field->shape == LB_FIELD_SINGLE) {
            clear_value(field, place);
            continue;
        }
        char *values = *(char **)place;
        size_t count =
            field->shape == LB_FIELD_LIST ? *(size_t *)((char *)record + field->count_offset) : 1;
        for (size_t i = 0; values && i < count; i++)
            clear_value(field, values + i * field->size);
        free(values);
    }
    memset(record, 0, type->size);
}
