/* One YAML document as a tree of values that know their line and column, so that every error can
 * point at its cause. The limits keep a wrong file from using up memory. Private to topologies/. */
#pragma once

#include <stddef.h>

#include "common/error.h"

#define LB_MAX_DOCUMENT_BYTES ((size_t)1 << 20)
#define LB_MAX_DOCUMENT_DEPTH 16
#define LB_MAX_DOCUMENT_VALUES 10000 /* an alias counts as all that it stands for */

typedef enum {
    LB_VALUE_NOTHING,
    LB_VALUE_TEXT,
    LB_VALUE_LIST,
    LB_VALUE_MAP,
} lb_value_kind;

typedef struct lb_value {
    lb_value_kind kind;
    const char *path;
    size_t line, column;     /* from 1 */
    char *text;              /* without spaces around it; empty for a list or a map */
    struct lb_value **items; /* in a map, keys and values alternate */
    size_t count;
} lb_value;

typedef struct lb_document lb_document;

/* A file's bytes, which the caller frees. `what` is for the error, such as "a topology". */
char *lb_document_load(const char *path, const char *what, size_t *size, lb_error *error);

/* The path is for messages, and must outlive the document. */
lb_document *lb_document_parse(const char *path, const char *text, size_t size, lb_error *error);
const lb_value *lb_document_root(const lb_document *document);
void lb_document_free(lb_document *document);

/* As lb_bad_input, with "FILE:LINE:COLUMN: " in front. */
#define lb_bad_input_at(error, value, ...)                                                         \
    (lb_value_error((error), (value), __VA_ARGS__), lb_failed())
void lb_value_error(lb_error *error, const lb_value *value, const char *format, ...)
    LB_PRINTF(3, 4);
