/* `lambdabed circuit`: asks a cluster's controller to add, delete, replace or list optical
 * circuits. */
#include <assert.h>
#include <string.h>

#include "common/printable.h"
#include "common/record.h"
#include "testbed/cli/verbs.h"
#include "testbed/cluster/cluster.h"

typedef struct {
    char **hosts, **addresses;
    size_t host_count, address_count;
    char *state, *origin;
    bool cut;
} listed_circuit;

static const lb_record_type circuit_type = LB_RECORD_TYPE(
    listed_circuit, LB_LIST_FIELD(listed_circuit, hosts, host_count),
    LB_LIST_FIELD(listed_circuit, addresses, address_count), LB_FIELD(listed_circuit, state),
    LB_FIELD(listed_circuit, origin), LB_FIELD(listed_circuit, cut, .optional = true));

typedef struct {
    uint32_t budget;
    listed_circuit *circuits;
    size_t count;
} circuit_list;

static const lb_record_type list_type =
    LB_RECORD_TYPE(circuit_list, LB_FIELD(circuit_list, budget),
                   LB_LIST_FIELD(circuit_list, circuits, count, .type = &circuit_type));

static void print_circuit(const listed_circuit *circuit)
{
    assert(circuit->host_count == 2 && circuit->address_count == 2);
    printf("%-5s %-5s %-12s %-12s %-13s %s%s\n", circuit->hosts[0], circuit->hosts[1],
           *circuit->addresses[0] ? circuit->addresses[0] : "-",
           *circuit->addresses[1] ? circuit->addresses[1] : "-", circuit->state, circuit->origin,
           circuit->cut ? ", cut by a failed port" : "");
}

static bool print_added(const json_t *reply, lb_error *error)
{
    listed_circuit added = {0};
    if (!lb_record_decode(&circuit_type, json_object_get(reply, "circuit"), &added, error))
        return lb_fail(error, "cannot read the controller's circuit: %s", error->text);
    print_circuit(&added);
    lb_record_clear(&circuit_type, &added);
    return true;
}

static bool print_list(const json_t *reply, lb_error *error)
{
    circuit_list list = {0};
    if (!lb_record_decode(&list_type, reply, &list, error))
        return lb_fail(error, "cannot read the controller's circuits: %s", error->text);
    for (size_t i = 0; i < list.count; i++)
        print_circuit(&list.circuits[i]);
    printf("%zu of %u circuits in use\n", list.count, list.budget);
    lb_record_clear(&list_type, &list);
    return true;
}

static json_t *matching_request(const char *const *names, size_t count)
{
    json_t *pairs = json_array();
    for (size_t i = 0; i < count; i += 2)
        json_array_append_new(pairs, json_pack("[ss]", LB_SHOWN(names[i]), LB_SHOWN(names[i + 1])));
    return json_pack("{ss so}", "op", "circuit-set", "circuits", pairs);
}

static json_t *make_request(const lb_arguments *arguments, lb_error *error)
{
    const char *const *operands = arguments->operands;
    bool is_change = strcmp(operands[0], "add") == 0 || strcmp(operands[0], "del") == 0;
    if (is_change && arguments->operand_count == 3)
        return json_pack("{ss+ ss ss}", "op", "circuit-", operands[0], "a", LB_SHOWN(operands[1]),
                         "b", LB_SHOWN(operands[2]));
    if (strcmp(operands[0], "list") == 0 && arguments->operand_count == 1)
        return json_pack("{ss}", "op", "circuit-list");
    if (strcmp(operands[0], "set") == 0 && arguments->operand_count % 2 == 1)
        return matching_request(operands + 1, arguments->operand_count - 1);
    lb_bad_input(
        error,
        "circuit takes `add A B`, `del A B`, `set [A B]...` or `list`, where A and B are hosts, "
        "or switches with optical ports");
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
    bool printed = true;
    if (arguments->options[LB_OPTION_JSON])
        lb_print_json(reply);
    else if (strcmp(arguments->operands[0], "add") == 0)
        printed = print_added(reply, error);
    else if (strcmp(arguments->operands[0], "del") != 0)
        printed = print_list(reply, error);
    json_decref(reply);
    return printed;
}

const lb_verb lb_verb_circuit = {
    .name = "circuit",
    .usage = "add A B | del A B | set [A B]... | list [OPTIONS]",
    .summary = "Set up, tear down or list optical circuits",
    .example = "lambdabed circuit add h2 h9",
    .options = LB_TAKES(NAME) | LB_TAKES(JSON),
    .min_operands = 1,
    .max_operands = LB_MAX_CIRCUIT_OPERANDS,
    .act = circuit,
};
