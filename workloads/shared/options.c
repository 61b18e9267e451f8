#include "workloads/shared/options.h"

#include <argp.h>
#include <assert.h>
#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* An option's key for argp is this plus its row. Such a key gives it no short form. */
#define FIRST_KEY 256

typedef struct {
    struct argp_option rows[LB_MAX_OPTIONS + 1];
    char help[LB_MAX_OPTIONS][200];
} argp_table;

typedef struct {
    const lb_workload_option *table;
    int next; /* the first word of argv that no option has taken */
    lb_option_error *error;
} parser;

__attribute__((format(printf, 2, 3))) static bool refuse(lb_option_error *error, const char *format,
                                                         ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->text, sizeof error->text, format, arguments);
    va_end(arguments);
    return false;
}

/* Consumes a unit, which may be empty. Gives its bytes, or 0 for an unknown one. */
static int64_t scan_unit(const char **cursor)
{
    static const struct {
        const char *name;
        int64_t bytes;
    } units[] = {
        {"", 1},        {"B", 1},         {"K", 1 << 10},     {"KiB", 1 << 10},
        {"kB", 1000},   {"M", 1 << 20},   {"MiB", 1 << 20},   {"MB", 1000000},
        {"G", 1 << 30}, {"GiB", 1 << 30}, {"GB", 1000000000},
    };
    const char *name = *cursor + strspn(*cursor, " ");
    size_t length = strcspn(name, ",");
    *cursor = name + length;
    for (size_t i = 0; i < sizeof units / sizeof *units; i++)
        if (strlen(units[i].name) == length && strncasecmp(units[i].name, name, length) == 0)
            return units[i].bytes;
    return 0;
}

static bool scan_number(const lb_workload_option *option, const char **cursor, int64_t *number)
{
    if (!isdigit((unsigned char)**cursor))
        return false;
    char *end;
    errno = 0;
    int64_t digits = strtoll(*cursor, &end, 10);
    *cursor = end;
    int64_t unit = option->kind == LB_OPTION_SIZES ? scan_unit(cursor) : 1;
    if (errno || unit == 0 || digits > option->max / unit)
        return false;
    *number = digits * unit;
    return *number >= option->min;
}

/* Gives how many numbers the text holds, or 0 if it is anything but a list of at most `room`. */
static int scan_list(const lb_workload_option *option, const char *text, char separator,
                     int64_t *numbers, int room)
{
    for (int count = 0; count < room && scan_number(option, &text, &numbers[count]); count++) {
        if (*text == '\0')
            return count + 1;
        if (tolower((unsigned char)*text++) != separator)
            break;
    }
    return 0;
}

static bool store_ints(const lb_workload_option *option, const char *text, char separator,
                       int count)
{
    int64_t numbers[3];
    if (scan_list(option, text, separator, numbers, count) != count)
        return false;
    for (int i = 0; i < count; i++)
        ((int *)option->target)[i] = (int)numbers[i];
    return true;
}

static bool store_choice(const lb_workload_option *option, const char *text)
{
    const char *word = option->value;
    for (int position = 0; *word; position++) {
        size_t length = strcspn(word, "|");
        if (strlen(text) == length && strncasecmp(word, text, length) == 0) {
            *(int *)option->target = position;
            return true;
        }
        word += length + (word[length] == '|');
    }
    return false;
}

static bool store(const lb_workload_option *option, const char *text)
{
    switch (option->kind) {
    case LB_OPTION_FLAG:
        *(bool *)option->target = true;
        return true;
    case LB_OPTION_NUMBER:
        return scan_list(option, text, ',', option->target, 1) == 1;
    case LB_OPTION_CHOICE:
        return store_choice(option, text);
    case LB_OPTION_PATH:
        *(const char **)option->target = text;
        return text && *text;
    case LB_OPTION_TRIPLE:
        return store_ints(option, text, 'x', 3);
    case LB_OPTION_PAIR:
        return store_ints(option, text, ',', 2);
    case LB_OPTION_SIZES: {
        lb_sizes *sizes = option->target;
        sizes->count = scan_list(option, text, ',', sizes->bytes, LB_MAX_SIZES);
        return sizes->count > 0;
    }
    }
    return false;
}

