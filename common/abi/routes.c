#include "common/abi/routes.h"

#include <arpa/inet.h>

#include "common/ipc/channel.h"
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
    struct in_addr in = {.s_addr = htonl(address)};
    return address ? json_string(inet_ntop(AF_INET, &in, text, sizeof text)) : NULL;
}

json_t *lb_routes_demand(const uint64_t *bytes, size_t ranks)
{
    json_t *sent = json_array();
    for (size_t rank = 0; rank < ranks; rank++)
        if (bytes[rank] > 0)
            json_array_append_new(sent,
                                  json_pack("[II]", (json_int_t)rank, (json_int_t)bytes[rank]));
    return json_pack("{ss so}", "op", "demand", "sent", sent);
}

static json_t *unless_zero(json_int_t number)
{
    return number ? json_integer(number) : NULL;
}

static json_t *routes_to_json(const lb_route *routes, size_t count)
{
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++) {
        const lb_route *route = &routes[i];
        json_array_append_new(list, json_pack("{sI sI so* so* so*}", "to", (json_int_t)route->to,
                                              "via", (json_int_t)route->via, "local",
                                              address_to_json(route->local), "remote",
                                              address_to_json(route->remote), "parts",
                                              unless_zero(route->parts)));
    }
    return list;
}

json_t *lb_routes_reply(const lb_route_table *table)
{
    return json_pack("{sb sI so so* so*}", "ok", true, "threshold", (json_int_t)table->threshold,
                     "routes", routes_to_json(table->routes, table->count), "own",
                     table->own ? routes_to_json(table->own, table->own_count) : NULL,
                     "report_every_ns", unless_zero(table->report_every));
}

static bool parse_address(const char *text, uint32_t *address)
{
    struct in_addr in = {0};
    if (text && inet_pton(AF_INET, text, &in) != 1)
        return false;
    *address = ntohl(in.s_addr);
    return true;
}

static bool parse_route(json_t *entry, size_t ranks, lb_route *route)
{
    json_int_t to = 0;
    json_int_t via = 0;
    int parts = 0;
    const char *local = NULL;
    const char *remote = NULL;
    if (json_unpack(entry, "{sI sI s?s s?s s?i}", "to", &to, "via", &via, "local", &local, "remote",
                    &remote, "parts", &parts) != 0)
        return false;
    *route = (lb_route){.to = (uint32_t)to, .via = (uint32_t)via, .parts = (uint32_t)parts};
    return (size_t)to < ranks && (size_t)via < ranks && !local == !remote &&
           route->parts <= LB_ROUTE_PARTS && parse_address(local, &route->local) &&
           parse_address(remote, &route->remote);
}

static bool parse_routes(const json_t *list, size_t ranks, lb_route **routes, size_t *count,
                         lb_error *error)
{
    *count = json_array_size(list);
    *routes = list ? lb_calloc(*count, sizeof **routes) : NULL;
    for (size_t i = 0; i < *count && list; i++)
        if (!parse_route(json_array_get(list, i), ranks, &(*routes)[i]))
            return lb_fail(error, "entry %zu of the forwarding table is no route among %zu ranks",
                           i, ranks);
    return true;
}

bool lb_routes_parse(const json_t *reply, size_t ranks, lb_route_table *table, lb_error *error)
{
    if (!lb_reply_ok(reply, error))
        return false;
    json_int_t threshold = 0;
    json_int_t report_every = 0;
    json_t *routes = NULL;
    json_t *own = NULL;
    if (json_unpack((json_t *)reply, "{sI so s?o s?I}", "threshold", &threshold, "routes", &routes,
                    "own", &own, "report_every_ns", &report_every) != 0 ||
        threshold < 0 || report_every < 0 || !json_is_array(routes) || (own && !json_is_array(own)))
        return lb_fail(error, "the forwarding table lacks its threshold or its routes, or has a "
                              "value of the wrong type");
    *table = (lb_route_table){.threshold = (uint64_t)threshold, .report_every = report_every};
    bool valid = parse_routes(routes, ranks, &table->routes, &table->count, error) &&
                 parse_routes(own, ranks, &table->own, &table->own_count, error);
    if (!valid)
        lb_routes_clear(table);
    return valid;
}

void lb_routes_clear(lb_route_table *table)
{
    free(table->routes);
    free(table->own);
    *table = (lb_route_table){0};
}
