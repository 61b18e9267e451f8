/* The requests with which a user steers traffic: they set and list routes, and read the demand. */
#include "controller/api/requests.h"

typedef struct {
    json_t *routes;
} set_request;

static const lb_record_type set_type = LB_RECORD_TYPE(set_request, LB_FIELD(set_request, routes));

static bool list_routes(lb_api_client *client, const void *request, lb_error *error)
{
    (void)request, (void)error;
    const lb_controller *controller = client->controller;
    lb_api_reply(client,
                 json_pack("{sb so}", "ok", true, "routes",
                           lb_host_routes_json(controller->topology, &controller->user_routes)));
    return true;
}

const lb_api_operation lb_op_route_list = {.name = "route-list", .run = list_routes};

static bool set_routes(lb_api_client *client, const void *decoded, lb_error *error)
{
    const set_request *request = decoded;
    return lb_controller_set_routes(client->controller, request->routes, error) &&
           list_routes(client, NULL, error);
}

const lb_api_operation lb_op_route_set = {"route-set", &set_type,
                                          "\"routes\" must be a list of routes", set_routes};

static bool list_demand(lb_api_client *client, const void *request, lb_error *error)
{
    (void)request, (void)error;
    const lb_topology *topology = client->controller->topology;
    const uint64_t *bytes = lb_controller_watch_demand(client->controller);
    json_t *list = json_array();
    for (uint32_t from = 0; from < topology->host_count; from++)
        for (uint32_t to = 0; to < topology->host_count; to++, bytes++)
            if (*bytes)
                json_array_append_new(
                    list, json_pack("{ss ss sI}", "from", topology->nodes[from].name, "to",
                                    topology->nodes[to].name, "bytes", (json_int_t)*bytes));
    lb_api_reply(client, json_pack("{sb so}", "ok", true, "demand", list));
    return true;
}

const lb_api_operation lb_op_demand_list = {.name = "demand-list", .run = list_demand};
