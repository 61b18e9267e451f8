/* The requests of ranks, which common/abi/routes.h describes. A rank subscribes to its forwarding
 * table, and under a live planner also reports its demand.
 *
 * A rank is never sent the same table twice in a row. One that is not reading misses the tables in
 * between, and gets the newest when it reads again. */
#include <arpa/inet.h>
#include <stdlib.h>

#include "common/log.h"
#include "common/memory.h"
#include "controller/api/requests.h"
#include "controller/planner/job_layout.h"

#define MAX_RANKS 16384

static bool is_subscribed(const lb_api_client *client)
{
    return client->subscription.placement.hosts != NULL;
}

static uint32_t port_bit(uint32_t address)
{
    return 1U << (address >> (32 - LB_NETWORK_PREFIX)) % LB_MAX_OPTICAL_PORTS;
}

/* The message with the present table, or NULL if the rank has that already. */
static json_t *next_table(lb_api_client *client)
{
    lb_controller *controller = client->controller;
    lb_route_table table =
        lb_forwarding_table(controller->forwarding, &client->subscription.placement);
    lb_route_table *sent = &client->subscription.sent;
    table.report_every = lb_controller_report_period(controller);
    table.near_count = table.report_every ? table.near_count : 0;
    lb_leases_add_routes(&client->lessee, &controller->circuits, &table);
    json_t *leases = lb_api_lease_status(client);
    bool is_first = !sent->routes;
    bool same = !is_first && (!leases || json_equal(leases, client->subscription.sent_leases)) &&
                lb_routes_are_same(sent, &table);
    lb_routes_clear(sent);
    *sent = table;
    json_decref(client->subscription.sent_leases);
    client->subscription.sent_leases = leases;
    if (same)
        return NULL;
    client->subscription.undrained = 0;
    for (size_t i = 0; i < sent->draining_count; i++)
        client->subscription.undrained |= port_bit(sent->draining[i].local);
    json_t *message = lb_routes_reply(sent);
    lb_api_add_leases(client, message, is_first);
    return message;
}

/* A rank waits for its first table in MPI_Init. Holding that back while planned circuits are being
 * set up lets the job start with them, wherever it runs. */
static void send_first_table(lb_api_client *client)
{
    const lb_scheduling *scheduling = &client->controller->scheduling;
    if (!lb_scheduling_is_settled(scheduling) && !scheduling->is_resumed)
        return;
    if (!client->subscription.planned || !lb_controller_is_setting_up_plan(client->controller))
        lb_api_reply(client, next_table(client));
}

void lb_api_send_stale_routes(lb_api_client *client)
{
    if (!client->subscription.stale || !lb_ipc_connection_has_room(client->connection))
        return;
    client->subscription.stale = false;
    json_t *table = next_table(client);
    if (table)
        lb_ipc_connection_push(client->connection, table);
}

void lb_api_routes_changed(lb_api_client *client)
{
    if (client->awaits == LB_AWAITS_PLAN) {
        send_first_table(client);
    } else if (is_subscribed(client)) {
        client->subscription.stale = true;
        lb_api_send_stale_routes(client);
    }
}

/* Leaving can change the routes, so the client stops being a subscriber first. */
void lb_api_unsubscribe(lb_api_client *client)
{
    if (!is_subscribed(client))
        return;
    lb_api_subscription old = client->subscription;
    client->subscription = (lb_api_subscription){0};
    lb_debug("rank %u of %u has left", old.placement.rank, old.placement.ranks);
    if (client->lessee.placement)
        lb_controller_update_leases(client->controller);
    lb_leases_leave(&client->lessee);
    json_decref(old.sent_leases);
    free(old.placement.hosts);
    lb_routes_clear(&old.sent);
    lb_job_plans_leave(old.planned);
    lb_controller_leave(client->controller, old.job);
    lb_controller_sender_left(client->controller);
}

typedef struct {
    int64_t rank;
    char **hosts; /* of each rank */
    size_t ranks;
} routes_request;

static const lb_record_type routes_type = LB_RECORD_TYPE(
    routes_request, LB_FIELD(routes_request, rank), LB_LIST_FIELD(routes_request, hosts, ranks));

static bool read_placement(const lb_topology *topology, const routes_request *request,
                           lb_placement *placement, lb_error *error)
{
    if (request->ranks == 0 || request->ranks > MAX_RANKS)
        return lb_bad_input(error, "\"hosts\" must list the host of each of 1 to %d ranks",
                            MAX_RANKS);
    if ((uint64_t)request->rank >= request->ranks)
        return lb_bad_input(error, "\"rank\" must be a number from 0 to %zu", request->ranks - 1);
    uint32_t *hosts = lb_calloc(request->ranks, sizeof *hosts);
    for (size_t rank = 0; rank < request->ranks; rank++) {
        if (!lb_topology_host(topology, request->hosts[rank], &hosts[rank], error)) {
            free(hosts);
            return lb_bad_input(error, "rank %zu: %s", rank, error->text);
        }
    }
    *placement = (lb_placement){(uint32_t)request->rank, (uint32_t)request->ranks, hosts};
    return true;
}

