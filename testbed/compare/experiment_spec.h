/* An experiment as a comparison runs it: with the command line's options applied, and its topology
 * spelt out. It is decoded from the JSON of topologies/model/experiment_file.h. No I/O. */
#pragma once

#include "common/record.h"
#include "common/strv.h"
#include "common/text.h"

typedef struct {
    char *name;
    json_t *set; /* {KEY: value} */
    /* Each of these may be NULL. */
    char *against;   /* the name of its baseline, if that is not the first variant */
    char *published; /* a text to show beside its result */
    char *jobs;      /* how many MPI jobs it is meant to run */
} lb_variant;

/* Its `set` with each key that joins several, as "a+b" does, taken apart. Release it. */
json_t *lb_variant_settings(const lb_variant *variant);

typedef enum {
    LB_LOWER_IS_BETTER,
    LB_HIGHER_IS_BETTER,
} lb_better;

typedef struct {
    char *name;
    json_t *topology; /* as lb_topology_settings gives it */
    lb_strv run;      /* the command */
    lb_variant *variants;
    size_t variant_count;
    lb_better better;
    /* Each of these may be NULL. */
    json_t *topologies; /* the same as `topology`, for each name that a variant gives it */
    char *about, *measure, *pattern, *unit, *dilation, *timeout, *trace;
} lb_experiment_spec;

extern const lb_record_type lb_experiment_spec_type;

/* The path of the number that the command prints, in JSON, or NULL. */
const char *lb_experiment_measure(const lb_experiment_spec *experiment);

bool lb_experiment_is_traced(const lb_experiment_spec *experiment);

/* "s" for a `unit` of "s", and also for one of "solver time (s)". */
lb_text lb_unit_in(const char *label);

/* The measure's unit, or its name where it has none. */
lb_text lb_experiment_unit(const lb_experiment_spec *experiment);

/* The measure's name and unit, for an axis or the head of a table. */
lb_text lb_experiment_quantity(const lb_experiment_spec *experiment);

/* What a key of a variant's `set` changes. */
typedef enum {
    LB_VARIES_WHOLE_TOPOLOGY,
    LB_VARIES_TOPOLOGY,
    LB_VARIES_OPTION,   /* of `lambdabed run` */
    LB_VARIES_VARIABLE, /* The key is LB_VARIABLE_KEY_PREFIX and the variable's name. */
    LB_VARIES_PARAMETER,
} lb_variant_key_kind;

#define LB_VARIABLE_KEY_PREFIX "env."

lb_variant_key_kind lb_variant_key_classify(const char *key);

/* Without the prefix of a variable. */
const char *lb_variant_key_name(const char *key);

/* The MCA parameter that the key sets, also through its variable, or NULL. */
const char *lb_variant_key_parameter(const char *key);
