/* Reads mpirun's command line for an MPICH program. An option that Hydra cannot honour is refused.
 */
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "common/memory.h"
#include "common/printable.h"
#include "common/units.h"
#include "mpi-plugin/launch/mpich/mpich.h"

typedef struct {
    lb_mpich_line *line;
    lb_mpich_program *program;
    const char *preloads;
} parser;

/* `words` begins with the option, and has its values. */
typedef bool option_reader(const parser *self, char *const *words, lb_error *error);

static bool matches(const char *pattern, const char *text)
{
    return fnmatch(pattern, text, FNM_EXTMATCH) == 0;
}

static bool read_ranks(const parser *self, char *const *words, lb_error *error)
{
    return lb_parse_count(words[1], 0, LB_MPICH_MAX_RANKS, &self->program->ranks, error);
}

static bool read_per_host(const parser *self, char *const *words, lb_error *error)
{
    return lb_parse_count(
        matches("*pernode", words[0]) && !matches("*npernode", words[0]) ? "1" : words[1], 1,
        LB_MPICH_MAX_RANKS, &self->line->per_host, error);
}

static bool read_hosts(const parser *self, char *const *words, lb_error *error)
{
    (void)error;
    lb_strv_add(&self->program->hosts, "%s", words[1]);
    return true;
}

static bool read_host_file(const parser *self, char *const *words, lb_error *error)
{
    if (self->program->host_file)
        return lb_bad_input(error, "the program has a file of hosts already; name only one");
    self->program->host_file = lb_strdup(words[1]);
    return true;
}

static bool read_rank_file(const parser *self, char *const *words, lb_error *error)
{
    self->line->mapping = LB_MAP_IN_SEQUENCE;
    return read_host_file(self, words, error);
}

static bool read_oversubscribe(const parser *self, char *const *words, lb_error *error)
{
    (void)error;
    self->line->oversubscribes = !strstr(words[0], "no");
    return true;
}

static bool read_by(const parser *self, char *const *words, lb_error *error)
{
    (void)error;
    self->line->mapping = strstr(words[0], "node") ? LB_MAP_BY_NODE : LB_MAP_BY_SLOT;
    return true;
}

static bool read_mapping(const parser *self, char *const *words, lb_error *error)
{
    lb_mpich_line *line = self->line;
    const char *policy = words[1];
    const int flags = FNM_EXTMATCH | FNM_CASEFOLD;
    if (line->is_hydras)
        return lb_bad_input(error, "hosts have no cores of their own to map to; leave it out");
    if (fnmatch("?(slot|core|node|seq|ppr:+([0-9]):node)?(:?(no)oversubscribe)", policy, flags))
        return lb_bad_input(error, "under MPICH it takes slot, core, node, seq or ppr:N:node");
    if (strcasestr(policy, "oversubscribe"))
        line->oversubscribes = !strcasestr(policy, ":nooversubscribe");
    if (fnmatch("ppr:*", policy, flags) == 0) {
        char *count = lb_format("%.*s", (int)strcspn(policy + 4, ":"), policy + 4);
        bool parsed = lb_parse_count(count, 1, LB_MPICH_MAX_RANKS, &line->per_host, error);
        free(count);
        return parsed;
    }
    if (*policy != ':')
        line->mapping = fnmatch("node*", policy, flags) == 0  ? LB_MAP_BY_NODE
                        : fnmatch("seq*", policy, flags) == 0 ? LB_MAP_IN_SEQUENCE
                                                              : LB_MAP_BY_SLOT;
    return true;
}

static bool read_binding(const parser *self, char *const *words, lb_error *error)
{
    (void)self;
    return strcmp(words[1], "none") == 0 ||
           lb_bad_input(error, "hosts have no cores of their own to bind to; leave it out");
}

/* Hydra cuts a value at its second "=", unless it is a word of its own. */
static void set_variable(const parser *self, bool for_all, const char *setting, const char *value)
{
    lb_strv *words = for_all ? &self->line->options : &self->program->words;
    lb_strv_add(words, for_all ? "-genv" : "-env");
    lb_strv_add(words, "%.*s", (int)strcspn(setting, "="), setting);
    if (strcmp(words->items[words->count - 1], "LD_PRELOAD") == 0)
        lb_strv_add(words, "%s:%s", value, self->preloads);
    else
        lb_strv_add(words, "%s", value);
}

/* Ranks inherit the whole environment, so a name without a value needs nothing. */
static bool read_export(const parser *self, char *const *words, lb_error *error)
{
    if (*words[1] == '=')
        return lb_bad_input(error, "write NAME or NAME=VALUE");
    if (strchr(words[1], '='))
        set_variable(self, false, words[1], strchr(words[1], '=') + 1);
    return true;
}

static bool read_variable(const parser *self, char *const *words, lb_error *error)
{
    const char *value = strchr(words[1], '=');
    if (*words[1] == '=')
        return lb_bad_input(error, "write NAME VALUE or NAME=VALUE");
    set_variable(self, strchr(words[0], 'g'), words[1], value ? value + 1 : words[2]);
    return true;
}

static bool read_folder(const parser *self, char *const *words, lb_error *error)
{
    (void)error;
    lb_strv_extend(&self->program->words, (char *[]){"-wdir", words[1], NULL});
    return true;
}

