/* Typed records. Inside a program, data lives in structs; JSON is only their form on a socket or in
 * a file. One table of fields describes a struct, and serves to encode, decode and free it.
 *
 * Decoding is strict: a key that is missing, or has a value of the wrong type or range, is an error
 * that names its path. So a renamed key can never read as 0. Unknown keys are ignored, which lets a
 * reader take the part of a message that it needs.
 *
 *     typedef struct { char *name; double seconds; uint32_t *hosts; size_t host_count; } job;
 *     static const lb_record_type job_type = LB_RECORD_TYPE(job,
 *         LB_FIELD(job, name),
 *         LB_FIELD(job, seconds, .nullable = true),
 *         LB_LIST_FIELD(job, hosts, host_count, .key = "on")); */
#pragma once

#include <jansson.h>
#include <stddef.h>
#include <stdint.h>

#include "common/error.h"

typedef enum {
    LB_FIELD_BOOL,
    LB_FIELD_SIGNED,   /* null is -1 */
    LB_FIELD_UNSIGNED, /* null is all ones */
    LB_FIELD_DOUBLE,   /* null is NAN */
    LB_FIELD_TEXT,     /* a char * that the record owns; null is NULL */
    LB_FIELD_JSON,     /* a json_t * of which the record holds a reference; null is NULL */
    LB_FIELD_OTHER,    /* an array of char, or with `type` a struct; null is "" */
} lb_field_kind;

typedef enum {
    LB_FIELD_SINGLE,
    LB_FIELD_POINTER, /* to one value that the record owns; null is NULL */
    LB_FIELD_LIST,    /* a pointer to an array that the record owns, and a size_t that counts it */
} lb_field_shape;

typedef struct lb_record_type lb_record_type;

typedef struct {
    const char *member;
    lb_field_kind kind;
    lb_field_shape shape;
    size_t offset, size, count_offset; /* `size` is that of one value */

    /* What a row may add. */
    const char *key;            /* where it is not the member's name */
    const lb_record_type *type; /* of a struct */
    const char *const *names;   /* of an enumeration's values, up to a NULL */
    bool nullable;
    bool optional;   /* Without the key the member keeps its value. A null is not written. */
    bool in_seconds; /* an lb_time; null is LB_NEVER */
    bool is_bytes;   /* text that need not be UTF-8, as in lb_bytes_to_json */
} lb_field;

struct lb_record_type {
    const lb_field *fields;
    size_t field_count, size;
};

// clang-format off
#define LB_FIELD_KIND_OF(value)                                                                    \
    _Generic(&(value), bool *: LB_FIELD_BOOL, double *: LB_FIELD_DOUBLE,                           \
             int *: LB_FIELD_SIGNED, long *: LB_FIELD_SIGNED, long long *: LB_FIELD_SIGNED,        \
             unsigned *: LB_FIELD_UNSIGNED, unsigned long *: LB_FIELD_UNSIGNED,                    \
             char **: LB_FIELD_TEXT, const char **: LB_FIELD_TEXT, json_t **: LB_FIELD_JSON,       \
             default: LB_FIELD_OTHER)
#define LB_FIELD_OF(T, name, value, ...)                                                           \
    {.member = #name, .kind = LB_FIELD_KIND_OF(value), .offset = offsetof(T, name),                \
     .size = sizeof(__typeof__(value)), __VA_ARGS__}

/* The rows. The kind follows from the member's type. */
#define LB_FIELD(T, name, ...) LB_FIELD_OF(T, name, ((T *)0)->name, __VA_ARGS__)
#define LB_POINTER_FIELD(T, name, ...)                                                             \
    LB_FIELD_OF(T, name, *((T *)0)->name, .shape = LB_FIELD_POINTER, __VA_ARGS__)
#define LB_LIST_FIELD(T, name, count, ...)                                                         \
    LB_FIELD_OF(T, name, *((T *)0)->name, .shape = LB_FIELD_LIST,                                  \
                .count_offset = offsetof(T, count), __VA_ARGS__)

#define LB_RECORD_TYPE(T, ...)                                                                     \
    {(const lb_field[]){__VA_ARGS__},                                                              \
     sizeof((const lb_field[]){__VA_ARGS__}) / sizeof(lb_field), sizeof(T)}
// clang-format on

/* A new object, with its keys in the table's order. Text that is not UTF-8 is sent as bytes. */
json_t *lb_record_encode(const lb_record_type *type, const void *record);

/* The record starts as {0}, or with defaults that own no memory. On failure it has been cleared,
 * and the error is bad input such as "'jobs[2].seconds' is missing". The caller adds the source. */
bool lb_record_decode(const lb_record_type *type, const json_t *object, void *record,
                      lb_error *error);

/* Frees all that the record owns, and zeroes it. */
void lb_record_clear(const lb_record_type *type, void *record);
