/* A growing list of strings that ends with NULL, as execv wants it. Start from {0}. */
#pragma once

#include <jansson.h>
#include <stddef.h>

#include "common/error.h"

typedef struct {
    char **items; /* NULL until the first string is added */
    size_t count;
} lb_strv;

void lb_strv_add(lb_strv *strings, const char *format, ...) LB_PRINTF(2, 3);
void lb_strv_extend(lb_strv *strings, char *const *more);
void lb_strv_clear(lb_strv *strings);

/* The caller frees the result. */
char *lb_strv_join(char *const *items, const char *separator);

/* Arguments, variables and paths are bytes, and JSON carries only UTF-8. These send each byte as
 * the character of the same number, and bring it back. Anything but a string comes back empty. */
json_t *lb_bytes_to_json(const char *bytes);
char *lb_bytes_from_json(const json_t *string);
json_t *lb_strv_to_json(char *const *items);
lb_strv lb_strv_from_json(const json_t *array);
