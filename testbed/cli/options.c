#include "testbed/cli/options.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "common/memory.h"
#include "common/printable.h"
#include "common/suggest.h"
#include "common/text.h"
#include "common/units.h"
#include "controller/planner/planners.h"
#include "mpi-plugin/launch/launcher.h"

#define MAX_TIMEOUT (LB_SECOND * 3600 * 24 * 365)

static const struct {
    const char *name;
    const char *value; /* NULL if it takes none */
    const char *help;  /* NULL if help_of makes it from the table of planners */
} options[LB_OPTION_COUNT] = {
    [LB_OPTION_NAME] = {"--name", "NAME", "the cluster's name"},
    [LB_OPTION_REPORT] = {"--report", "OUT.json", "write times and bytes per link to this file"},
    [LB_OPTION_TRACE] = {"--trace", "OUT.json|OUT.otf2",
                         "write a timeline, and say what the time was spent on"},
    [LB_OPTION_TIMEOUT] = {"--timeout", "TIME", "end the command after 30, 500ms, 2min, ..."},
    [LB_OPTION_CIRCUITS] = {"--circuits", "N", "allow N circuits at one time"},
    [LB_OPTION_PLAN] = {"--plan", "METHOD", NULL},
    [LB_OPTION_PLAN_TIMEOUT] = {"--plan-timeout", "TIME",
                                "for each call of a planner in Python; 60s by default"},
    [LB_OPTION_DILATION] = {"--dilation", "N|auto",
                            "never let the clock run faster than 1/N of real time"},
    [LB_OPTION_DATAPATH] = {"--datapath", "WHICH",
                            "kernel, userspace, or auto: the kernel's if it has one"},
    [LB_OPTION_NO_FLOW_CACHE] = {"--no-flow-cache", NULL, "ask Open vSwitch about every packet"},
    [LB_OPTION_FOREGROUND] = {"--foreground", NULL, "stay, and take the cluster down on a signal"},
    [LB_OPTION_GROUP] = {"--group", "GROUP", "let its members submit jobs, each as themselves"},
    [LB_OPTION_RATE] = {"--rate", "RATE", "100Mbit, 1Gbit, unlimited, ..."},
    [LB_OPTION_DELAY] = {"--delay", "TIME", "hold each packet this long"},
    [LB_OPTION_JITTER] = {"--jitter", "TIME", "vary the delay by up to this much either way"},
    [LB_OPTION_LOSS] = {"--loss", "PERCENT", "lose packets at random: 0.1%, or 0"},
    [LB_OPTION_QUEUE] = {"--queue", "SIZE", "let this many bytes wait for the rate"},
    [LB_OPTION_FROM] = {"--from", "NODE", "change only the direction in which this end sends"},
    [LB_OPTION_JSON] = {"--json", NULL, "print JSON"},
    [LB_OPTION_HELP] = {"--help", NULL, "print this text"},
    [LB_OPTION_TRAFFIC] = {"--traffic", "CSV",
                           "the messages to plan for, as --profile writes them"},
    [LB_OPTION_PROFILE] = {"--profile", "OUT.csv", "write who sent what to whom to this file"},
    [LB_OPTION_PLAN_FILE] = {"--plan-file", "PLAN.json",
                             "follow a plan that `lambdabed plan --json` printed"},
    [LB_OPTION_METHOD] = {"--method", "METHOD", NULL},
    [LB_OPTION_PLACE] = {"--place", NULL, "let `balanced` move ranks to other hosts"},
    [LB_OPTION_SIZE] = {"--size", "SIZE", "of the message; 1MiB by default"},
    [LB_OPTION_JUNIT] = {"--junit", "OUT.xml", "write the results for CI to this file"},
    [LB_OPTION_FORMAT] = {"--format", "FORMAT", "svg or dot; by default that of --output, or svg"},
    [LB_OPTION_OUTPUT] = {"--output", "OUT", "the file to write"},
    [LB_OPTION_REPEATS] = {"--repeats", "N", "runs of each variant; 3 by default"},
    [LB_OPTION_MEASURE] = {"--measure", "KEY",
                           "compare this number of the command's JSON, not the job's time"},
    [LB_OPTION_PATTERN] = {"--pattern", "REGEX",
                           "compare the number that its group finds in the output"},
    [LB_OPTION_UNIT] = {"--unit", "UNIT", "of that number, for the table and the figure"},
    [LB_OPTION_BETTER] = {"--better", "WHICH", "whether a higher or a lower measure is better"},
    [LB_OPTION_JOBS] = {"--jobs", "N", "make N runs side by side; 1 by default, and 1024 on Slurm"},
    [LB_OPTION_TRACE_RUNS] = {"--trace-runs", NULL,
                              "keep a trace of each run, and say what its time was spent on"},
    [LB_OPTION_ON] = {"--on", "slurm", "use the machines of a Slurm cluster"},
    [LB_OPTION_SBATCH] = {"--sbatch", "OPTION",
                          "for sbatch, such as --time=30; give it as often as needed"},
    [LB_OPTION_PORT] = {"--port", "N", "on 127.0.0.1; 8080 by default, and 0 for any that is free"},
    [LB_OPTION_PACKETS] = {"--packets", "N", "end after so many"},
    [LB_OPTION_TOPO] = {"--topo", "NAME[,ARGS]", "a class, or an entry of `topos`, as for mn"},
    [LB_OPTION_STRICT] = {"--strict", NULL, "exit with 123 if the verdict is not ok"},
    [LB_OPTION_POLICY] = {"--policy", "POLICY", "of submitted jobs: gang (the default), or fcfs"},
    [LB_OPTION_QUANTUM] = {"--quantum", "TIME",
                           "the length of a job's time slice; 100ms by default"},
    [LB_OPTION_RANKS] = {"-n", "N", "the number of ranks"},
    [LB_OPTION_DEBUG] = {"--debug", NULL, "debug the job at a crash, an MPI error or a deadlock"},
    [LB_OPTION_BATCH] = {"--batch", NULL, "quit after the commands of -ex"},
    [LB_OPTION_EX] = {"-ex", "COMMAND", "for the debugger; give it as often as needed"},
};

