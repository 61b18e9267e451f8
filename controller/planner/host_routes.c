#include "controller/planner/host_routes.h"

#include <stdlib.h>

#include "common/memory.h"
#include "controller/planner/sorting.h"

#define EXAMPLE "{\"hosts\": [\"h0\", \"h3\", \"h7\"], \"share\": 0.5}"
#define MIN_SHARE 0.001
#define ROUNDING 1e-9

static bool passes(const lb_host_route *route, uint32_t host)
{
    for (size_t i = 0; i < route->count; i++)
        if (route->hosts[i] == host)
            return true;
    return false;
}

static bool parse_hosts(const lb_topology *topology, const json_t *names, lb_host_route *route,
                        lb_error *error)
{
    if (json_array_size(names) < 2 || json_array_size(names) > LB_MAX_HOPS + 1)
        return lb_bad_input(error, "list from 2 to %d hosts, from the sender to the destination",
                            LB_MAX_HOPS + 1);
    route->hosts = lb_calloc(json_array_size(names), sizeof *route->hosts);
    for (; route->count < json_array_size(names); route->count++) {
        const char *name = json_string_value(json_array_get(names, route->count));
        uint32_t host = 0;
        if (!name)
            return lb_bad_input(error, "write each host as its name, such as \"h0\"");
        if (!lb_topology_host(topology, name, &host, error))
            return false;
        if (passes(route, host))
            return lb_bad_input(error, "it passes h%u twice; leave the loop out", host);
        route->hosts[route->count] = host;
    }
    return true;
}

static bool parse_route(const lb_topology *topology, json_t *entry, lb_host_route *route,
                        lb_error *error)
{
    json_t *names = NULL;
    if (json_unpack(entry, "{so s?F!}", "hosts", &names, "share", &route->share) != 0)
        return lb_bad_input(error, "write it like " EXAMPLE);
    if (json_object_get(entry, "share") && !(route->share >= MIN_SHARE && route->share <= 1))
        return lb_bad_input(error, "its share is %g; write one from %g to 1", route->share,
                            MIN_SHARE);
    return parse_hosts(topology, names, route, error);
}

/* Of one pair's routes, no two have the same first hop. */
static int compare_routes(const void *one, const void *other)
{
    const lb_host_route *a = one;
    const lb_host_route *b = other;
    return lb_compare_keys((uint64_t[]){a->hosts[0], lb_host_route_end(a), a->hosts[1]},
                           (uint64_t[]){b->hosts[0], lb_host_route_end(b), b->hosts[1]}, 3);
}

/* A relay knows only a frame's sender and destination, so it could not tell two routes apart. */
static bool check_apart(const lb_host_route *a, const lb_host_route *b, lb_error *error)
{
    for (size_t i = 1; i + 1 < a->count; i++)
        if (passes(b, a->hosts[i]))
            return lb_bad_input(error, "two of them pass h%u; give each its own relays",
                                a->hosts[i]);
    return a->count > 2 || b->count > 2 ||
           lb_bad_input(error, "two of them go there directly; keep one");
}

static bool complete_pair(lb_host_route *routes, size_t count, lb_error *error)
{
    double rest = 1;
    size_t open = 0;
    for (size_t i = 0; i < count; i++) {
        rest -= routes[i].share;
        open += routes[i].share == 0;
        for (size_t k = 0; k < i; k++)
            if (!check_apart(&routes[i], &routes[k], error))
                return false;
    }
    if (rest < (double)open * MIN_SHARE - ROUNDING)
        return lb_bad_input(error, "their shares add up to %g%s; lower them", 1 - rest,
                            open ? ", and leave nothing for those without one" : "");
    for (size_t i = 0; i < count; i++)
        if (routes[i].share == 0)
            routes[i].share = rest / (double)open;
    return true;
}

static bool parse_all(const lb_topology *topology, const json_t *list, lb_host_routes *routes,
                      lb_error *error)
{
    if (!json_is_array(list))
        return lb_bad_input(error, "routes are a list, such as [" EXAMPLE "]");
    routes->all = lb_calloc(json_array_size(list) + 1, sizeof *routes->all);
    for (size_t i = 0; i < json_array_size(list); i++)
        if (!parse_route(topology, json_array_get(list, i), &routes->all[routes->count++], error))
            return lb_bad_input(error, "route %zu: %s", i + 1, error->text);
    qsort(routes->all, routes->count, sizeof *routes->all, compare_routes);
    for (size_t i = 0, count = 0; i < routes->count; i += count) {
        uint32_t from = routes->all[i].hosts[0];
        uint32_t to = lb_host_route_end(&routes->all[i]);
        count = lb_host_routes_between(routes, from, to, &(const lb_host_route *){NULL});
        if (!complete_pair(&routes->all[i], count, error))
            return lb_bad_input(error, "the routes from h%u to h%u: %s", from, to, error->text);
    }
    return true;
}

bool lb_host_routes_parse(const lb_topology *topology, const json_t *list, lb_host_routes *routes,
                          lb_error *error)
{
    *routes = (lb_host_routes){0};
    bool parsed = parse_all(topology, list, routes, error);
    if (!parsed)
        lb_host_routes_clear(routes);
    return parsed;
}

json_t *lb_host_routes_json(const lb_topology *topology, const lb_host_routes *routes)
{
    json_t *list = json_array();
    for (size_t i = 0; i < routes->count; i++) {
        const lb_host_route *route = &routes->all[i];
        json_t *names = json_array();
        for (size_t k = 0; k < route->count; k++)
            json_array_append_new(names, json_string(topology->nodes[route->hosts[k]].name));
        json_array_append_new(list, json_pack("{so sf}", "hosts", names, "share", route->share));
    }
    return list;
}

void lb_host_routes_clear(lb_host_routes *routes)
{
    for (size_t i = 0; i < routes->count; i++)
        free(routes->all[i].hosts);
    free(routes->all);
    *routes = (lb_host_routes){0};
}

size_t lb_host_routes_between(const lb_host_routes *routes, uint32_t from, uint32_t to,
                              const lb_host_route **first)
{
    lb_host_route least = {(uint32_t[]){from, 0, to}, .count = 3};
    size_t low = lb_lower_bound(&least, routes->all, routes->count, sizeof least, compare_routes);
    size_t end = low;
    while (end < routes->count && routes->all[end].hosts[0] == from &&
           lb_host_route_end(&routes->all[end]) == to)
        end++;
    *first = end > low ? &routes->all[low] : NULL;
    return end - low;
}

bool lb_host_route_is_within(const lb_host_route *route, const bool *hosts)
{
    for (size_t i = 0; i < route->count; i++)
        if (!hosts[route->hosts[i]])
            return false;
    return true;
}
