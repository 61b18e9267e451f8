/* A workload's options, as a table with a row for each. argp splits the command line and lays out
 * the help. This adds the types and ranges of the values. It knows no MPI.
 *
 * Parsing neither prints nor exits, since only one rank should report an error. It also keeps no
 * state in the C library, as getopt would: under SimGrid all ranks share that library. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

typedef enum {
    LB_OPTION_FLAG,   /* bool */
    LB_OPTION_NUMBER, /* int64_t */
    LB_OPTION_CHOICE, /* int: the position of the word in `value`, which reads "one|two" */
    LB_OPTION_PATH,   /* const char *, pointing into argv */
    LB_OPTION_TRIPLE, /* int[3], written 1x2x3 */
    LB_OPTION_PAIR,   /* int[2], written 1,2 */
    LB_OPTION_SIZES,  /* lb_sizes, written 8,4KiB,1MB */
} lb_option_kind;

enum {
    LB_MAX_OPTIONS = 16, /* in a table */
    LB_MAX_SIZES = 64
};

typedef struct {
    int64_t bytes[LB_MAX_SIZES];
    int count;
} lb_sizes;

typedef struct {
    const char *name; /* with its dashes; NULL ends the table */
    lb_option_kind kind;
    void *target;
    const char *value;         /* how the help shows the value; NULL for a flag */
    const char *default_value; /* as a user would type it; NULL leaves the target alone */
    const char *help;
    int64_t min, max; /* of each number in the value */
} lb_workload_option;

typedef struct {
    char text[512];
} lb_option_error;

/* Stores the defaults, then the arguments after argv[0], as `--name value` or `--name=value`. */
bool lb_options_parse(const lb_workload_option *table, int argc, char **argv,
                      lb_option_error *error);

void lb_options_print(const lb_workload_option *table, FILE *out);
