#include "controller/optical/user_routes.h"

#include <math.h>
#include <stdlib.h>

#include "common/memory.h"
#include "controller/planner/job_layout.h"

typedef struct {
    const lb_host_routes *routes;
    const lb_circuit_table *circuits;
    const lb_placement *placement;
    lb_layout layout;
    uint32_t here;
    const lb_route_table *table; /* as it is without the user's routes */
    lb_route *own;               /* in the making */
    size_t own_count;
} router;

bool lb_user_routes_serve(const lb_host_routes *routes, const bool *hosts, lb_host_pair pair)
{
    const lb_host_route *first = NULL;
    size_t count = lb_host_routes_between(routes, pair.a, pair.b, &first);
    for (size_t i = 0; i < count; i++)
        if (lb_host_route_is_within(&first[i], hosts))
            return true;
    return false;
}

/* From this host to the next, over their oldest circuit or in their slices if they have any. */
static lb_route hop_to(const router *self, uint32_t next, uint32_t to)
{
    const lb_circuit_table *table = self->circuits;
    lb_route hop = {
        .to = to, .via = next == self->placement->hosts[to] ? to : self->layout.lowest_rank[next]};
    for (size_t i = 0; i < table->count && !hop.remote; i++) {
        const lb_circuit *each = &table->circuits[i];
        if (!lb_circuit_is_routed_over(table, each) ||
            !lb_same_hosts(lb_circuit_hosts(each), (lb_host_pair){self->here, next}))
            continue;
        size_t end = each->hosts[1] == self->here;
        hop.local = lb_circuit_address(table->topology, each, end);
        hop.remote = lb_circuit_address(table->topology, each, !end);
    }
    for (size_t i = 0; i < self->table->count && self->table->schedule_window; i++) {
        const lb_route *scheduled = &self->table->routes[i];
        if (self->placement->hosts[scheduled->to] == next)
            return (lb_route){hop.to, hop.via, scheduled->local, scheduled->remote, .parts = 0};
    }
    return hop;
}

static void add_own(router *self, lb_route route, long parts)
{
    route.parts = (uint32_t)parts;
    self->own = lb_realloc(self->own, self->own_count + 2, sizeof route);
    self->own[self->own_count++] = route;
}

/* Rounding the running sum leaves nothing over where the shares add up to 1. */
static void add_shares(router *self, uint32_t to)
{
    const lb_host_route *first = NULL;
    size_t count =
        lb_host_routes_between(self->routes, self->here, self->placement->hosts[to], &first);
    double sum = 0;
    long given = 0;
    for (size_t i = 0; i < count; i++) {
        if (!lb_host_route_is_within(&first[i], self->layout.has))
            continue;
        sum += first[i].share;
        long parts = lround(sum * LB_ROUTE_PARTS) - given;
        add_own(self, hop_to(self, first[i].hosts[1], to), parts);
        given += parts;
    }
    if (given < LB_ROUTE_PARTS)
        add_own(self, (lb_route){.to = to, .via = to}, LB_ROUTE_PARTS - given);
}

static void replace_own(router *self, lb_route_table *table)
{
    const lb_route *planned = table->own ? table->own : table->routes;
    size_t count = table->own ? table->own_count : table->count;
    self->own = lb_calloc(1, sizeof *self->own);
    for (uint32_t to = 0, i = 0; to < self->placement->ranks; to++) {
        bool is_served = lb_user_routes_serve(
            self->routes, self->layout.has, (lb_host_pair){self->here, self->placement->hosts[to]});
        if (is_served)
            add_shares(self, to);
        for (; i < count && planned[i].to == to; i++)
            if (!is_served)
                add_own(self, planned[i], table->own ? planned[i].parts : LB_ROUTE_PARTS);
    }
    free(table->own);
    table->own = self->own;
    table->own_count = self->own_count;
}

static void add_transit(const router *self, const lb_host_route *route, uint32_t next,
                        lb_route_table *table)
{
    const lb_placement *job = self->placement;
    for (uint32_t from = 0; from < job->ranks; from++) {
        for (uint32_t to = 0; to < job->ranks && job->hosts[from] == route->hosts[0]; to++) {
            if (job->hosts[to] != lb_host_route_end(route))
                continue;
            table->transit = lb_grown(table->transit, table->transit_count, sizeof(lb_route));
            table->transit[table->transit_count] = hop_to(self, next, to);
            table->transit[table->transit_count++].from = from;
        }
    }
}

void lb_user_routes_add(const lb_host_routes *routes, const lb_circuit_table *circuits,
                        const lb_placement *placement, lb_route_table *table)
{
    if (routes->count == 0)
        return;
    router self = {routes,
                   circuits,
                   placement,
                   lb_layout_of(circuits->topology, placement->hosts, placement->ranks),
                   .here = placement->hosts[placement->rank],
                   .table = table};
    replace_own(&self, table);
    bool relays = self.layout.lowest_rank[self.here] == placement->rank;
    for (const lb_host_route *each = routes->all; each < routes->all + routes->count; each++) {
        if (!lb_host_route_is_within(each, self.layout.has))
            continue;
        table->has_relays |= each->count > 2;
        for (size_t i = 1; relays && i + 1 < each->count; i++)
            if (each->hosts[i] == self.here)
                add_transit(&self, each, each->hosts[i + 1], table);
    }
    lb_layout_clear(&self.layout);
}
