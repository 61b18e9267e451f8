#include "common/routes.h"

#include <arpa/inet.h>

#include "common/channel.h"
#include "common/memory.h"

json_t *lb_routes_request(uint32_t rank, const char *const *hosts, size_t ranks)
{
    json_t *names = json_array();
    for (size_t i = 0; i < ranks; i++)
        json_array_append_new(names, json_string(hosts[i]));
    return json_pack("{ss sI so}", "op", "routes", "rank", (json_int_t)rank, "hosts", names);
}

static json_t *address_to_json(uint32_t address)
{
    char text[INET_ADDRSTRLEN];
    struct in_addr wire = {.s_addr = htonl(address)};
    return address ? json_string(inet_ntop(AF_INET, &wire, text, sizeof text)) : NULL;
}

json_t *lb_routes_reply(const lb_route_table *table)
{
    json_t *routes = json_array();
    for (size_t i = 0; i < table->count; i++) {
        const lb_route *route = &table->routes[i];
        json_array_append_new(routes, json_pack("{sI sI so* so*}", "to", (json_int_t)route->to,
                                                "via", (json_int_t)route->via, "local",
                                                address_to_json(route->local), "remote",
                                                address_to_json(route->remote)));
    }
    return json_pack("{sb sI so}", "ok", true, "threshold", (json_int_t)table->threshold, "routes",
                     routes);
}

static bool parse_address(const char *text, uint32_t *address)
{
    struct in_addr wire = {0};
    if (text && inet_pton(AF_INET, text, &wire) != 1)
        return false;
    *address = ntohl(wire.s_addr);
    return true;
}

static bool parse_route(json_t *entry, size_t ranks, lb_route *route)
{
    json_int_t to = 0;
    json_int_t via = 0;
    const char *local = NULL;
    const char *remote = NULL;
    if (json_unpack(entry, "{sI sI s?s s?s}", "to", &to, "via", &via, "local", &local, "remote",
                    &remote) != 0)
        return false;
    *route = (lb_route){.to = (uint32_t)to, .via = (uint32_t)via};
    return (size_t)to < ranks && (size_t)via < ranks && !local == !remote &&
           parse_address(local, &route->local) && parse_address(remote, &route->remote);
}

bool lb_routes_parse(const json_t *reply, size_t ranks, lb_route_table *table, lb_error *error)
{
    if (!lb_reply_ok(reply, error))
        return false;
    const json_t *threshold = json_object_get(reply, "threshold");
    const json_t *routes = json_object_get(reply, "routes");
    if (!json_is_integer(threshold) || json_integer_value(threshold) < 0 || !json_is_array(routes))
        return lb_fail(error, "the forwarding table lacks its threshold or its routes");
    *table = (lb_route_table){.threshold = (uint64_t)json_integer_value(threshold),
                              .count = json_array_size(routes),
                              .routes = lb_calloc(json_array_size(routes), sizeof(lb_route))};
    for (size_t i = 0; i < table->count; i++) {
        if (!parse_route(json_array_get(routes, i), ranks, &table->routes[i])) {
            lb_routes_clear(table);
            return lb_fail(error, "entry %zu of the forwarding table is no route among %zu ranks",
                           i, ranks);
        }
    }
    return true;
}

void lb_routes_clear(lb_route_table *table)
{
    free(table->routes);
    *table = (lb_route_table){0};
}