static bool read_timeout(const parser *self, char *const *words, lb_error *error)
{
    lb_strv_add(&self->line->variables, "MPIEXEC_TIMEOUT=%s", words[1]);
    return lb_parse_count(words[1], 1, INT32_MAX, &(uint32_t){0}, error);
}

static bool read_tagging(const parser *self, char *const *words, lb_error *error)
{
    (void)words, (void)error;
    lb_strv_add(&self->line->options, "-prepend-rank");
    return true;
}

static bool pass_flag(const parser *self, char *const *words, lb_error *error)
{
    (void)error;
    lb_strv_add(&self->line->options, "%s", words[0]);
    return true;
}

static bool pass_option(const parser *self, char *const *words, lb_error *error)
{
    (void)error;
    lb_strv_extend(&self->line->options, (char *[]){words[0], words[1], NULL});
    return true;
}

static bool ignore(const parser *self, char *const *words, lb_error *error)
{
    (void)self, (void)words, (void)error;
    return true;
}

static bool refuse_parameter(const parser *self, char *const *words, lb_error *error)
{
    (void)self;
    return lb_bad_input(error,
                        "%s is a parameter of Open MPI, but the program is MPICH's, which always "
                        "uses TCP on the packet network; leave it out, or build the program with "
                        "Open MPI's mpicc",
                        LB_SHOWN(words[1]));
}

static const struct {
    const char *names;
    size_t values;
    option_reader *read;
} options[] = {
    {"@(c|n|np)", 1, read_ranks},
    {"@(N|npernode|ppn)", 1, read_per_host},
    {"pernode", 0, read_per_host},
    {"@(H|host|hosts|hostlist)", 1, read_hosts},
    {"@(f|?(default-)hostfile|machinefile)", 1, read_host_file},
    {"@(rf|rankfile)", 1, read_rank_file},
    {"?(no)oversubscribe", 0, read_oversubscribe},
    {"by@(node|slot|core)", 0, read_by},
    {"map-by", 1, read_mapping},
    {"bind-to", 1, read_binding},
    {"x", 1, read_export},
    {"?(g)env", 2, read_variable},
    {"@(wd|wdir)", 1, read_folder},
    {"timeout", 1, read_timeout},
    {"@(tag-output|prepend-rank|l)", 0, read_tagging},
    {"@(print-all-exitcodes|v|verbose|?(dis|en)able-auto-cleanup)", 0, pass_flag},
    {"@(@(prepend|outfile|errfile)-pattern|outfile|errfile|usize)", 1, pass_option},
    {"@(allow-run-as-root|q|quiet|?(g)envall)", 0, ignore},
    {"?(g|omp|prte|pmix)mca", 2, refuse_parameter},
};

/* Returns the number of words that it has taken, or 0. */
static size_t read_option(const parser *self, char *const *words, lb_error *error)
{
    const char *name = words[0] + (words[0][1] == '-' ? 2 : 1);
    size_t row = 0;
    while (row < LB_COUNT(options) && !matches(options[row].names, name))
        row++;
    if (row == LB_COUNT(options))
        return lb_bad_input(error,
                            "%s cannot be used with an MPICH program in a cluster; leave it out. "
                            "The manual's mpich.md lists the options that can",
                            LB_SHOWN(words[0]));
    size_t values = options[row].values;
    if (options[row].read == read_variable && words[1] && strchr(words[1], '='))
        values = 1;
    for (size_t i = 1; i <= values; i++)
        if (!words[i])
            return lb_bad_input(error, "%s lacks a value", words[0]);
    if (!options[row].read(self, words, error))
        return lb_bad_input(error, "%s: %s", words[0], error->text);
    return 1 + values;
}

/* Moves *rest to the colon after the program, or to the end. */
static bool read_program(const parser *self, char *const **rest, lb_error *error)
{
    char *const *words = *rest;
    for (size_t taken = 0; *words && **words == '-' && strcmp(*words, "--") != 0; words += taken)
        if (!(taken = read_option(self, words, error)))
            return false;
    words += *words && strcmp(*words, "--") == 0;
    if (!*words || strcmp(*words, ":") == 0)
        return lb_bad_input(error, "name the program to run, after the options");
    for (; *words && strcmp(*words, ":") != 0; words++)
        lb_strv_add(&self->program->words, "%s", *words);
    *rest = words;
    return true;
}

bool lb_mpich_line_parse(char *const *arguments, bool is_hydras, const char *preloads,
                         lb_mpich_line *line, lb_error *error)
{
    *line = (lb_mpich_line){.is_hydras = is_hydras};
    do {
        line->programs = lb_grown(line->programs, line->program_count, sizeof *line->programs);
        lb_mpich_program *program = &line->programs[line->program_count++];
        *program = (lb_mpich_program){0};
        if (!read_program(&(parser){line, program, preloads}, &arguments, error))
            return false;
    } while (*arguments++);
    return true;
}

void lb_mpich_line_clear(lb_mpich_line *line)
{
    for (size_t i = 0; i < line->program_count; i++) {
        lb_strv_clear(&line->programs[i].hosts);
        lb_strv_clear(&line->programs[i].words);
        free(line->programs[i].host_file);
    }
    free(line->programs);
    lb_strv_clear(&line->options);
    lb_strv_clear(&line->variables);
    *line = (lb_mpich_line){0};
}
