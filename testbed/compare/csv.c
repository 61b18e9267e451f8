#include "testbed/compare/csv.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "topologies/model/experiment_file.h"

/* An apostrophe goes before a text that a spreadsheet would take for a formula. */
static void put_cell(FILE *out, const char *separator, const char *text)
{
    char *after_number = NULL;
    (void)strtod(text, &after_number);
    fprintf(out, "%s\"%s", separator, *after_number && strchr("=+-@\t\r", *text) ? "'" : "");
    for (; *text; text++)
        fprintf(out, *text == '"' ? "\"%c" : "%c", *text);
    putc('"', out);
}

static void put_sentences(FILE *out, char *const *sentences)
{
    char *text = lb_strv_join(sentences, ". ");
    put_cell(out, ",", text);
    free(text);
}

/* The set of the keys that any variant has, but for the dilation, which always has a column. */
static json_t *keys_of(const lb_experiment_spec *experiment)
{
    json_t *keys = json_object();
    for (size_t i = 0; i < experiment->variant_count; i++)
        json_object_update_new(keys, lb_variant_settings(&experiment->variants[i]));
    json_object_del(keys, "dilation");
    return keys;
}

static void put_settings(FILE *out, json_t *keys, const lb_variant *variant)
{
    json_t *settings = lb_variant_settings(variant);
    const char *key = NULL;
    const json_t *any = NULL;
    json_object_foreach (keys, key, any) {
        const json_t *value = json_object_get(settings, key);
        char *text = value ? lb_experiment_value_text(value) : NULL;
        put_cell(out, ",", text ? text : "");
        free(text);
    }
    json_decref(settings);
}

static void put_run(FILE *out, const lb_results *results, size_t number)
{
    const lb_experiment_spec *experiment = &results->experiment;
    const lb_compared_run *run = &results->runs[number];
    const lb_summary_row *row = &results->summary[lb_results_variant_index(results, number)];
    const char *measure = lb_experiment_measure(experiment) ? experiment->measure : "seconds";
    put_cell(out, "", run->variant);
    put_cell(out, ",", experiment->pattern ? lb_experiment_quantity(experiment).text : measure);
    put_cell(out, ",", lb_verdict_names[run->fidelity.verdict]);
    fprintf(out, ",%u,%.12g,%g", run->repeat, run->value, run->dilation);
    fprintf(out, ",%" PRId64 ",%" PRId64 ",%" PRId64 ",%" PRId64 ",%" PRId64, run->bytes.host,
            run->bytes.uplink, run->bytes.direct, run->bytes.optical, run->bytes.awg);
    put_sentences(out, run->fidelity.reasons.items);
    put_sentences(out, row->is_void ? row->notes.items : NULL);
    put_cell(out, ",", run->report ? run->report : "");
    put_cell(out, ",", run->machine ? run->machine : "");
}

void lb_results_csv(const lb_results *results, FILE *out)
{
    json_t *keys = keys_of(&results->experiment);
    const char *key = NULL;
    const json_t *any = NULL;
    fputs("variant,measure,verdict,repeat,value,dilation,"
          "host_bytes,uplink_bytes,direct_bytes,optical_bytes,awg_bytes,reasons,void,report,"
          "machine",
          out);
    json_object_foreach (keys, key, any)
        put_cell(out, ",", key);
    putc('\n', out);
    for (size_t i = 0; i < results->run_count; i++) {
        put_run(out, results, i);
        put_settings(out, keys, lb_results_variant(results, i));
        putc('\n', out);
    }
    json_decref(keys);
}
