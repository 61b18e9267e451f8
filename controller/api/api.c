#include "controller/api/api.h"

#include <stdlib.h>
#include <string.h>

#include "common/ipc/loop.h"
#include "common/log.h"
#include "common/membership.h"
#include "common/memory.h"
#include "common/text.h"
#include "controller/api/requests.h"

struct lb_api {
    struct event_base *base;
    lb_controller *controller;
    lb_ipc_listener *listener;
    uid_t class_owner;
    LIST_HEAD(, lb_api_client) clients;
};

static const lb_api_operation *const operations[] = {
    &lb_op_status,
    &lb_op_counters,
    &lb_op_explain,
    /* Circuits */
    &lb_op_circuit_add,
    &lb_op_circuit_del,
    &lb_op_circuit_set,
    &lb_op_circuit_list,
    &lb_op_plan_hold,
    /* Schedules */
    &lb_op_schedule_set,
    &lb_op_schedule_list,
    /* The user's routes */
    &lb_op_route_set,
    &lb_op_route_list,
    &lb_op_demand_list,
    /* Ranks */
    &lb_op_routes,
    &lb_op_demand,
    &lb_op_drained,
    &lb_op_lease,
    /* The AWG */
    &lb_op_awg,
    &lb_op_awg_tune,
    &lb_op_awg_leave,
    &lb_op_awg_join,
    &lb_op_board,
    &lb_op_board_settled,
};

/* A class's members may make only these: what their ranks need, and what shows the network. */
static const lb_api_operation *const open_to_members[] = {
    &lb_op_status,     &lb_op_counters, &lb_op_explain, &lb_op_circuit_list, &lb_op_schedule_list,
    &lb_op_route_list, &lb_op_routes,   &lb_op_demand,  &lb_op_drained,      &lb_op_lease,
};

static bool check_rights(const lb_api_client *client, const lb_api_operation *operation,
                         lb_error *error)
{
    bool allowed = !client->is_member;
    for (size_t i = 0; i < LB_COUNT(open_to_members) && !allowed; i++)
        allowed = open_to_members[i] == operation;
    return allowed || lb_refuse_member(lb_sprintf("request %s", operation->name).text, error);
}

static const lb_api_operation *find_operation(const json_t *message, lb_error *error)
{
    const char *name = json_string_value(json_object_get(message, "op"));
    for (size_t i = 0; name && i < LB_COUNT(operations); i++)
        if (strcmp(operations[i]->name, name) == 0)
            return operations[i];
    lb_bad_input(error, "a request is an object whose \"op\" is one of");
    for (size_t i = 0; i < LB_COUNT(operations); i++)
        lb_bad_input(error, "%s%s %s", error->text, i ? "," : "", operations[i]->name);
    return NULL;
}

/* Decoding ignores unknown keys, but a request may have none. */
static bool check_key_count(const lb_api_operation *operation, const json_t *message,
                            lb_error *error)
{
    size_t count = operation->request ? operation->request->field_count : 0;
    size_t absent = 0;
    for (size_t i = 0; i < count; i++) {
        const lb_field *field = &operation->request->fields[i];
        absent += field->optional && !json_object_get(message, field->member);
    }
    if (json_object_size(message) + absent == count + 1)
        return true;
    lb_bad_input(error, "%s takes%s", operation->name, count ? "" : " nothing");
    for (size_t i = 0; i < count; i++) {
        const char *separator = i == 0 ? " " : i + 1 < count ? ", " : " and ";
        lb_bad_input(error, "%s%s\"%s\"", error->text, separator,
                     operation->request->fields[i].member);
    }
    return lb_bad_input(error, "%s beside \"op\"", error->text);
}

static bool dispatch(lb_api_client *client, const json_t *message, lb_error *error)
{
    const lb_api_operation *operation = find_operation(message, error);
    if (!operation || !check_rights(client, operation, error) ||
        !check_key_count(operation, message, error))
        return false;
    lb_debug("request %s", operation->name);
    if (!operation->request)
        return operation->run(client, NULL, error);
    void *request = lb_calloc(1, operation->request->size);
    bool ok = lb_record_decode(operation->request, message, request, error)
                  ? operation->run(client, request, error)
                  : lb_bad_input(error, "%s; %s", error->text, operation->hint);
    lb_record_clear(operation->request, request);
    free(request);
    return ok;
}

