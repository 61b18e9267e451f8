#include "testbed/compare/table.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "common/memory.h"
#include "common/strv.h"
#include "common/suggest.h"
#include "testbed/compare/results.h"

#define SHOWN_LINE(text) lb_printable((text), (char[2048]){0}, 2048)

lb_row_cells lb_table_cells(const json_t *row)
{
    lb_row_cells cells = {"-", "-", "-"};
    if (json_is_number(json_object_get(row, "median"))) {
        snprintf(cells.median, sizeof cells.median, "%.4g", lb_json_number(row, "median"));
        snprintf(cells.spread, sizeof cells.spread, "%.4g to %.4g", lb_json_number(row, "min"),
                 lb_json_number(row, "max"));
    }
    if (json_is_number(json_object_get(row, "speed_up")))
        snprintf(cells.speed_up, sizeof cells.speed_up, "%.2fx", lb_json_number(row, "speed_up"));
    return cells;
}

json_t *lb_table_notes(const json_t *results)
{
    const json_t *runs = json_object_get(results, "runs");
    json_t *notes = json_array();
    size_t index = 0;
    size_t inner = 0;
    const json_t *item = NULL;
    const json_t *reason = NULL;
    if (json_array_size(runs) < lb_results_planned(results))
        json_array_append_new(
            notes, json_sprintf("The comparison is unfinished, with %zu of %zu runs; the same "
                                "command goes on from there.",
                                json_array_size(runs), lb_results_planned(results)));
    json_array_foreach (json_object_get(results, "summary"), index, item)
        json_array_foreach (json_object_get(item, "notes"), inner, reason)
            json_array_append_new(notes, json_sprintf("%s has no speed-up: %s",
                                                      lb_json_text(item, "variant"),
                                                      json_string_value(reason)));
    json_array_foreach (runs, index, item) {
        const json_t *reasons = json_object_get(item, "reasons");
        for (size_t i = 0; !lb_run_is_ok(item) && i < MAX(json_array_size(reasons), 1); i++) {
            const char *text = json_string_value(json_array_get(reasons, i));
            json_array_append_new(notes, json_sprintf("%s, repeat %lld, is left out as %s%s%s",
                                                      lb_json_text(item, "variant"),
                                                      lb_json_integer(item, "repeat"),
                                                      lb_json_text(item, "verdict"),
                                                      text ? ": " : "", text ? text : ""));
        }
    }
    return notes;
}

static void print_row(const json_t *row, const json_t *first, int width, FILE *out)
{
    lb_row_cells cells = lb_table_cells(row);
    fprintf(out, "%-*s  %10s  %-22s  %8s  %lld of %lld ok%s", width,
            LB_SHOWN_PATH(lb_json_text(row, "variant")), cells.median, cells.spread, cells.speed_up,
            lb_json_integer(row, "ok"), lb_json_integer(row, "runs"),
            json_is_true(json_object_get(row, "void")) ? "; void" : "");
    if (!json_equal(json_object_get(row, "against"), json_object_get(first, "variant")))
        fprintf(out, "; against %s", LB_SHOWN(lb_json_text(row, "against")));
    if (*lb_json_text(row, "published"))
        fprintf(out, "; published: %s", LB_SHOWN_PATH(lb_json_text(row, "published")));
    putc('\n', out);
}

void lb_table_print(const json_t *results, FILE *out)
{
    const json_t *summary = json_object_get(results, "summary");
    const json_t *experiment = json_object_get(results, "experiment");
    size_t index = 0;
    const json_t *item = NULL;
    int width = (int)strlen("variant");
    json_array_foreach (summary, index, item)
        width = MAX(width, (int)strlen(LB_SHOWN_PATH(lb_json_text(item, "variant"))));
    if (*lb_json_text(experiment, "about"))
        fprintf(out, "%s\n", LB_SHOWN_PATH(lb_json_text(experiment, "about")));
    fprintf(out, "%s\n%-*s  %10s  %-22s  %8s  %s\n", LB_SHOWN(lb_results_unit(results)), width,
            "variant", "median", "spread", "speed-up", "verdicts");
    json_array_foreach (summary, index, item)
        print_row(item, json_array_get(summary, 0), width, out);
    json_t *notes = lb_table_notes(results);
    json_array_foreach (notes, index, item)
        fprintf(out, "%s%s\n", index ? "" : "\n", SHOWN_LINE(json_string_value(item)));
    json_decref(notes);
}

/* A spreadsheet would take some beginnings for a formula. */
static void put_cell(FILE *out, const char *text)
{
    fputs(*text && strchr("=+-@\t\r", *text) ? "\"'" : "\"", out);
    for (; *text; text++)
        fprintf(out, *text == '"' ? "\"%c" : "%c", *text);
    putc('"', out);
}

static void put_list(FILE *out, const json_t *texts)
{
    lb_strv words = {0};
    size_t index = 0;
    const json_t *text = NULL;
    json_array_foreach (texts, index, text)
        if (json_is_string(text))
            lb_strv_add(&words, "%s", json_string_value(text));
    char *line = words.count ? lb_strv_join(words.items, ". ") : NULL;
    putc(',', out);
    put_cell(out, line ? line : "");
    free(line);
    lb_strv_clear(&words);
}

void lb_table_csv(const json_t *results, FILE *out)
{
    size_t index = 0;
    const json_t *run = NULL;
    fputs("variant,measure,verdict,repeat,value,dilation", out);
    for (size_t i = 0; i < LB_NETWORK_COUNT; i++)
        fprintf(out, ",%s_bytes", lb_networks[i]);
    fputs(",reasons,void\n", out);
    json_array_foreach (json_object_get(results, "runs"), index, run) {
        const json_t *row =
            json_array_get(json_object_get(results, "summary"), lb_results_turn(results, index));
        const char *texts[] = {lb_json_text(run, "variant"), lb_results_unit(results),
                               lb_json_text(run, "verdict")};
        for (size_t i = 0; i < LB_COUNT(texts); i++) {
            put_cell(out, texts[i]);
            putc(',', out);
        }
        fprintf(out, "%lld,%.12g,%g", lb_json_integer(run, "repeat"), lb_json_number(run, "value"),
                lb_json_number(run, "dilation"));
        for (size_t i = 0; i < LB_NETWORK_COUNT; i++)
            fprintf(out, ",%lld", lb_json_integer(json_object_get(run, "bytes"), lb_networks[i]));
        put_list(out, json_object_get(run, "reasons"));
        put_list(out,
                 json_is_true(json_object_get(row, "void")) ? json_object_get(row, "notes") : NULL);
        putc('\n', out);
    }
}
