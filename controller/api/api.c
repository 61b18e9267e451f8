#include "controller/api/api.h"

#include <string.h>

#include "common/ipc/loop.h"
#include "common/memory.h"
#include "controller/api/client.h"
#include "controller/api/explain.h"
#include "controller/optical/state_file.h"
#include "controller/planner/job_layout.h"

struct lb_api {
    struct event_base *base;
    lb_controller *controller;
    lb_ipc_listener *listener;
    LIST_HEAD(, lb_caller) callers;
};

void lb_caller_reply(lb_caller *to, json_t *message, const lb_error *error)
{
    to->awaits = LB_AWAITS_NOTHING;
    if (message)
        lb_ipc_connection_reply(to->client, message);
    else
        lb_ipc_connection_refuse(to->client, error);
}

static json_t *switch_status(const lb_controller *controller, uint32_t node)
{
    const lb_reconciler *table = lb_switch_connections_table(controller->switches, node);
    const lb_progress *progress = lb_reconciler_progress(table);
    return json_pack("{ss sb sb ss*}", "name", controller->topology->nodes[node].name, "connected",
                     lb_switch_connections_connected(controller->switches, node), "programmed",
                     lb_reconciler_done(table), "error",
                     progress->refused > progress->confirmed ? progress->refusal.text : NULL);
}

static json_t *down_links(const lb_controller *controller)
{
    const lb_topology *topology = controller->topology;
    json_t *names = json_array();
    for (const lb_link *link = topology->links; link < topology->links + topology->link_count;
         link++)
        if (lb_switch_connections_is_down(controller->switches, &link->lower) ||
            lb_switch_connections_is_down(controller->switches, &link->upper))
            json_array_append_new(names, json_string(link->name));
    return names;
}

static bool op_status(lb_caller *from, const json_t *request, lb_error *error)
{
    (void)request;
    const lb_controller *controller = from->controller;
    const lb_circuit_table *table = &controller->circuits;
    bool ready = true;
    json_t *switches = json_array();
    for (uint32_t node = controller->topology->host_count; node < controller->topology->node_count;
         node++) {
        ready &= lb_reconciler_done(lb_switch_connections_table(controller->switches, node));
        json_array_append_new(switches, switch_status(controller, node));
    }
    for (size_t i = 0; i < table->count; i++)
        ready &= table->circuits[i].state != LB_CIRCUIT_SETTING_UP;
    ready &=
        controller->topology->awg.node == LB_NO_NODE || lb_awg_tuning_is_settled(&controller->tuning);
    lb_caller_reply(from,
                    json_pack("{sb sb so sI sI sI so}", "ok", true, "ready", ready, "switches",
                              switches, "circuits", (json_int_t)table->count, "budget",
                              (json_int_t)table->budget, "plan_changes",
                              (json_int_t)controller->replanner.changes, "down_links",
                              down_links(controller)),
                    error);
    return true;
}

bool lb_caller_read_host(const lb_caller *from, const json_t *request, const char *key,
                         uint32_t *host, lb_error *error)
{
    const char *name = json_string_value(json_object_get(request, key));
    if (!name)
        return lb_bad_input(error, "\"%s\" must be a host's name, such as \"h0\"", key);
    return lb_topology_host(from->controller->topology, name, host, error);
}

static bool change_circuit(lb_caller *from, const json_t *request, lb_awaited goal, lb_error *error)
{
    lb_host_pair pair;
    if (!lb_caller_read_host(from, request, "a", &pair.a, error) ||
        !lb_caller_read_host(from, request, "b", &pair.b, error))
        return false;
    from->ticket = goal == LB_AWAITS_CIRCUIT_UP
                       ? lb_controller_add_circuit(from->controller, pair, error)
                       : lb_controller_delete_circuit(from->controller, pair, error);
    from->awaits = goal;
    return from->ticket != 0;
}

static bool op_circuit_add(lb_caller *from, const json_t *request, lb_error *error)
{
    return change_circuit(from, request, LB_AWAITS_CIRCUIT_UP, error);
}

static bool op_circuit_del(lb_caller *from, const json_t *request, lb_error *error)
{
    return change_circuit(from, request, LB_AWAITS_CIRCUIT_DOWN, error);
}

static bool op_circuit_list(lb_caller *from, const json_t *request, lb_error *error)
{
    (void)request;
    const lb_circuit_table *table = &from->controller->circuits;
    lb_caller_reply(from,
                    json_pack("{sb sI so}", "ok", true, "budget", (json_int_t)table->budget,
                              "circuits", lb_state_circuits(table)),
                    error);
    return true;
}

