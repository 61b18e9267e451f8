#include "testbed/report/provenance.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "common/memory.h"
#include "controller/optical/state_file.h"
#include "topologies/model/experiment.h"

static json_t *text_of(const char *bytes)
{
    json_t *text = json_string(bytes);
    return text ? text : lb_bytes_to_json(bytes);
}

static json_t *own_command(void)
{
    json_t *words = json_array();
    FILE *file = fopen("/proc/self/cmdline", "re");
    char *word = NULL;
    for (size_t room = 0; file && getdelim(&word, &room, '\0', file) > 0;)
        json_array_append_new(words, text_of(word));
    free(word);
    if (file)
        fclose(file);
    return words;
}

/* Only what sets Open MPI's parameters. The rest may hold secrets, and a report gets passed on. */
static json_t *own_parameters(void)
{
    json_t *variables = json_array();
    for (char **variable = environ; *variable; variable++)
        if (strncmp(*variable, "OMPI_MCA_", 9) == 0 &&
            strncmp(*variable, "OMPI_MCA_mca_base_param_files=", 30) != 0)
            json_array_append_new(variables, text_of(*variable));
    return variables;
}

/* A file in UTF-16 is given as JSON, which is YAML too. */
static json_t *source_of(const lb_topology *topology)
{
    json_t *text = json_stringn(topology->source, topology->source_size);
    if (text)
        return text;
    json_t *settings = lb_topology_settings(topology);
    char *dumped = json_dumps(settings, JSON_INDENT(2));
    text = json_string(dumped);
    free(dumped);
    json_decref(settings);
    return text;
}

json_t *lb_provenance(const lb_cluster *cluster, bool of_command)
{
    return json_pack("{ss so so? so?}", "version", LB_VERSION, "topology_file",
                     source_of(cluster->topology), "command", of_command ? own_command() : NULL,
                     "environment", of_command ? own_parameters() : NULL);
}

/* `open` has the spans of the circuits that are up, by their addresses. */
static void note_change(json_t *spans, json_t *open, const json_t *line, double seconds)
{
    const json_t *circuit = json_object_get(line, "circuit");
    char *key = json_dumps(json_object_get(circuit, "addresses"), 0);
    json_t *span = key ? json_object_get(open, key) : NULL;
    if (key && !span && json_is_true(json_object_get(line, "up"))) {
        span = json_pack("{sO sf sn}", "hosts", json_object_get(circuit, "hosts"), "from",
                         MAX(seconds, 0), "to");
        json_object_set(open, key, span);
        json_array_append_new(spans, span);
    } else if (span && json_is_false(json_object_get(line, "up"))) {
        json_object_set_new(span, "to", json_real(seconds));
        json_object_del(open, key);
    }
    free(key);
}

json_t *lb_circuit_spans(const lb_cluster *cluster, lb_time since)
{
    json_t *all = json_array();
    json_t *open = json_object();
    FILE *file =
        fopen(lb_state_path(cluster->name, LB_STATE_CIRCUITS LB_HISTORY_SUFFIX).text, "re");
    char *text = NULL;
    for (size_t room = 0; file && getline(&text, &room, file) > 0;) {
        json_t *line = json_loads(text, 0, NULL);
        note_change(all, open, line, (double)(lb_json_integer(line, "at") - since) / LB_SECOND);
        json_decref(line);
    }
    free(text);
    if (file)
        fclose(file);
    json_t *spans = json_array();
    for (size_t i = json_array_size(all); i-- > 0 && json_array_size(spans) < LB_MAX_SPANS;)
        if (lb_json_number(json_array_get(all, i), "to") >= 0)
            json_array_insert(spans, 0, json_array_get(all, i));
    json_decref(all);
    json_decref(open);
    return spans;
}
