#include "controller/optical/subscriber.h"

#include <string.h>

#include "common/memory.h"

struct lb_subscriber {
    lb_placement placement;
    lb_route_table sent; /* its routes are NULL before the first */
};

static bool read_hosts(const lb_topology *topology, const json_t *names, uint32_t *hosts,
                       lb_error *error)
{
    for (size_t rank = 0; rank < json_array_size(names); rank++) {
        const char *name = json_string_value(json_array_get(names, rank));
        if (!name)
            return lb_bad_input(error, "the host of rank %zu must be a name, such as \"h0\"", rank);
        if (!lb_topology_host(topology, name, &hosts[rank], error))
            return lb_bad_input(error, "rank %zu: %s", rank, error->text);
    }
    return true;
}

static bool check_ranks(const json_t *rank, size_t ranks, lb_error *error)
{
    if (ranks == 0 || ranks > LB_MAX_RANKS)
        return lb_bad_input(error, "\"hosts\" must list the host of each of 1 to %d ranks",
                            LB_MAX_RANKS);
    if (!json_is_integer(rank) || (uint64_t)json_integer_value(rank) >= ranks)
        return lb_bad_input(error, "\"rank\" must be a number from 0 to %zu", ranks - 1);
    return true;
}

lb_subscriber *lb_subscriber_new(const lb_topology *topology, const json_t *request,
                                 lb_error *error)
{
    const json_t *rank = json_object_get(request, "rank");
    const json_t *names = json_object_get(request, "hosts");
    size_t ranks = json_array_size(names);
    if (!check_ranks(rank, ranks, error))
        return NULL;
    lb_subscriber *subscription = lb_calloc(1, sizeof *subscription);
    subscription->placement = (lb_placement){.rank = (uint32_t)json_integer_value(rank),
                                             .ranks = (uint32_t)ranks,
                                             .hosts = lb_calloc(ranks, sizeof(uint32_t))};
    if (read_hosts(topology, names, subscription->placement.hosts, error))
        return subscription;
    lb_subscriber_free(subscription);
    return NULL;
}

void lb_subscriber_free(lb_subscriber *subscription)
{
    if (!subscription)
        return;
    free(subscription->placement.hosts);
    lb_routes_clear(&subscription->sent);
    free(subscription);
}

const lb_placement *lb_subscriber_placement(const lb_subscriber *subscription)
{
    return &subscription->placement;
}

static bool are_same(const lb_route *one, size_t count, const lb_route *other, size_t other_count)
{
    return count == other_count && (count == 0 || memcmp(one, other, count * sizeof *one) == 0);
}

json_t *lb_subscriber_update(lb_subscriber *subscription, lb_forwarding *forwarding,
                             lb_time report_every)
{
    lb_route_table table = lb_forwarding_table(forwarding, &subscription->placement);
    lb_route_table *sent = &subscription->sent;
    table.report_every = report_every;
    bool same = sent->routes && are_same(sent->routes, sent->count, table.routes, table.count) &&
                are_same(sent->own, sent->own_count, table.own, table.own_count);
    lb_routes_clear(sent);
    *sent = table;
    return same ? NULL : lb_routes_reply(sent);
}
