/* Reads a YAML map into a struct, by a table with a row for each key. The table also supplies the
 * examples and suggestions in errors. Private to topologies/. */
#pragma once

#include <stdint.h>

#include "common/strv.h"
#include "topologies/model/yaml/document.h"

typedef struct lb_key lb_key;

/* Stores a value in the field that the key's offset points to. */
typedef bool lb_key_reader(const lb_key *key, const lb_value *value, void *field, lb_error *error);

struct lb_key {
    const char *name;
    lb_key_reader *read;
    size_t offset;
    const char *example;
    bool required;
    uint32_t min, max;    /* for a count or size; else max is in seconds or kilometres */
    const char *synonyms; /* what people write in its place, separated by spaces */
};

typedef struct {
    const char *place; /* completes "this key belongs ..." */
    const char *example;
    const lb_key *keys;
    size_t key_count;
} lb_section;

/* Refuses unknown, repeated and missing keys. Fields of absent keys stay as they are. */
bool lb_section_read(const lb_section *section, const lb_value *map, void *target, lb_error *error);

/* The same for one of a format's `sections`, which end with a NULL. The error for a key of another
 * section says where it belongs. */
bool lb_section_read_among(const lb_section *section, const lb_section *const *sections,
                           const lb_value *map, void *target, lb_error *error);

/* The value of a key in a map, or NULL. */
const lb_value *lb_map_value(const lb_value *map, const char *name);

/* For readers: refuses a value of any other kind, showing the key's example. */
bool lb_key_expect(const lb_key *key, const lb_value *value, lb_value_kind kind, lb_error *error);

/* The rows for an lb_link_parameters. */
// clang-format off
#define LB_LINK_PARAMETERS_KEYS(offset, example_rate, needs_rate)                                  \
    {"rate", lb_key_link_parameter, offset, example_rate, .required = (needs_rate),                \
     .synonyms = "bandwidth bw speed capacity"},                                                   \
    {"delay", lb_key_link_parameter, offset, "5ms", .synonyms = "latency"},                        \
    {"jitter", lb_key_link_parameter, offset, .example = "1ms"},                                   \
    {"loss", lb_key_link_parameter, offset, .example = "0.1%"},                                    \
    {"queue", lb_key_link_parameter, offset, "64KiB", .synonyms = "buffer limit max_queue_size"}
// clang-format on

/* A row for a target that is an array of values, to be read once more is known. */
#define LB_KEPT(index, key, sample, ...)                                                           \
    [index] = {key, lb_key_keep, (index) * sizeof(lb_value *), .example = sample, __VA_ARGS__}

/* The readers, each with the type of its field. */
lb_key_reader lb_key_skip;           /* none: the value is fetched later, with lb_map_value */
lb_key_reader lb_key_keep;           /* const lb_value * */
lb_key_reader lb_key_keep_list;      /* the same for a list, which may be left blank */
lb_key_reader lb_key_keep_map;       /* the same for a map */
lb_key_reader lb_key_count;          /* uint32_t */
lb_key_reader lb_key_link_parameter; /* the part of an lb_link_parameters that the key names */
lb_key_reader lb_key_size;           /* uint64_t; a max of 0 is no limit */
lb_key_reader lb_key_rate;           /* uint64_t */
lb_key_reader lb_key_length;         /* uint64_t */
lb_key_reader lb_key_duration;       /* lb_time */
lb_key_reader lb_key_texts;          /* lb_strv, from one text or a list */
lb_key_reader lb_key_command;        /* lb_strv, from a line for the shell or a list of words */