static void on_request(void *client, json_t *message)
{
    lb_error error;
    if (!dispatch(client, message, &error))
        lb_api_refuse(client, &error);
}

static void on_idle(void *client)
{
    lb_api_send_stale_routes(client);
}

static void remove_client(void *context)
{
    lb_api_client *client = context;
    LIST_REMOVE(client, others);
    lb_api_unsubscribe(client);
    lb_api_unregister_board(client);
    lb_api_end_hold(client);
    lb_ipc_connection_free(client->connection);
    free(client);
}

static void on_accepted(void *context, int fd)
{
    static const lb_ipc_connection_handlers handlers = {
        .request = on_request, .idle = on_idle, .finished = remove_client};
    lb_api *api = context;
    lb_api_client *client = lb_malloc(sizeof *client);
    *client =
        (lb_api_client){.controller = api->controller,
                        .is_member = lb_is_member(lb_peer_user(fd), api->class_owner),
                        .connection = lb_ipc_connection_new(api->base, fd, &handlers, client)};
    LIST_INSERT_HEAD(&api->clients, client, others);
}

static void on_routes_changed(void *context)
{
    lb_api *api = context;
    lb_api_client *client;
    LIST_FOREACH (client, &api->clients, others) {
        lb_api_routes_changed(client);
        lb_api_schedule_changed(client);
    }
}

static void on_leases_changed(void *context)
{
    lb_api *api = context;
    lb_api_client *client;
    LIST_FOREACH (client, &api->clients, others)
        lb_api_leases_changed(client);
}

static void on_circuit_settled(void *context, const lb_circuit_outcome *outcome)
{
    lb_api *api = context;
    lb_api_client *client;
    LIST_FOREACH (client, &api->clients, others)
        lb_api_circuit_settled(client, outcome);
}

static void on_rings_updated(void *context)
{
    lb_api *api = context;
    lb_api_client *client;
    LIST_FOREACH (client, &api->clients, others)
        lb_api_rings_updated(client);
}

static bool has_senders(void *context, const lb_circuit *circuit)
{
    const lb_api *api = context;
    const lb_api_client *client;
    LIST_FOREACH (client, &api->clients, others)
        if (lb_api_may_send_over(client, circuit))
            return true;
    return false;
}

static bool has_scheduled_senders(void *context)
{
    const lb_api *api = context;
    const lb_api_client *client;
    LIST_FOREACH (client, &api->clients, others)
        if (lb_api_has_yet_to_drain_schedule(client))
            return true;
    return false;
}

lb_api *lb_api_new(struct event_base *base, int fd, lb_controller *controller, uid_t class_owner)
{
    lb_api *api = lb_malloc(sizeof *api);
    *api = (lb_api){.base = base,
                    .controller = controller,
                    .class_owner = class_owner,
                    .listener = lb_ipc_listener_new(base, fd, on_accepted, api)};
    controller->observer = (lb_controller_observer){on_routes_changed, on_leases_changed,
                                                    on_circuit_settled, on_rings_updated, api};
    controller->circuits.senders = (lb_circuit_senders){has_senders, api, controller->counters};
    controller->scheduling.senders_remain = has_scheduled_senders;
    controller->scheduling.context = api;
    return api;
}

void lb_api_free(lb_api *api)
{
    /* The boards keep their tuning, so none may be told that the others have failed. */
    lb_api_client *client;
    LIST_FOREACH (client, &api->clients, others)
        client->board.registered = false;
    for (lb_api_client *next, *each = LIST_FIRST(&api->clients); each; each = next) {
        next = LIST_NEXT(each, others);
        remove_client(each);
    }
    lb_ipc_listener_free(api->listener);
    free(api);
}