static bool takes(const lb_verb *verb, size_t option)
{
    return (verb->options | LB_TAKES(HELP)) & UINT64_C(1) << option;
}

/* LB_OPTION_COUNT if the argument is not an option of this verb. */
static size_t find_option(const lb_verb *verb, const char *argument)
{
    if (strcmp(argument, "-h") == 0)
        return LB_OPTION_HELP;
    if (takes(verb, LB_OPTION_RANKS) && fnmatch("-?(-)n?(p)", argument, FNM_EXTMATCH) == 0)
        return LB_OPTION_RANKS;
    size_t length = strcspn(argument, "=");
    size_t option = 0;
    while (option < LB_OPTION_COUNT &&
           !(takes(verb, option) && strlen(options[option].name) == length &&
             strncmp(options[option].name, argument, length) == 0))
        option++;
    return option;
}

static bool refuse_unknown(const lb_verb *verb, const char *argument, lb_error *error)
{
    char *typed = lb_format("%.*s", (int)strcspn(argument, "="), argument);
    lb_suggestion suggestion = {.typed = typed};
    for (size_t option = 0; option < LB_OPTION_COUNT; option++)
        if (takes(verb, option))
            lb_suggestion_offer(&suggestion, options[option].name);
    free(typed);
    if (suggestion.best)
        return lb_bad_input(error, "%s has no option '%s'; did you mean '%s'?", verb->name,
                            LB_SHOWN(argument), suggestion.best);
    return lb_bad_input(error, "%s has no option '%s'; see `lambdabed %s --help`", verb->name,
                        LB_SHOWN(argument), verb->name);
}

