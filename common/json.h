/* Members of a JSON object: "" and 0 where they are missing. */
#pragma once

#include <jansson.h>

const char *lb_json_text(const json_t *object, const char *key);
double lb_json_number(const json_t *object, const char *key);
long long lb_json_integer(const json_t *object, const char *key);
