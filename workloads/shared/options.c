#include "workloads/shared/options.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

__attribute__((format(printf, 2, 3))) static bool complain(lb_option_error *error,
                                                           const char *format, ...)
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

static bool scan_number(const lb_option *option, const char **cursor, int64_t *number)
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
static int scan_list(const lb_option *option, const char *text, char separator, int64_t *numbers,
                     int room)
{
    for (int count = 0; count < room && scan_number(option, &text, &numbers[count]); count++) {
        if (*text == '\0')
            return count + 1;
        if (tolower((unsigned char)*text++) != separator)
            break;
    }
    return 0;
}

static bool store_ints(const lb_option *option, const char *text, char separator, int count)
{
    int64_t numbers[3];
    if (scan_list(option, text, separator, numbers, count) != count)
        return false;
    for (int i = 0; i < count; i++)
        ((int *)option->target)[i] = (int)numbers[i];
    return true;
}

static bool store_choice(const lb_option *option, const char *text)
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

static bool store(const lb_option *option, const char *text)
{
    switch (option->kind) {
    case LB_OPTION_FLAG:
        *(bool *)option->target = true;
        return text == NULL;
    case LB_OPTION_NUMBER:
        return scan_list(option, text, ',', option->target, 1) == 1;
    case LB_OPTION_CHOICE:
        return store_choice(option, text);
    case LB_OPTION_PATH:
        *(const char **)option->target = text;
        return *text != '\0';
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

static bool complain_of_value(const lb_option *option, const char *text, lb_option_error *error)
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
    return complain(error, "%s takes %s%s, not \"%.80s\"", option->name, wanted[option->kind],
                    option->kind == LB_OPTION_CHOICE ? option->value : range, text);
}

static const lb_option *find(const lb_option *table, const char *argument)
{
    size_t length = strcspn(argument, "=");
    for (const lb_option *option = table; option->name; option++)
        if (strlen(option->name) == length && strncmp(option->name, argument, length) == 0)
            return option;
    return NULL;
}

bool lb_options_parse(const lb_option *table, int argc, char **argv, lb_option_error *error)
{
    for (const lb_option *option = table; option->name; option++)
        if (option->default_value && !store(option, option->default_value))
            return complain_of_value(option, option->default_value, error);

    for (int i = 1; i < argc; i++) {
        const lb_option *option = find(table, argv[i]);
        if (!option)
            return complain(error, "unknown option \"%.80s\"; --help lists them", argv[i]);
        const char *equals = strchr(argv[i], '=');
        const char *text = equals ? equals + 1 : NULL;
        if (!text && option->kind != LB_OPTION_FLAG) {
            if (++i == argc || strncmp(argv[i], "--", 2) == 0)
                return complain(error, "%s needs a value: %s", option->name, option->value);
            text = argv[i];
        }
        if (!store(option, text))
            return complain_of_value(option, text, error);
    }
    return true;
}

void lb_options_print(const lb_option *table, FILE *out)
{
    for (const lb_option *option = table; option->name; option++) {
        fprintf(out, "  %s%s%s\n      %s", option->name, option->value ? " " : "",
                option->value ? option->value : "", option->help);
        if (option->default_value)
            fprintf(out, " (default: %s)", option->default_value);
        fputc('\n', out);
    }
}