/* "-" and "-1" are values, but "-np" is the next option. */
static bool is_value(const char *argument)
{
    return argument && (argument[0] != '-' || !argument[1] || isdigit((unsigned char)argument[1]));
}

/* Moves *argv past the option and its value. */
static bool take_option(size_t option, char ***argv, lb_arguments *arguments, lb_error *error)
{
    const char *name = options[option].name;
    const char *value = strchr(*(*argv)++, '=');
    bool may_repeat = option == LB_OPTION_EX || option == LB_OPTION_SBATCH;
    if (arguments->options[option] && !may_repeat)
        return lb_bad_input(error, "%s is given twice; keep one", name);
    if (value && !options[option].value)
        return lb_bad_input(error, "%s takes no value", name);
    if (value)
        value++;
    else if (options[option].value && (is_value(**argv) || (**argv && option == LB_OPTION_SBATCH)))
        value = *(*argv)++;
    if (options[option].value && (!value || !*value))
        return lb_bad_input(error, "%s needs a value: %s %s", name, name, options[option].value);
    if (may_repeat && arguments->repeated_count == LB_MAX_REPEATED)
        return lb_bad_input(error, "%s is given more than %d times%s", name, LB_MAX_REPEATED,
                            option == LB_OPTION_EX ? "; pipe the commands in instead" : "");
    if (may_repeat)
        arguments->repeated[arguments->repeated_count++] = value;
    arguments->options[option] = value ? value : "";
    return true;
}

static bool check_counts(const lb_verb *verb, const lb_arguments *arguments, lb_error *error)
{
    if (verb->tail == LB_NO_COMMAND && arguments->command)
        return lb_bad_input(error, "'%s' is one argument too many; usage: lambdabed %s %s",
                            LB_SHOWN(arguments->command[0]), verb->name, verb->usage);
    bool has_number = verb->tail == LB_MPIRUN_ARGUMENTS_FOLLOW && arguments->operand_count > 0;
    if (arguments->operand_count < verb->min_operands ||
        (verb->tail >= LB_COMMAND_FOLLOWS && !arguments->command && !has_number))
        return lb_bad_input(error, "an argument is missing; usage: lambdabed %s %s", verb->name,
                            verb->usage);
    return true;
}

/* Takes our options out from among those of mpirun. A --help in that place is left to mpirun. */
static bool take_from_mpirun(const lb_verb *verb, lb_arguments *arguments, lb_error *error)
{
    char **kept = arguments->command;
    char **argv = kept;
    for (size_t size = 0; (size = lb_launcher_in_use()->option_size(argv)) > 0;) {
        size_t option = find_option(verb, *argv);
        if (option == LB_OPTION_COUNT || option == LB_OPTION_HELP)
            while (size-- > 0)
                *kept++ = *argv++;
        else if (!take_option(option, &argv, arguments, error))
            return false;
    }
    while ((*kept++ = *argv++))
        continue;
    return true;
}

bool lb_arguments_parse(const lb_verb *verb, char **argv, lb_arguments *arguments, lb_error *error)
{
    *arguments = (lb_arguments){0};
    bool options_ended = false;
    while (*argv && !arguments->command && !arguments->options[LB_OPTION_HELP]) {
        size_t option = options_ended ? LB_OPTION_COUNT : find_option(verb, *argv);
        bool is_operand = arguments->operand_count < verb->max_operands &&
                          !(options_ended && verb->tail != LB_NO_COMMAND) &&
                          (verb->tail != LB_MPIRUN_ARGUMENTS_FOLLOW ||
                           fnmatch("+([0-9])", *argv, FNM_EXTMATCH) == 0);
        if (option < LB_OPTION_COUNT) {
            if (!take_option(option, &argv, arguments, error))
                return false;
        } else if (!options_ended && strcmp(*argv, "--") == 0) {
            options_ended = true;
            argv++;
        } else if (!options_ended && **argv == '-' && verb->tail != LB_MPIRUN_ARGUMENTS_FOLLOW) {
            return refuse_unknown(verb, *argv, error);
        } else if (is_operand) {
            arguments->operands[arguments->operand_count++] = *argv++;
        } else {
            arguments->command = argv;
        }
    }
    if (verb->tail == LB_MPIRUN_ARGUMENTS_FOLLOW && arguments->command && !options_ended &&
        !take_from_mpirun(verb, arguments, error))
        return false;
    return arguments->options[LB_OPTION_HELP] || check_counts(verb, arguments, error);
}

