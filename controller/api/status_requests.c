/* The requests that only read: status, counters and explain. */
#include "controller/api/explain.h"
#include "controller/api/requests.h"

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

static json_t *avoided_links(const lb_topology *topology)
{
    json_t *names = json_array();
    for (size_t link = 0; link < topology->link_count; link++)
        if (lb_routing_avoids(topology, link))
            json_array_append_new(names, json_string(topology->links[link].name));
    return names;
}

static bool status(lb_api_client *client, const void *request, lb_error *error)
{
    (void)request, (void)error;
    const lb_controller *controller = client->controller;
    const lb_topology *topology = controller->topology;
    const lb_circuit_table *table = &controller->circuits;
    bool ready = true;
    json_t *switches = json_array();
    for (uint32_t node = topology->host_count; node < topology->node_count; node++) {
        ready &= lb_reconciler_done(lb_switch_connections_table(controller->switches, node));
        json_array_append_new(switches, switch_status(controller, node));
    }
    for (size_t i = 0; i < table->count; i++)
        ready &= table->circuits[i].state != LB_CIRCUIT_SETTING_UP;
    ready &= lb_scheduling_is_settled(&controller->scheduling);
    ready &= topology->awg.node == LB_NO_NODE || lb_awg_tuning_is_settled(&controller->tuning);
    const lb_circuit_schedule *running = &controller->scheduling.notice.running;
    json_t *schedule =
        running->slices ? json_string(lb_schedule_describe(topology, running).text) : NULL;
    lb_api_reply(client, json_pack("{sb sb so sI sI sI so so so*}", "ok", true, "ready", ready,
                                   "switches", switches, "circuits", (json_int_t)table->count,
                                   "budget", (json_int_t)table->budget, "plan_changes",
                                   (json_int_t)controller->replanner.changes, "down_links",
                                   down_links(controller), "avoided_links", avoided_links(topology),
                                   "schedule", schedule));
    return true;
}

const lb_api_operation lb_op_status = {.name = "status", .run = status};

static bool counters(lb_api_client *client, const void *request, lb_error *error)
{
    (void)request, (void)error;
    const lb_controller *controller = client->controller;
    lb_api_reply(client, json_pack("{sb so}", "ok", true, "links",
                                   lb_counters_json(controller->topology, controller->counters)));
    return true;
}

const lb_api_operation lb_op_counters = {.name = "counters", .run = counters};

typedef struct {
    char *from, *to;
    uint64_t size;
} explain_request;

static const lb_record_type explain_type =
    LB_RECORD_TYPE(explain_request, LB_FIELD(explain_request, from), LB_FIELD(explain_request, to),
                   LB_FIELD(explain_request, size));

static bool explain(lb_api_client *client, const void *decoded, lb_error *error)
{
    const explain_request *request = decoded;
    lb_controller *controller = client->controller;
    lb_host_pair hosts;
    if (!lb_topology_host(controller->topology, request->from, &hosts.a, error) ||
        !lb_topology_host(controller->topology, request->to, &hosts.b, error))
        return false;
    json_t *reply = lb_explain(controller->forwarding, &controller->replanner,
                               &controller->tuning.rings, hosts, request->size);
    json_object_set_new(reply, "ok", json_true());
    lb_api_reply(client, reply);
    return true;
}

const lb_api_operation lb_op_explain = {
    .name = "explain",
    .request = &explain_type,
    .hint =
        "\"from\" and \"to\" must be hosts' names, such as \"h0\", and \"size\" a number of bytes",
    .run = explain,
};
