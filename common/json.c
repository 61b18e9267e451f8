#include "common/json.h"

const char *lb_json_text(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

long long lb_json_integer(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

double lb_json_number(const json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}
