#include "workloads/shared/result.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum {
    LABEL_WIDTH = 23,
    COLUMN_WIDTH = 10
};

json_t *lb_result_new(const char *workload, int ranks)
{
    return json_pack("{s:i, s:s, s:i}", "format", 1, "workload", workload, "ranks", ranks);
}

void lb_result_integer(json_t *result, const char *key, int64_t value)
{
    json_object_set_new(result, key, json_integer(value));
}

void lb_result_real(json_t *result, const char *key, double value)
{
    json_object_set_new(result, key, isfinite(value) ? json_real(value) : json_null());
}

void lb_result_triple(json_t *result, const char *key, const int value[3])
{
    json_object_set_new(result, key, json_sprintf("%dx%dx%d", value[0], value[1], value[2]));
}

void lb_result_checksum(json_t *result, uint64_t checksum)
{
    json_object_set_new(result, "checksum", json_sprintf("%016" PRIx64, checksum));
}

static void print_scalar(const json_t *value, int width, FILE *out)
{
    if (json_is_integer(value))
        fprintf(out, "%*lld", width, json_integer_value(value));
    else if (json_is_real(value))
        fprintf(out, "%*.6g", width, json_real_value(value));
    else if (json_is_string(value))
        fprintf(out, "%*s", width, json_string_value(value));
    else if (json_is_boolean(value))
        fprintf(out, "%*s", width, json_is_true(value) ? "yes" : "NO");
    else
        fprintf(out, "%*s", width, "-");
}

static void print_row(json_t *row, bool heading, FILE *out)
{
    const char *key;
    json_t *value;
    json_object_foreach (row, key, value) {
        int width = 2 + (strlen(key) > COLUMN_WIDTH ? (int)strlen(key) : COLUMN_WIDTH);
        if (heading)
            fprintf(out, "%*s", width, key);
        else
            print_scalar(value, width, out);
    }
    fputc('\n', out);
}

static void print_table(const char *title, json_t *rows, FILE *out)
{
    fprintf(out, "%s\n", title);
    print_row(json_array_get(rows, 0), true, out);
    for (size_t i = 0; i < json_array_size(rows); i++)
        print_row(json_array_get(rows, i), false, out);
}

static void print_members(json_t *object, FILE *out)
{
    const char *key, *separator = "";
    json_t *value;
    json_object_foreach (object, key, value) {
        fprintf(out, "%s%s: ", separator, key);
        print_scalar(value, 0, out);
        separator = ", ";
    }
}

static void print_line(const char *key, json_t *value, FILE *out)
{
    for (const char *letter = key; *letter; letter++)
        fputc(*letter == '_' ? ' ' : *letter, out);
    fprintf(out, "%*s", LABEL_WIDTH - (int)strlen(key), "");
    if (json_is_object(value))
        print_members(value, out);
    else
        print_scalar(value, 0, out);
    fputc('\n', out);
}

void lb_result_print(json_t *result, bool as_json, FILE *out)
{
    if (as_json) {
        json_dumpf(result, out, JSON_REAL_PRECISION(15));
        fputc('\n', out);
        return;
    }
    const char *key;
    json_t *value;
    json_object_foreach (result, key, value) {
        if (json_is_array(value))
            print_table(key, value, out);
        else if (strcmp(key, "format") != 0)
            print_line(key, value, out);
    }
}