bool lb_arguments_timeout(const lb_arguments *arguments, lb_time *timeout, lb_error *error)
{
    return lb_arguments_duration(arguments, LB_OPTION_TIMEOUT, timeout, error);
}

bool lb_arguments_duration(const lb_arguments *arguments, lb_option option, lb_time *timeout,
                           lb_error *error)
{
    const char *text = arguments->options[option];
    *timeout = 0;
    if (!text)
        return true;
    bool bare = text[strspn(text, "0123456789.")] == '\0';
    char *with_unit = lb_format("%s%s", text, bare ? "s" : "");
    bool parsed = lb_parse_duration(with_unit, timeout, error);
    free(with_unit);
    if (!parsed)
        return lb_bad_input(error, "%s: %s", options[option].name, error->text);
    return (*timeout > 0 && *timeout <= MAX_TIMEOUT) ||
           lb_bad_input(error, "%s must be above 0 and at most a year; leave it out for %s",
                        options[option].name, option == LB_OPTION_TIMEOUT ? "none" : "the default");
}

void lb_arguments_pass_on(const lb_arguments *arguments, uint64_t which, lb_strv *argv)
{
    for (size_t option = 0; option < LB_OPTION_COUNT; option++)
        if (which & UINT64_C(1) << option && arguments->options[option])
            lb_strv_add(argv, "%s%s%s", options[option].name, options[option].value ? "=" : "",
                        arguments->options[option]);
}

static bool is_static(lb_plan_method method)
{
    return !lb_method_is_live(method);
}

static lb_text help_of(size_t option)
{
    if (options[option].help)
        return lb_sprintf("%s", options[option].help);
    char *names = lb_method_names(option == LB_OPTION_METHOD ? is_static : NULL);
    lb_text help = lb_sprintf("%s", names);
    if (option == LB_OPTION_METHOD) {
        const char *chosen = lb_method_name(LB_DEFAULT_METHOD);
        const char *rest = strstr(names, chosen) + strlen(chosen);
        help = lb_sprintf("%.*s (the default)%s", (int)(rest - names), names, rest);
    }
    free(names);
    return lb_sprintf("%s (or your own FILE.py)", help.text);
}

void lb_verb_help(const lb_verb *verb, FILE *out)
{
    fprintf(out, "Usage: lambdabed %s %s\n\n%s.\n\nOptions:\n", verb->name, verb->usage,
            verb->summary);
    for (size_t option = 0; option < LB_OPTION_COUNT; option++) {
        const char *value = options[option].value;
        if (!takes(verb, option))
            continue;
        char *usage = lb_format("%s %s", options[option].name, value ? value : "");
        fprintf(out, "  %-21s %s\n", usage, help_of(option).text);
        free(usage);
    }
    fprintf(out, "\nExample:\n  %s\n", verb->example);
}

void lb_verb_manual(const lb_verb *verb, FILE *out)
{
    fprintf(out, ".SS %s\nlambdabed %s %s\n.PP\n%s.\n", verb->name, verb->name, verb->usage,
            verb->summary);
    for (size_t option = 0; option < LB_OPTION_COUNT; option++)
        if (verb->options & UINT64_C(1) << option)
            fprintf(out, ".TP\n.B %s %s\n%s\n", options[option].name,
                    options[option].value ? options[option].value : "", help_of(option).text);
    fprintf(out, ".PP\n.EX\n%s\n.EE\n", verb->example);
}

void lb_print_json(const json_t *data)
{
    json_dumpf(data, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(12));
    putchar('\n');
}
