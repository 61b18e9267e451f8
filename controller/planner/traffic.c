#include "controller/planner/traffic.h"

#include <ctype.h>
#include <inttypes.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/param.h>
#include <unicase.h>
#include <unistr.h>

#include "common/memory.h"
#include "common/printable.h"
#include "controller/planner/csv_reader.h"
#include "controller/planner/sorting.h"

#define MAX_HEADER_ROW 100 /* rows */
#define ABSENT SIZE_MAX
#define MAX_NUMBER UINT64_C(1000000000000000)

enum {
    SRC,
    DST,
    SIZE,
    COUNT,
    PHASE,
    COLUMNS
};

static const char *const titles[COLUMNS] = {"src", "dst", "size", "count", "phase"};

typedef struct {
    lb_csv csv;
    size_t columns[COLUMNS];
    size_t width;
    json_t *phases; /* their numbers, by folded label */
    json_t *labels; /* the same, by label as written */
} parser;

/* Returns how many of the needed columns the row names. */
static size_t match_header(parser *file)
{
    size_t found = 0;
    for (size_t which = 0; which < COLUMNS; which++) {
        size_t *column = &file->columns[which];
        *column = ABSENT;
        for (size_t i = file->csv.count; i-- > 0;)
            *column = strcasecmp(file->csv.cells[i], titles[which]) == 0 ? i : *column;
        found += which != PHASE && *column != ABSENT;
    }
    file->width = file->csv.count;
    return found;
}

static bool names_each_once(const parser *file, lb_error *error)
{
    for (size_t i = 0; i < file->width; i++)
        for (size_t which = 0; which < COLUMNS; which++)
            if (i != file->columns[which] && strcasecmp(file->csv.cells[i], titles[which]) == 0)
                return lb_bad_input(error, "two columns are called '%s'; keep one", titles[which]);
    return true;
}

static bool is_numbers(const lb_csv *csv)
{
    size_t numbers = 0;
    for (size_t i = 0; i < csv->count; i++)
        numbers += *csv->cells[i] && !csv->cells[i][strspn(csv->cells[i], "0123456789")];
    return numbers >= PHASE;
}

static bool refuse_early_data(parser *file, size_t line, lb_error *error)
{
    file->csv.line = line;
    return lb_bad_input(error,
                        "this row of numbers is above the header; move the header to the top");
}

/* The header also tells the delimiter. */
static bool find_header(parser *file, const char *text, size_t size, lb_error *error)
{
    size_t max = 0;
    size_t line = 1;
    lb_bad_input(error, "there is no header row; begin the file with src,dst,size,count");
    for (const char *delimiter = ",;\t|"; *delimiter; delimiter++) {
        lb_csv_begin(&file->csv, text, size, *delimiter);
        size_t data = 0; /* its first line */
        for (size_t row = 0; row < MAX_HEADER_ROW && lb_csv_next(&file->csv); row++) {
            size_t found = match_header(file);
            if (found == PHASE)
                return data ? refuse_early_data(file, data, error) : names_each_once(file, error);
            data = !data && is_numbers(&file->csv) ? file->csv.line : data;
            for (size_t which = 0; which < PHASE && found > max; which++)
                if (file->columns[which] == ABSENT)
                    lb_bad_input(error,
                                 "the header has no column '%s'; it needs src, dst, size and count",
                                 titles[which]);
            line = found > max ? file->csv.line : line;
            max = MAX(max, found);
        }
    }
    file->csv.line = line;
    return false;
}

static bool is_group(const char *text, char delimiter)
{
    /* Where cells are not divided by commas, a comma may be a decimal one. */
    return (*text == ' ' || *text == '\'' || (*text == ',' && delimiter == ',')) &&
           strspn(text + 1, "0123456789") == 3;
}

/* 8192, 8 192, "8,192" and 8192.0, but not 8.192 or 8.000, which may mean thousands. */
static bool parse_whole(const char *text, char delimiter, uint64_t *value)
{
    *value = 0;
    if (!isdigit((unsigned char)*text))
        return false;
    for (; isdigit((unsigned char)*text) || is_group(text, delimiter); text++)
        if (isdigit((unsigned char)*text))
            *value = MIN(10 * *value + (uint64_t)(*text - '0'), MAX_NUMBER + 1);
    size_t zeros = *text == '.' || *text == ',' ? strspn(text + 1, "0") : 0;
    return !*text || (zeros > 0 && zeros != 3 && !text[1 + zeros]);
}

static const char *cell_of(const parser *file, size_t which)
{
    return file->columns[which] < file->csv.count ? file->csv.cells[file->columns[which]] : "";
}

static bool read_number(const parser *file, size_t which, uint64_t *value, lb_error *error)
{
    const char *text = cell_of(file, which);
    uint64_t max = which == SRC || which == DST ? LB_MAX_TRAFFIC_RANKS - 1 : MAX_NUMBER;
    if (!*text)
        return lb_bad_input(error, "%s is empty; fill it in, or delete the row", titles[which]);
    if (!parse_whole(text, file->csv.delimiter, value))
        return lb_bad_input(error, "%s is '%s'; write a whole number in plain digits, such as %s",
                            titles[which], LB_SHOWN(text), which == SIZE ? "8192 (bytes)" : "12");
    return *value <= max || lb_bad_input(error, "%s is %s, and the limit is %" PRIu64,
                                         titles[which], LB_SHOWN(text), max);
}

/* The same for any letter case, any encoding of accents, and with or without a full stop. What is
 * not UTF-8 stays as it is, since folding would make all its accented letters alike. */
