/* The requests that add, delete, replace and list circuits. A change gets its reply once the
 * optical switch has confirmed it, or once it has failed. */
#include <stdlib.h>

#include "common/memory.h"
#include "controller/api/requests.h"
#include "controller/optical/state_file.h"

#define PAIR_HINT "each of \"a\" and \"b\" must be a host's name, such as \"h0\", or a switch's"

typedef struct {
    char *a, *b;
} pair_request;

static const lb_record_type pair_type =
    LB_RECORD_TYPE(pair_request, LB_FIELD(pair_request, a), LB_FIELD(pair_request, b));

static bool change_circuit(lb_api_client *client, const pair_request *request, lb_api_wait goal,
                           lb_error *error)
{
    lb_controller *controller = client->controller;
    lb_host_pair pair;
    if (!lb_topology_circuit_end(controller->topology, request->a, &pair.a, error) ||
        !lb_topology_circuit_end(controller->topology, request->b, &pair.b, error))
        return false;
    client->circuit_id = goal == LB_AWAITS_CIRCUIT_UP
                             ? lb_controller_add_circuit(controller, pair, error)
                             : lb_controller_delete_circuit(controller, pair, error);
    client->awaits = goal;
    return client->circuit_id != 0;
}

static bool add_circuit(lb_api_client *client, const void *request, lb_error *error)
{
    return change_circuit(client, request, LB_AWAITS_CIRCUIT_UP, error);
}

const lb_api_operation lb_op_circuit_add = {"circuit-add", &pair_type, PAIR_HINT, add_circuit};

static bool delete_circuit(lb_api_client *client, const void *request, lb_error *error)
{
    return change_circuit(client, request, LB_AWAITS_CIRCUIT_DOWN, error);
}

const lb_api_operation lb_op_circuit_del = {"circuit-del", &pair_type, PAIR_HINT, delete_circuit};

static bool list_circuits(lb_api_client *client, const void *request, lb_error *error)
{
    (void)request, (void)error;
    const lb_circuit_table *table = &client->controller->circuits;
    lb_api_reply(client, json_pack("{sb sI so}", "ok", true, "budget", (json_int_t)table->budget,
                                   "circuits", lb_state_circuits(table)));
    return true;
}

const lb_api_operation lb_op_circuit_list = {.name = "circuit-list", .run = list_circuits};

#define MATCHING_HINT "\"circuits\" must be a list of pairs of names, such as [[\"h0\", \"h4\"]]"

typedef struct {
    json_t *circuits;
} matching_request;

static const lb_record_type matching_type =
    LB_RECORD_TYPE(matching_request, LB_FIELD(matching_request, circuits));

static bool read_pairs(const lb_topology *topology, const json_t *list, lb_host_pair *pairs,
                       lb_error *error)
{
    if (!json_is_array(list))
        return lb_bad_input(error, MATCHING_HINT);
    for (size_t i = 0; i < json_array_size(list); i++) {
        const char *a = NULL;
        const char *b = NULL;
        if (json_unpack(json_array_get(list, i), "[ss!]", &a, &b) != 0)
            return lb_bad_input(error, "circuit %zu is no pair; " MATCHING_HINT, i + 1);
        if (!lb_topology_circuit_end(topology, a, &pairs[i].a, error) ||
            !lb_topology_circuit_end(topology, b, &pairs[i].b, error))
            return lb_bad_input(error, "circuit %zu: %s", i + 1, error->text);
    }
    return true;
}

static void finish_matching_if_settled(lb_api_client *client)
{
    const lb_circuit_table *table = &client->controller->circuits;
    for (const lb_circuit *each = table->circuits; each < table->circuits + table->count; each++)
        if (each->is_replaced || (lb_circuit_is_fixed(each) && each->state != LB_CIRCUIT_UP))
            return;
    list_circuits(client, NULL, NULL);
}

static bool set_circuits(lb_api_client *client, const void *decoded, lb_error *error)
{
    const json_t *list = ((const matching_request *)decoded)->circuits;
    lb_host_pair *pairs = lb_calloc(json_array_size(list) + 1, sizeof *pairs);
    bool begun =
        read_pairs(client->controller->topology, list, pairs, error) &&
        lb_controller_set_circuits(client->controller, pairs, json_array_size(list), error);
    free(pairs);
    if (!begun)
        return false;
    client->awaits = LB_AWAITS_MATCHING;
    finish_matching_if_settled(client);
    return true;
}

const lb_api_operation lb_op_circuit_set = {"circuit-set", &matching_type, MATCHING_HINT,
                                            set_circuits};

static void finish_delete(lb_api_client *client, const lb_circuit_outcome *outcome)
{
    if (outcome->kind == LB_CIRCUIT_WENT_DOWN)
        lb_api_reply(client, json_pack("{sb}", "ok", true));
    else
        lb_api_refuse(client, &outcome->error);
}

/* If another client's attempt to delete the circuit has failed, this one goes on waiting. */
static void finish_add(lb_api_client *client, const lb_circuit_outcome *outcome)
{
    if (outcome->kind == LB_CIRCUIT_CAME_UP) {
        json_t *circuit = lb_state_circuit(client->controller->topology, &outcome->circuit);
        lb_api_reply(client, json_pack("{sb so}", "ok", true, "circuit", circuit));
    } else if (outcome->kind == LB_CIRCUIT_NOT_ADDED) {
        lb_api_refuse(client, &outcome->error);
    } else if (outcome->kind == LB_CIRCUIT_WENT_DOWN) {
        lb_api_refuse(client, &(lb_error){.text = "the circuit was deleted before it came up"});
    }
}

void lb_api_circuit_settled(lb_api_client *client, const lb_circuit_outcome *outcome)
{
    if (client->awaits == LB_AWAITS_MATCHING && outcome->kind == LB_CIRCUIT_NOT_ADDED)
        lb_api_refuse(client, &outcome->error);
    else if (client->awaits == LB_AWAITS_MATCHING)
        finish_matching_if_settled(client);
    if (client->circuit_id != outcome->circuit.id)
        return;
    if (client->awaits == LB_AWAITS_CIRCUIT_UP)
        finish_add(client, outcome);
    else if (client->awaits == LB_AWAITS_CIRCUIT_DOWN)
        finish_delete(client, outcome);
}
