#include <string.h>

#include "common/suggest.h"
#include "testbed/cli/verbs.h"
#include "testbed/cluster/cluster.h"

static const char *end_of(const json_t *circuit, const char *key, size_t end)
{
    return json_string_value(json_array_get(json_object_get(circuit, key), end));
}

static void print_circuit(const json_t *circuit)
{
    printf("%-5s %-5s %-12s %-12s %-13s %s%s\n", end_of(circuit, "hosts", 0),
           end_of(circuit, "hosts", 1), end_of(circuit, "addresses", 0),
           end_of(circuit, "addresses", 1), lb_json_text(circuit, "state"),
           lb_json_text(circuit, "origin"),
           json_object_get(circuit, "cut") ? ", cut by a failed port" : "");
}

static void print_reply(const json_t *reply)
{
    const json_t *circuits = json_object_get(reply, "circuits");
    if (json_object_get(reply, "circuit"))
        print_circuit(json_object_get(reply, "circuit"));
    for (size_t i = 0; i < json_array_size(circuits); i++)
        print_circuit(json_array_get(circuits, i));
    if (circuits)
        printf("%zu of %lld circuits in use\n", json_array_size(circuits),
               lb_json_integer(reply, "budget"));
}

static json_t *make_request(const lb_arguments *arguments, lb_error *error)
{
    const char *const *words = arguments->operands;
    bool is_change = strcmp(words[0], "add") == 0 || strcmp(words[0], "del") == 0;
    if (is_change && arguments->operand_count == 3)
        return json_pack("{ss+ ss ss}", "op", "circuit-", words[0], "a", LB_SHOWN(words[1]), "b",
                         LB_SHOWN(words[2]));
    if (strcmp(words[0], "list") == 0 && arguments->operand_count == 1)
        return json_pack("{ss}", "op", "circuit-list");
    lb_bad_input(error, "circuit takes `add A B`, `del A B` or `list`, where A and B are hosts");
    return NULL;
}

static bool circuit(const lb_arguments *arguments, int *status, lb_error *error)
{
    (void)status;
    json_t *request = make_request(arguments, error);
    if (!request)
        return false;
    lb_cluster cluster;
    json_t *reply = NULL;
    /* The controller has its own time limits, and keeps them in emulated time. */
    if (lb_cluster_open(&cluster, arguments->options[LB_OPTION_NAME], error))
        reply = lb_cluster_control(&cluster, json_incref(request), LB_NEVER, error);
    lb_cluster_close(&cluster);
    json_decref(request);
    if (!reply)
        return false;
    (arguments->options[LB_OPTION_JSON] ? lb_print_json : print_reply)(reply);
    json_decref(reply);
    return true;
}

const lb_verb lb_verb_circuit = {
    .name = "circuit",
    .usage = "add A B | del A B | list [OPTIONS]",
    .summary = "Set up, tear down or list optical circuits",
    .example = "lambdabed circuit add h2 h9",
    .options = LB_TAKES(NAME) | LB_TAKES(JSON),
    .least_operands = 1,
    .most_operands = 3,
    .act = circuit,
};