static char *fold_label(const char *label)
{
    const uint8_t *bytes = (const uint8_t *)label;
    size_t size = strlen(label);
    size -= size > 1 && label[size - 1] == '.';
    uint8_t *folded =
        u8_check(bytes, size) ? NULL : u8_casefold(bytes, size, NULL, UNINORM_NFKC, NULL, &size);
    char *text = lb_format("%.*s", (int)size, folded ? (char *)folded : label);
    free(folded);
    return text;
}

static uint32_t phase_of(parser *file)
{
    const char *label = cell_of(file, PHASE);
    if (!json_object_get(file->labels, label)) {
        char *name = fold_label(label);
        if (!json_object_get(file->phases, name))
            json_object_set_new_nocheck(file->phases, name,
                                        json_integer((json_int_t)json_object_size(file->phases)));
        json_object_set_nocheck(file->labels, label, json_object_get(file->phases, name));
        free(name);
    }
    return (uint32_t)json_integer_value(json_object_get(file->labels, label)) % LB_MAX_PHASES;
}

/* Whether a quoted cell holds whole rows, as happens between two ditto marks. */
static bool has_swallowed_rows(const lb_csv *csv)
{
    for (size_t i = 0; i < csv->count; i++) {
        size_t delimiters = 0;
        for (const char *at = strchr(csv->cells[i], '\n'); at && *at; at++)
            delimiters += *at == csv->delimiter;
        if (delimiters >= PHASE - 1)
            return true;
    }
    return false;
}

static bool read_row(parser *file, lb_traffic *traffic, lb_error *error)
{
    uint64_t values[PHASE];
    if (has_swallowed_rows(&file->csv))
        return lb_bad_input(error, "a quote opens here, and takes in the rows below; delete it");
    if (file->csv.count > file->width)
        return lb_bad_input(error,
                            "the row has %zu cells, and the header %zu; look for a stray '%s'",
                            file->csv.count, file->width,
                            file->csv.delimiter == '\t' ? "\\t" : (char[]){file->csv.delimiter, 0});
    for (size_t which = 0; which < PHASE; which++)
        if (!read_number(file, which, &values[which], error))
            return false;
    traffic->rows = lb_grown(traffic->rows, traffic->count, sizeof *traffic->rows);
    traffic->rows[traffic->count++] = (lb_traffic_row){(uint32_t)values[SRC], (uint32_t)values[DST],
                                                       phase_of(file), values[SIZE], values[COUNT]};
    traffic->ranks = MAX(traffic->ranks, (uint32_t)MAX(values[SRC], values[DST]) + 1);
    return true;
}

/* A comment, or the same header again where files have been joined. */
static bool is_no_data(const parser *file)
{
    size_t repeated = 0;
    for (size_t which = 0; which < PHASE; which++)
        repeated += strcasecmp(cell_of(file, which), titles[which]) == 0;
    return repeated == PHASE || strncmp(file->csv.cells[0], "# ", 2) == 0;
}

/* The mark may stand anywhere, as files can be joined, and a spreadsheet may have quoted it. */
static bool check_whole(parser *file, const char *text, size_t size, lb_error *error)
{
    const char *mark = memmem(text, size, LB_PARTIAL_TRAFFIC, strlen(LB_PARTIAL_TRAFFIC));
    if (!mark)
        return true;
    lb_csv_begin(&file->csv, text, (size_t)(mark - text) + 1, ',');
    while (lb_csv_next(&file->csv))
        continue;
    return lb_bad_input(error,
                        "this profile is partial, as some ranks did not reach MPI_Finalize; "
                        "record it again, or delete this line to plan without their messages");
}

bool lb_traffic_parse(const char *name, const char *text, size_t size, lb_traffic *traffic,
                      lb_error *error)
{
    *traffic = (lb_traffic){0};
    parser *file = lb_calloc(1, sizeof *file);
    file->phases = json_object();
    file->labels = json_object();
    bool ok = check_whole(file, text, size, error) && find_header(file, text, size, error);
    while (ok && lb_csv_next(&file->csv))
        ok = is_no_data(file) || read_row(file, traffic, error);
    if (!ok) {
        lb_bad_input(error, "%s:%zu: %s", LB_SHOWN_PATH(name), file->csv.line, error->text);
        lb_traffic_clear(traffic);
    }
    json_decref(file->phases);
    json_decref(file->labels);
    free(file);
    return ok;
}

bool lb_traffic_load(const char *path, lb_traffic *traffic, lb_error *error)
{
    size_t size = 0;
    char *text = lb_csv_load(path, &size, error);
    bool read = text && lb_traffic_parse(path, text, size, traffic, error);
    free(text);
    return read;
}

void lb_traffic_clear(lb_traffic *traffic)
{
    free(traffic->rows);
    *traffic = (lb_traffic){0};
}

static int compare_rows(const void *one, const void *other)
{
    const lb_traffic_row *a = one;
    const lb_traffic_row *b = other;
    return lb_compare_keys((uint64_t[]){a->src, a->dst, a->phase, a->size},
                           (uint64_t[]){b->src, b->dst, b->phase, b->size}, 4);
}

char *lb_traffic_csv(lb_traffic *traffic)
{
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    fputs("src,dst,size,count,phase\n", out);
    if (traffic->count > 0)
        qsort(traffic->rows, traffic->count, sizeof *traffic->rows, compare_rows);
    uint64_t count = 0;
    for (size_t i = 0; i < traffic->count; i++) {
        const lb_traffic_row *row = &traffic->rows[i];
        count += row->count;
        if (i + 1 < traffic->count && compare_rows(row, row + 1) == 0)
            continue;
        fprintf(out, "%u,%u,%" PRIu64 ",%" PRIu64 ",%u\n", row->src, row->dst, row->size, count,
                row->phase);
        count = 0;
    }
    fclose(out);
    return text;
}
