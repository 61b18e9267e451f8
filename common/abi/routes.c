#include "common/abi/routes.h"

#include <arpa/inet.h>
#include <string.h>
#include <sys/param.h>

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

static json_t *bytes_to_json(const uint64_t *bytes, size_t ranks)
{
    json_t *sent = json_array();
    for (size_t rank = 0; rank < ranks; rank++)
        if (bytes[rank] > 0)
            json_array_append_new(sent,
                                  json_pack("[II]", (json_int_t)rank, (json_int_t)bytes[rank]));
    return sent;
}

json_t *lb_routes_demand(const uint64_t *bytes, size_t ranks)
{
    return json_pack("{ss so so so}", "op", "demand", "sent",
                     bytes_to_json(bytes + LB_DEMAND_LARGE * ranks, ranks), "apart",
                     bytes_to_json(bytes + LB_DEMAND_APART * ranks, ranks), "small",
                     bytes_to_json(bytes + LB_DEMAND_SMALL * ranks, ranks));
}

json_t *lb_routes_drained(uint32_t local)
{
    return json_pack("{ss so}", "op", "drained", "local", address_to_json(local));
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

static json_t *transit_to_json(const lb_route_table *table)
{
    json_t *list = routes_to_json(table->transit, table->transit_count);
    for (size_t i = 0; i < table->transit_count; i++)
        json_object_set_new(json_array_get(list, i), "from", json_integer(table->transit[i].from));
    return list;
}

static json_t *circuits_to_json(const lb_route *circuits, size_t count)
{
    json_t *list = count ? json_array() : NULL;
    for (size_t i = 0; i < count; i++)
        json_array_append_new(list,
                              json_pack("{so so}", "local", address_to_json(circuits[i].local),
                                        "remote", address_to_json(circuits[i].remote)));
    return list;
}

json_t *lb_routes_reply(const lb_route_table *table)
{
    json_t *near = table->near_count ? json_array() : NULL;
    for (size_t i = 0; i < table->near_count; i++)
        json_array_append_new(near, json_integer(table->near[i]));
    return json_pack("{sb sI so* so so* so* so* so* so* so* so* so* so* so*}", "ok", true,
                     "threshold", (json_int_t)table->threshold, "direct_threshold",
                     table->direct_threshold < table->threshold
                         ? json_integer((json_int_t)table->direct_threshold)
                         : NULL,
                     "routes", routes_to_json(table->routes, table->count), "own",
                     table->own ? routes_to_json(table->own, table->own_count) : NULL, "transit",
                     table->transit_count ? transit_to_json(table) : NULL, "draining",
                     circuits_to_json(table->draining, table->draining_count), "spare",
                     circuits_to_json(table->spare, table->spare_count), "report_every_ns",
                     unless_zero(table->report_every), "near", near, "tree_rate",
                     unless_zero((json_int_t)table->tree_rate), "circuit_rate",
                     unless_zero((json_int_t)table->circuit_rate), "has_relays",
                     table->has_relays ? json_true() : NULL, "schedule_window",
                     unless_zero((json_int_t)table->schedule_window));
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
    json_int_t from = 0;
    int parts = 0;
    const char *local = NULL;
    const char *remote = NULL;
    if (json_unpack(entry, "{sI sI s?s s?s s?i s?I}", "to", &to, "via", &via, "local", &local,
                    "remote", &remote, "parts", &parts, "from", &from) != 0)
        return false;
    *route = (lb_route){
        .to = (uint32_t)to, .via = (uint32_t)via, .parts = (uint32_t)parts, .from = (uint32_t)from};
    return (size_t)to < ranks && (size_t)via < ranks && (size_t)from < ranks && !local == !remote &&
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

static bool parse_circuits(const json_t *reply, const char *key, lb_route **circuits, size_t *count,
                           lb_error *error)
{
    const json_t *list = json_object_get(reply, key);
    *count = json_array_size(list);
    *circuits = list ? lb_calloc(*count, sizeof **circuits) : NULL;
    for (size_t i = 0; i < *count && list; i++) {
        const char *local = NULL;
        const char *remote = NULL;
        if (json_unpack(json_array_get(list, i), "{ss ss}", "local", &local, "remote", &remote) !=
                0 ||
            !parse_address(local, &(*circuits)[i].local) ||
            !parse_address(remote, &(*circuits)[i].remote))
            return lb_fail(error, "entry %zu of the forwarding table's \"%s\" is no circuit", i,
                           key);
    }
    return true;
}

static bool parse_near(const json_t *list, size_t ranks, lb_route_table *table, lb_error *error)
{
    table->near_count = json_array_size(list);
    table->near = lb_calloc(table->near_count + 1, sizeof *table->near);
    for (size_t i = 0; i < table->near_count; i++) {
        const json_t *rank = json_array_get(list, i);
        if (!json_is_integer(rank) || (uint64_t)json_integer_value(rank) >= ranks)
            return lb_fail(error, "entry %zu of the forwarding table's \"near\" is no rank", i);
        table->near[i] = (uint32_t)json_integer_value(rank);
    }
    return true;
}

bool lb_routes_parse(const json_t *reply, size_t ranks, lb_route_table *table, lb_error *error)
{
    if (!lb_reply_ok(reply, error))
        return false;
    json_int_t threshold = 0;
    json_int_t direct_threshold = INT64_MAX;
    json_int_t report_every = 0;
    json_int_t tree_rate = 0;
    json_int_t circuit_rate = 0;
    json_int_t window = 0;
    json_t *routes = NULL;
    json_t *own = NULL;
    json_t *near = NULL;
    if (json_unpack((json_t *)reply, "{sI s?I so s?o s?I s?o s?I s?I s?I}", "threshold", &threshold,
                    "direct_threshold", &direct_threshold, "routes", &routes, "own", &own,
                    "report_every_ns", &report_every, "near", &near, "tree_rate", &tree_rate,
                    "circuit_rate", &circuit_rate, "schedule_window", &window) != 0 ||
        (threshold | direct_threshold | report_every | tree_rate | circuit_rate | window) < 0 ||
        !json_is_array(routes) || (own && !json_is_array(own)))
        return lb_fail(error, "the forwarding table lacks its threshold or its routes, or has a "
                              "value of the wrong type");
    *table = (lb_route_table){.threshold = (uint64_t)threshold,
                              .direct_threshold = (uint64_t)MIN(direct_threshold, threshold),
                              .report_every = report_every,
                              .tree_rate = (uint64_t)tree_rate,
                              .circuit_rate = (uint64_t)circuit_rate,
                              .schedule_window = (uint64_t)window,
                              .has_relays = json_is_true(json_object_get(reply, "has_relays"))};
    bool valid =
        parse_routes(routes, ranks, &table->routes, &table->count, error) &&
        parse_routes(own, ranks, &table->own, &table->own_count, error) &&
        parse_routes(json_object_get(reply, "transit"), ranks, &table->transit,
                     &table->transit_count, error) &&
        parse_circuits(reply, "draining", &table->draining, &table->draining_count, error) &&
        parse_circuits(reply, "spare", &table->spare, &table->spare_count, error) &&
        parse_near(near, ranks, table, error);
    if (!valid)
        lb_routes_clear(table);
    return valid;
}

static bool are_same(const lb_route *one, size_t count, const lb_route *other, size_t other_count)
{
    return count == other_count && (!one || !other || memcmp(one, other, count * sizeof *one) == 0);
}

bool lb_routes_are_same(const lb_route_table *one, const lb_route_table *other)
{
    return one->threshold == other->threshold && one->circuit_rate == other->circuit_rate &&
           one->schedule_window == other->schedule_window && one->tree_rate == other->tree_rate &&
           one->has_relays == other->has_relays && one->report_every == other->report_every &&
           !one->own == !other->own &&
           are_same(one->routes, one->count, other->routes, other->count) &&
           are_same(one->own, one->own_count, other->own, other->own_count) &&
           are_same(one->transit, one->transit_count, other->transit, other->transit_count) &&
           are_same(one->spare, one->spare_count, other->spare, other->spare_count) &&
           are_same(one->draining, one->draining_count, other->draining, other->draining_count);
}

void lb_routes_clear(lb_route_table *table)
{
    free(table->transit);
    free(table->draining);
    free(table->spare);
    free(table->routes);
    free(table->own);
    free(table->near);
    *table = (lb_route_table){0};
}
