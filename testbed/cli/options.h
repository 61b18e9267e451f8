/* Parses the command line. Verbs and options are rows of tables, from which the help, the manual
 * page and the shell's completion are all made. getopt_long cannot do this job, since our options
 * may stand among those of mpirun. */
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "common/clock.h"
#include "common/error.h"
#include "common/strv.h"
#include "topologies/model/topology.h"

typedef enum {
    LB_OPTION_NAME,
    LB_OPTION_REPORT,
    LB_OPTION_TRACE,
    LB_OPTION_TIMEOUT,
    LB_OPTION_CIRCUITS,
    LB_OPTION_PLAN,
    LB_OPTION_PLAN_TIMEOUT,
    LB_OPTION_DILATION,
    LB_OPTION_DATAPATH,
    LB_OPTION_NO_FLOW_CACHE,
    LB_OPTION_FOREGROUND,
    LB_OPTION_GROUP,
    LB_OPTION_RATE,
    LB_OPTION_DELAY,
    LB_OPTION_JITTER,
    LB_OPTION_LOSS,
    LB_OPTION_QUEUE,
    LB_OPTION_FROM,
    LB_OPTION_JSON,
    LB_OPTION_HELP,
    LB_OPTION_TRAFFIC,
    LB_OPTION_PROFILE,
    LB_OPTION_PLAN_FILE,
    LB_OPTION_METHOD,
    LB_OPTION_PLACE,
    LB_OPTION_SIZE,
    LB_OPTION_JUNIT,
    LB_OPTION_FORMAT,
    LB_OPTION_OUTPUT,
    LB_OPTION_REPEATS,
    LB_OPTION_MEASURE,
    LB_OPTION_PATTERN,
    LB_OPTION_UNIT,
    LB_OPTION_BETTER,
    LB_OPTION_JOBS,
    LB_OPTION_TRACE_RUNS,
    LB_OPTION_ON,
    LB_OPTION_SBATCH,
    LB_OPTION_PORT,
    LB_OPTION_PACKETS,
    LB_OPTION_TOPO,
    LB_OPTION_STRICT,
    LB_OPTION_POLICY,
    LB_OPTION_QUANTUM,
    LB_OPTION_RANKS,
    LB_OPTION_DEBUG,
    LB_OPTION_BATCH,
    LB_OPTION_EX,
    LB_OPTION_COUNT
} lb_option;

_Static_assert(LB_OPTION_COUNT <= 64, "a verb's options are bits");
#define LB_TAKES(option) (UINT64_C(1) << LB_OPTION_##option)
#define LB_MAX_OPERANDS 512                               /* of most verbs */
#define LB_MAX_CIRCUIT_OPERANDS (1 + 2 * LB_MAX_CIRCUITS) /* `set`, and both ends of each */
#define LB_MAX_REPEATED 256

typedef struct {
    const char *options[LB_OPTION_COUNT]; /* NULL if not given, and "" for one without a value */
    const char *operands[LB_MAX_CIRCUIT_OPERANDS];
    size_t operand_count;
    const char *repeated[LB_MAX_REPEATED]; /* all values of -ex, or of --sbatch */
    size_t repeated_count;
    char **command; /* the arguments after ours, or NULL */
} lb_arguments;

typedef enum {
    LB_NO_COMMAND,
    LB_COMMAND_MAY_FOLLOW, /* after "--"; the verb's exit statuses stay the usual ones */
    LB_COMMAND_FOLLOWS,    /* after "--", or from the first argument that is no option or operand */
    LB_MPIRUN_ARGUMENTS_FOLLOW, /* mpirun's; our options may stand among its own. An operand is a
                                   number. */
} lb_tail;

typedef struct {
    const char *name;
    const char *usage;
    const char *summary;
    const char *example;
    uint64_t options;
    size_t min_operands, max_operands;
    lb_tail tail;
    /* *status starts as 0, and is the exit status unless the verb fails. */
    bool (*act)(const lb_arguments *arguments, int *status, lb_error *error);
} lb_verb;

/* `argv` has the arguments after the verb. Once it meets --help, it checks no more. */
bool lb_arguments_parse(const lb_verb *verb, char **argv, lb_arguments *arguments, lb_error *error);

/* --timeout, or 0 without it. */
bool lb_arguments_timeout(const lb_arguments *arguments, lb_time *timeout, lb_error *error);

/* The same for any option that limits real time. */
bool lb_arguments_duration(const lb_arguments *arguments, lb_option option, lb_time *timeout,
                           lb_error *error);

/* Adds to `argv` each of these options that was given, with its value. */
void lb_arguments_pass_on(const lb_arguments *arguments, uint64_t which, lb_strv *argv);

void lb_verb_help(const lb_verb *verb, FILE *out);
void lb_verb_manual(const lb_verb *verb, FILE *out); /* the same in roff */

/* Prints what --json asks for. */
void lb_print_json(const json_t *data);