static bool op_counters(lb_caller *from, const json_t *request, lb_error *error)
{
    (void)request;
    const lb_controller *controller = from->controller;
    lb_caller_reply(from,
                    json_pack("{sb so}", "ok", true, "links",
                              lb_counters_json(controller->topology, controller->counters)),
                    error);
    return true;
}

static json_t *news_for(lb_caller *rank)
{
    return lb_subscriber_update(rank->subscription, rank->controller->forwarding,
                                rank->controller->replanner.period);
}

static void unsubscribe(lb_caller *rank)
{
    lb_subscriber_free(rank->subscription);
    rank->subscription = NULL;
    rank->behind = false;
    lb_job_plans_leave(rank->planned);
    if (rank->job)
        lb_controller_leave(rank->controller, rank->job);
}

/* A rank waits for this in MPI_Init. So its job starts with its circuits up, wherever it runs. */
static void tell_first_table(lb_caller *rank)
{
    if (!rank->planned || !lb_controller_is_setting_up_plan(rank->controller))
        lb_caller_reply(rank, news_for(rank), NULL);
}

static bool op_routes(lb_caller *from, const json_t *request, lb_error *error)
{
    lb_subscriber *subscription = lb_subscriber_new(from->controller->topology, request, error);
    if (!subscription)
        return false;
    const lb_placement *placement = lb_subscriber_placement(subscription);
    lb_layout layout = lb_layout_of(from->controller->topology, placement->hosts, placement->ranks);
    lb_live_job *job = lb_online_replanner_join(&from->controller->replanner, layout.has);
    lb_layout_clear(&layout);
    lb_planned_job *planned = lb_controller_plan_for(from->controller, placement);
    unsubscribe(from);
    from->subscription = subscription;
    from->job = job;
    from->planned = planned;
    from->awaits = LB_AWAITS_PLAN;
    tell_first_table(from);
    return true;
}

static bool op_demand(lb_caller *from, const json_t *request, lb_error *error)
{
    const json_t *sent = json_object_get(request, "sent");
    if (!from->subscription)
        return lb_bad_input(error, "only a rank reports demand; ask for its routes first");
    const lb_placement *job = lb_subscriber_placement(from->subscription);
    for (size_t i = 0; i < json_array_size(sent); i++) {
        json_int_t to = 0;
        json_int_t bytes = 0;
        if (json_unpack(json_array_get(sent, i), "[II!]", &to, &bytes) != 0 ||
            (uint64_t)to >= job->ranks || bytes < 0)
            return lb_bad_input(error, "entry %zu of \"sent\" is not a rank and its bytes", i);
        lb_controller_report(from->controller, from->job,
                             (lb_host_pair){job->hosts[job->rank], job->hosts[to]}, (double)bytes);
    }
    lb_ipc_connection_reply(from->client, NULL);
    return true;
}

static bool op_explain(lb_caller *from, const json_t *request, lb_error *error)
{
    lb_host_pair hosts;
    const json_t *size = json_object_get(request, "size");
    if (!lb_caller_read_host(from, request, "from", &hosts.a, error) ||
        !lb_caller_read_host(from, request, "to", &hosts.b, error))
        return false;
    if (!json_is_integer(size) || json_integer_value(size) < 0)
        return lb_bad_input(error, "\"size\" must be a number of bytes");
    json_t *answer =
        lb_explain(from->controller->forwarding, &from->controller->replanner, &from->controller->tuning.rings,
                   hosts, (uint64_t)json_integer_value(size));
    json_object_set_new(answer, "ok", json_true());
    lb_caller_reply(from, answer, error);
    return true;
}

typedef struct {
    const char *name;
    lb_operation *run;
    size_t arguments;
    const char *usage;
} operation;

static const operation operations[] = {
    {"status", op_status, 0, "nothing"},
    {"circuit-add", op_circuit_add, 2, "\"a\" and \"b\""},
    {"circuit-del", op_circuit_del, 2, "\"a\" and \"b\""},
    {"circuit-list", op_circuit_list, 0, "nothing"},
    {"counters", op_counters, 0, "nothing"},
    {"routes", op_routes, 2, "\"rank\" and \"hosts\""},
    {"demand", op_demand, 1, "\"sent\""},
    {"explain", op_explain, 3, "\"from\", \"to\" and \"size\""},
    {"awg", lb_op_awg, 0, "nothing"},
    {"awg-tune", lb_op_awg_tune, 1, "\"rings\""},
    {"awg-leave", lb_op_awg_leave, 1, "\"host\""},
    {"awg-join", lb_op_awg_join, 2, "\"host\" and \"after\""},
    {"board", lb_op_board, 1, "\"host\""},
    {"board-settled", lb_op_board_settled, 1, "\"epoch\""},
};