static bool refuse_value(const lb_workload_option *option, const char *text, lb_option_error *error)
{
    static const char *const wanted[] = {
        [LB_OPTION_FLAG] = "no value",
        [LB_OPTION_NUMBER] = "a whole number",
        [LB_OPTION_CHOICE] = "one of ",
        [LB_OPTION_PATH] = "a file name",
        [LB_OPTION_TRIPLE] = "three whole numbers written AxBxC, each",
        [LB_OPTION_PAIR] = "two whole numbers written A,B, each",
        [LB_OPTION_SIZES] = "up to 64 whole sizes such as 8,4KiB,1MB, each, in bytes,",
    };
    char range[64] = "";
    if (option->max > 0)
        snprintf(range, sizeof range, " from %" PRId64 " to %" PRId64, option->min, option->max);
    return refuse(error, "%s takes %s%s, not \"%.80s\"", option->name, wanted[option->kind],
                  option->kind == LB_OPTION_CHOICE ? option->value : range, text);
}

static const lb_workload_option *find(const lb_workload_option *table, const char *argument)
{
    size_t length = strcspn(argument, "=");
    for (const lb_workload_option *option = table; option->name; option++)
        if (strlen(option->name) == length && strncmp(option->name, argument, length) == 0)
            return option;
    return NULL;
}

/* argp can say why it rejects a word only by printing, so the reason is worked out here. */
static bool refuse_word(const lb_workload_option *table, const char *word, lb_option_error *error)
{
    const lb_workload_option *option = find(table, word);
    if (!option)
        return refuse(error, "unknown option \"%.80s\"; --help lists them", word);
    if (option->kind == LB_OPTION_FLAG && strchr(word, '='))
        return refuse_value(option, strchr(word, '=') + 1, error);
    return refuse(error, "%s needs a value: %s", option->name, option->value);
}

/* Unlike argp, it rejects an abbreviated name, and a value that is the next option. */
static error_t parse_option(int key, char *value, struct argp_state *state)
{
    parser *self = state->input;
    if (key < FIRST_KEY || key >= FIRST_KEY + LB_MAX_OPTIONS)
        return ARGP_ERR_UNKNOWN;
    const lb_workload_option *option = &self->table[key - FIRST_KEY];
    if (find(self->table, state->argv[self->next]) != option ||
        (value && value == state->argv[state->next - 1] && strncmp(value, "--", 2) == 0))
        return EINVAL;
    self->next = state->next;
    return store(option, value) || refuse_value(option, value, self->error) ? 0 : EINVAL;
}

/* Each option is a group of its own, so that the help keeps the table's order. */
static struct argp argp_of(const lb_workload_option *table, argp_table *made)
{
    memset(made, 0, sizeof *made);
    for (int i = 0; table[i].name; i++) {
        assert(i < LB_MAX_OPTIONS);
        const lb_workload_option *option = &table[i];
        if (option->default_value)
            snprintf(made->help[i], sizeof made->help[i], "%s (default: %s)", option->help,
                     option->default_value);
        made->rows[i] = (struct argp_option){
            .name = option->name + strlen("--"),
            .key = FIRST_KEY + i,
            .arg = option->value,
            .doc = option->default_value ? made->help[i] : option->help,
            .group = i + 1,
        };
    }
    return (struct argp){.options = made->rows, .parser = parse_option};
}

bool lb_options_parse(const lb_workload_option *table, int argc, char **argv,
                      lb_option_error *error)
{
    for (const lb_workload_option *option = table; option->name; option++)
        if (option->default_value && !store(option, option->default_value))
            return refuse_value(option, option->default_value, error);

    argp_table rows;
    struct argp argp = argp_of(table, &rows);
    parser self = {table, 1, error};
    error->text[0] = '\0';
    argp_parse(&argp, argc, argv, ARGP_SILENT | ARGP_IN_ORDER, NULL, &self);
    return !error->text[0] && (self.next >= argc || refuse_word(table, argv[self.next], error));
}

void lb_options_print(const lb_workload_option *table, FILE *out)
{
    argp_table rows;
    struct argp argp = argp_of(table, &rows);
    argp_help(&argp, out, ARGP_HELP_LONG, "");
}