/* A client that subscribes again joins before it leaves, so that its job keeps its circuits. */
static bool subscribe(lb_api_client *client, const void *request, lb_error *error)
{
    lb_controller *controller = client->controller;
    lb_placement placement = {0};
    if (!read_placement(controller->topology, request, &placement, error))
        return false;
    lb_debug("rank %u of %u subscribes from h%u", placement.rank, placement.ranks,
             placement.hosts[placement.rank]);
    if (!controller->replanner.jobs)
        lb_controller_restart_cycle(controller);
    lb_layout layout = lb_layout_of(controller->topology, placement.hosts, placement.ranks);
    lb_live_job *job = lb_live_planning_join(&controller->replanner, layout.has);
    lb_layout_clear(&layout);
    lb_planned_job *planned = lb_controller_plan_for(controller, &placement);
    lb_api_unsubscribe(client);
    client->subscription =
        (lb_api_subscription){.placement = placement, .job = job, .planned = planned};
    client->awaits = LB_AWAITS_PLAN;
    send_first_table(client);
    return true;
}

const lb_api_operation lb_op_routes = {
    .name = "routes",
    .request = &routes_type,
    .hint = "\"rank\" must be a number, and \"hosts\" the name of each rank's host, such as \"h0\"",
    .run = subscribe,
};

#define DEMAND_HINT "\"sent\" must be a list of pairs of a rank and its bytes"

typedef struct {
    json_t *sent, *apart, *small;
} demand_request;

static const lb_record_type demand_type =
    LB_RECORD_TYPE(demand_request, LB_FIELD(demand_request, sent),
                   LB_FIELD(demand_request, apart, .optional = true),
                   LB_FIELD(demand_request, small, .optional = true));

static bool report_list(lb_api_client *client, const json_t *list, const char *key,
                        lb_demand_kind kind, lb_error *error)
{
    const lb_placement *job = &client->subscription.placement;
    if (list && !json_is_array(list))
        return lb_bad_input(error, "\"%s\" must be a list of pairs of a rank and its bytes", key);
    for (size_t i = 0; i < json_array_size(list); i++) {
        json_int_t to = 0;
        json_int_t bytes = 0;
        if (json_unpack(json_array_get(list, i), "[II!]", &to, &bytes) != 0 ||
            (uint64_t)to >= job->ranks || bytes < 0)
            return lb_bad_input(error, "entry %zu of \"%s\" is not a rank and its bytes", i, key);
        lb_controller_report(client->controller, client->subscription.job,
                             (lb_host_pair){job->hosts[job->rank], job->hosts[to]}, kind,
                             (double)bytes);
    }
    return true;
}

static bool report_demand(lb_api_client *client, const void *decoded, lb_error *error)
{
    const demand_request *request = decoded;
    if (!is_subscribed(client))
        return lb_bad_input(error, "only a rank reports demand; ask for its routes first");
    if (!report_list(client, request->sent, "sent", LB_DEMAND_LARGE, error) ||
        !report_list(client, request->apart, "apart", LB_DEMAND_APART, error) ||
        !report_list(client, request->small, "small", LB_DEMAND_SMALL, error))
        return false;
    lb_api_reply(client, NULL);
    return true;
}

const lb_api_operation lb_op_demand = {"demand", &demand_type, DEMAND_HINT, report_demand};

static size_t end_at(const lb_api_client *client, const lb_circuit *circuit)
{
    const lb_placement *job = &client->subscription.placement;
    return circuit->hosts[1] == job->hosts[job->rank];
}

bool lb_api_may_send_over(const lb_api_client *client, const lb_circuit *circuit)
{
    const lb_api_subscription *subscription = &client->subscription;
    if (!subscription->sent.routes)
        return false;
    if (lb_circuits_are_switched(client->controller->topology))
        return subscription->undrained != 0;
    size_t end = end_at(client, circuit);
    return circuit->hosts[end] == subscription->placement.hosts[subscription->placement.rank] &&
           (!circuit->drain.is_on || subscription->drained[circuit->ports[end]] != circuit->id);
}

typedef struct {
    char *local;
} drained_request;

static const lb_record_type drained_type =
    LB_RECORD_TYPE(drained_request, LB_FIELD(drained_request, local));

static bool report_drained(lb_api_client *client, const void *decoded, lb_error *error)
{
    const drained_request *request = decoded;
    const lb_circuit_table *table = &client->controller->circuits;
    struct in_addr local;
    if (!is_subscribed(client) || inet_pton(AF_INET, request->local, &local) != 1)
        return lb_bad_input(error, "only a rank says that it has drained a circuit, and names its "
                                   "own IPv4 address on that");
    client->subscription.undrained &= ~port_bit(ntohl(local.s_addr));
    for (size_t i = 0; i < table->count && !lb_circuits_are_switched(table->topology); i++) {
        const lb_circuit *each = &table->circuits[i];
        size_t end = end_at(client, each);
        if (each->drain.is_on &&
            lb_circuit_address(table->topology, each, end) == ntohl(local.s_addr))
            client->subscription.drained[each->ports[end]] = each->id;
    }
    if (client->subscription.sent.draining_count > 0)
        client->subscription.drained_change = client->controller->scheduling.changes;
    lb_controller_sender_left(client->controller);
    lb_api_reply(client, NULL);
    return true;
}

const lb_api_operation lb_op_drained = {"drained", &drained_type, "\"local\" must be an address",
                                        report_drained};