static bool dispatch(lb_caller *from, const json_t *request, lb_error *error)
{
    const char *name = json_string_value(json_object_get(request, "op"));
    for (size_t i = 0; name && i < LB_COUNT(operations); i++) {
        const operation *op = &operations[i];
        if (strcmp(op->name, name) != 0)
            continue;
        if (json_object_size(request) != op->arguments + 1)
            return lb_bad_input(error, "%s takes %s beside \"op\"", op->name, op->usage);
        return op->run(from, request, error);
    }
    lb_bad_input(error, "a request is an object whose \"op\" is one of");
    for (size_t i = 0; i < LB_COUNT(operations); i++)
        lb_bad_input(error, "%s%s %s", error->text, i ? "," : "", operations[i].name);
    return false;
}

static void on_request(void *context, json_t *request)
{
    lb_error error;
    if (!dispatch(context, request, &error))
        lb_caller_reply(context, NULL, &error);
}

/* A rank that is not reading misses the tables in between, and gets the newest when it does. */
static void catch_up(void *context)
{
    lb_caller *rank = context;
    if (!rank->behind || !lb_ipc_connection_has_room(rank->client))
        return;
    rank->behind = false;
    json_t *table = news_for(rank);
    if (table)
        lb_ipc_connection_push(rank->client, table);
}

static void on_routes_changed(void *context)
{
    lb_api *api = context;
    lb_caller *each;
    LIST_FOREACH (each, &api->callers, others) {
        each->behind = each->subscription && each->awaits != LB_AWAITS_PLAN;
        if (each->awaits == LB_AWAITS_PLAN)
            tell_first_table(each);
        catch_up(each);
    }
}

static void tell_outcome(lb_caller *to, const lb_circuit_outcome *outcome)
{
    if (to->awaits == LB_AWAITS_CIRCUIT_DOWN) {
        lb_caller_reply(
            to, outcome->kind == LB_CIRCUIT_WENT_DOWN ? json_pack("{sb}", "ok", true) : NULL,
            &outcome->error);
    } else if (outcome->kind == LB_CIRCUIT_CAME_UP) {
        json_t *circuit = lb_state_circuit(to->controller->topology, &outcome->circuit);
        lb_caller_reply(to, json_pack("{sb so}", "ok", true, "circuit", circuit), NULL);
    } else if (outcome->kind == LB_CIRCUIT_NOT_ADDED) {
        lb_caller_reply(to, NULL, &outcome->error);
    } else if (outcome->kind == LB_CIRCUIT_WENT_DOWN) {
        lb_caller_reply(to, NULL, &(lb_error){.text = "the circuit was deleted before it came up"});
    }
}

static void on_circuit_settled(void *context, const lb_circuit_outcome *outcome)
{
    lb_api *api = context;
    lb_caller *each;
    LIST_FOREACH (each, &api->callers, others)
        if ((each->awaits == LB_AWAITS_CIRCUIT_UP || each->awaits == LB_AWAITS_CIRCUIT_DOWN) &&
            each->ticket == outcome->circuit.id)
            tell_outcome(each, outcome);
}

static void on_rings_updated(void *context)
{
    lb_api *api = context;
    lb_caller *each;
    LIST_FOREACH (each, &api->callers, others)
        lb_caller_tell_rings(each);
}

static void dismiss(void *context)
{
    lb_caller *gone = context;
    LIST_REMOVE(gone, others);
    unsubscribe(gone);
    lb_caller_drop_board(gone);
    lb_ipc_connection_free(gone->client);
    free(gone);
}

static void on_accepted(void *context, int fd)
{
    static const lb_ipc_connection_handlers handlers = {on_request, catch_up, dismiss};
    lb_api *api = context;
    lb_caller *newcomer = lb_malloc(sizeof *newcomer);
    *newcomer = (lb_caller){.controller = api->controller,
                            .client = lb_ipc_connection_new(api->base, fd, &handlers, newcomer)};
    LIST_INSERT_HEAD(&api->callers, newcomer, others);
}

lb_api *lb_api_new(struct event_base *base, int fd, lb_controller *controller)
{
    lb_api *api = lb_malloc(sizeof *api);
    *api = (lb_api){.base = base,
                    .controller = controller,
                    .listener = lb_ipc_listener_new(base, fd, on_accepted, api)};
    controller->observer =
        (lb_controller_observer){on_routes_changed, on_circuit_settled, on_rings_updated, api};
    return api;
}

void lb_api_free(lb_api *api)
{
    lb_caller *board;
    LIST_FOREACH (board, &api->callers, others)
        board->is_board = false; /* or each would be told that the others have failed */
    for (lb_caller *next, *each = LIST_FIRST(&api->callers); each; each = next) {
        next = LIST_NEXT(each, others);
        dismiss(each);
    }
    lb_ipc_listener_free(api->listener);
    free(api);
}
