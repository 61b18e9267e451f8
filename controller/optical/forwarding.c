#include "controller/optical/forwarding.h"

#include <assert.h>
#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "common/memory.h"
#include "controller/optical/scheduling.h"
#include "controller/optical/user_routes.h"
#include "controller/planner/job_layout.h"
#include "controller/planner/shortest_paths.h"

enum {
    CACHED_JOBS = 8
};

/* The circuits that a job can use. */
typedef struct {
    bool *hosts;
    lb_paths *paths;          /* over all but those that carry shares */
    lb_circuit_ends *planned; /* those that carry shares */
    lb_crossings crossings;   /* the two directions of each of those */
    lb_paths *unplanned;      /* over all but the planned ones */
    lb_circuit_ends *fixed;   /* those that are not planned */
    size_t fixed_count;
    bool has_circuits, has_relays;
} job_view;

struct lb_forwarding {
    const lb_circuit_table *circuits;
    lb_circuit_rule rule;
    const lb_splits *splits;
    const lb_host_routes *user_routes; /* or NULL */
    const lb_scheduling *scheduling;   /* or NULL */
    job_view jobs[CACHED_JOBS];
    size_t oldest;
    lb_switching switching; /* all zeros until it is needed */
};

lb_forwarding *lb_forwarding_new(const lb_circuit_table *circuits, lb_circuit_rule rule)
{
    lb_forwarding *forwarding = lb_calloc(1, sizeof *forwarding);
    forwarding->circuits = circuits;
    forwarding->rule = rule;
    return forwarding;
}

void lb_forwarding_use_splits(lb_forwarding *forwarding, const lb_splits *splits)
{
    forwarding->splits = splits;
    lb_forwarding_invalidate(forwarding);
}

void lb_forwarding_use_routes(lb_forwarding *forwarding, const lb_host_routes *routes)
{
    forwarding->user_routes = routes;
}

void lb_forwarding_use_schedule(lb_forwarding *forwarding, const lb_scheduling *scheduling)
{
    forwarding->scheduling = scheduling;
}

const lb_scheduling *lb_forwarding_scheduling(const lb_forwarding *forwarding)
{
    return forwarding->scheduling;
}

bool lb_forwarding_has_user_route(const lb_forwarding *forwarding, const bool *hosts,
                                  lb_host_pair pair)
{
    return forwarding->user_routes && lb_user_routes_serve(forwarding->user_routes, hosts, pair);
}

static void clear_view(job_view *job)
{
    free(job->hosts);
    lb_paths_free(job->paths);
    lb_paths_free(job->unplanned);
    free(job->planned);
    free(job->fixed);
    free(job->crossings.all);
    *job = (job_view){0};
}

void lb_forwarding_invalidate(lb_forwarding *forwarding)
{
    for (size_t i = 0; i < CACHED_JOBS; i++)
        clear_view(&forwarding->jobs[i]);
    lb_switching_clear(&forwarding->switching);
}

const lb_switching *lb_forwarding_switching(lb_forwarding *forwarding)
{
    if (!lb_circuits_are_switched(forwarding->circuits->topology))
        return NULL;
    if (!forwarding->switching.working.topology)
        forwarding->switching = lb_switching_of(forwarding->circuits);
    return &forwarding->switching;
}

void lb_forwarding_free(lb_forwarding *forwarding)
{
    lb_forwarding_invalidate(forwarding);
    free(forwarding);
}

static bool has_relayed_share(const lb_splits *splits, const lb_crossings *crossings)
{
    for (size_t i = 0; splits && i < splits->share_count; i++) {
        const lb_share *share = &splits->shares[i];
        const lb_crossing *crossing = lb_crossing_from(crossings, share->relay, share->to);
        if (crossing && (crossing->entry != share->from || crossing->exit != share->to))
            return true;
    }
    return false;
}

static job_view make_view(const lb_forwarding *forwarding, const bool *hosts)
{
    const lb_circuit_table *table = forwarding->circuits;
    size_t size = table->topology->host_count * sizeof *hosts;
    job_view job = {.hosts = memcpy(lb_malloc(size), hosts, size),
                    .planned = lb_calloc(table->count, sizeof(lb_circuit_ends))};
    lb_circuit_ends *others = lb_calloc(table->count, sizeof *others);
    lb_host_pair *pairs = lb_calloc(table->count, sizeof *pairs);
    size_t other_count = 0;
    size_t count = 0;
    for (size_t i = 0; i < table->count && !lb_circuits_are_switched(table->topology); i++) {
        const lb_circuit *each = &table->circuits[i];
        if (!lb_circuit_is_routed_over(table, each) || !hosts[each->hosts[0]] ||
            !hosts[each->hosts[1]])
            continue;
        lb_circuit_ends ends = {{each->hosts[0], each->hosts[1]}, {each->ports[0], each->ports[1]}};
        job.has_relays |= each->origin == LB_ORIGIN_PLANNED &&
                          (!forwarding->splits || forwarding->splits->shortest_paths);
        if (forwarding->splits && each->origin == LB_ORIGIN_PLANNED) {
            pairs[count] = lb_circuit_hosts(each);
            job.planned[count++] = ends;
        } else {
            others[other_count++] = ends;
        }
    }
    job.fixed = others;
    job.fixed_count = other_count;
    job.has_circuits = other_count + count > 0;
    job.unplanned = lb_paths_new(table->topology, others, other_count);
    if (forwarding->splits && forwarding->splits->shortest_paths)
        while (count > 0)
            others[other_count++] = job.planned[--count];
    job.paths = lb_paths_new(table->topology, others, other_count);
    job.crossings = lb_crossings_of(table->topology, pairs, count);
    job.has_relays |= has_relayed_share(forwarding->splits, &job.crossings);
    free(pairs);
    return job;
}

static const job_view *view_of(lb_forwarding *forwarding, const bool *hosts)
{
    size_t size = forwarding->circuits->topology->host_count * sizeof *hosts;
    for (size_t i = 0; i < CACHED_JOBS; i++)
        if (forwarding->jobs[i].hosts && memcmp(forwarding->jobs[i].hosts, hosts, size) == 0)
            return &forwarding->jobs[i];
    job_view *job = &forwarding->jobs[forwarding->oldest++ % CACHED_JOBS];
    clear_view(job);
    *job = make_view(forwarding, hosts);
    return job;
}

bool lb_forwarding_has_path(lb_forwarding *forwarding, const bool *hosts, uint32_t from,
                            uint32_t to)
{
    return lb_paths_size(view_of(forwarding, hosts)->paths, from, to, &(lb_path_size){0});
}

/* Finds a circuit of the user's between the two hosts. */
static bool find_fixed_circuit(const job_view *job, lb_host_pair pair, lb_path_hop *hop)
{
    for (const lb_circuit_ends *each = job->fixed; each < job->fixed + job->fixed_count; each++) {
        size_t end = each->hosts[1] == pair.a;
        if (each->hosts[end] == pair.a && each->hosts[!end] == pair.b) {
            *hop = (lb_path_hop){pair.b, each->ports[end], each->ports[!end]};
            return true;
        }
    }
    return false;
}

bool lb_forwarding_is_provided_for(lb_forwarding *forwarding, const bool *hosts, lb_host_pair pair,
                                   bool is_large)
{
    const lb_switching *switching = lb_forwarding_switching(forwarding);
    lb_packet_route route;
    if (switching)
        return lb_fabric_route(&switching->fixed, pair.a, pair.b, &route);
    const job_view *job = view_of(forwarding, hosts);
    return (is_large && lb_paths_size(job->unplanned, pair.a, pair.b, &(lb_path_size){0})) ||
           (forwarding->rule.inside_leaves && find_fixed_circuit(job, pair, &(lb_path_hop){0}));
}

/* One rank's table in the making. */
typedef struct {
    const lb_topology *topology;
    const lb_placement *placement;
    lb_layout layout;
    const job_view *job;
    lb_circuit_rule rule;
    uint32_t here;
    lb_route_table table;
} table_builder;

static uint32_t address_of(const lb_topology *topology, uint32_t host, uint32_t port)
{
    return port == LB_TREE_HOP ? 0 : lb_topology_optical_link(topology, host, port)->lower.address;
}

static lb_route route_by(const table_builder *builder, uint32_t to, lb_path_hop hop)
{
    return (lb_route){.to = to,
                      .via = hop.host == builder->placement->hosts[to]
                                 ? to
                                 : builder->layout.lowest_rank[hop.host],
                      .local = address_of(builder->topology, builder->here, hop.local_port),
                      .remote = address_of(builder->topology, hop.host, hop.remote_port)};
}

static lb_path_hop hop_to(const table_builder *builder, const lb_crossing *crossing)
{
    if (crossing->entry != builder->here)
        return (lb_path_hop){crossing->entry, LB_TREE_HOP, LB_TREE_HOP};
    const lb_circuit_ends *circuit = &builder->job->planned[crossing->circuit];
    size_t end = circuit->hosts[1] == builder->here;
    return (lb_path_hop){crossing->exit, circuit->ports[end], circuit->ports[!end]};
}

static void add_own(table_builder *builder, uint32_t to, lb_path_hop hop, uint32_t parts)
{
    lb_route_table *table = &builder->table;
    table->own = lb_realloc(table->own, table->own_count + 1, sizeof(lb_route));
    table->own[table->own_count] = route_by(builder, to, hop);
    table->own[table->own_count++].parts = parts;
}

/* The share of a circuit that is not up takes the uplink. */
static void add_shares(table_builder *builder, const lb_splits *splits, uint32_t to)
{
    uint32_t there = builder->placement->hosts[to];
    const lb_share *shares = NULL;
    size_t count = lb_splits_shares(splits, builder->here, there, &shares);
    long rest = LB_ROUTE_PARTS;
    for (size_t i = 0; i < count; i++) {
        const lb_crossing *crossing =
            lb_crossing_from(&builder->job->crossings, shares[i].relay, there);
        long parts = crossing ? lround(shares[i].share * LB_ROUTE_PARTS) : 0;
        if (parts > 0)
            add_own(builder, to, hop_to(builder, crossing), (uint32_t)parts);
        rest -= parts;
    }
    if (rest > 0 && rest < LB_ROUTE_PARTS)
        add_own(builder, to, (lb_path_hop){there, LB_TREE_HOP, LB_TREE_HOP}, (uint32_t)rest);
}

static void add_routes(table_builder *builder, const lb_splits *splits, uint32_t to)
{
    uint32_t there = builder->placement->hosts[to];
    const lb_crossing *own = lb_crossing_from(&builder->job->crossings, builder->here, there);
    lb_path_hop hop;
    bool has_path = lb_paths_next(builder->job->paths, builder->here, there,
                                  builder->layout.position[builder->placement->rank],
                                  builder->layout.position[to], &hop);
    has_path =
        has_path || (builder->rule.inside_leaves &&
                     find_fixed_circuit(builder->job, (lb_host_pair){builder->here, there}, &hop));
    bool takes_own = own && !(has_path && hop.local_port != LB_TREE_HOP);
    if (own || has_path)
        builder->table.routes[builder->table.count++] =
            route_by(builder, to, takes_own ? hop_to(builder, own) : hop);
    if (splits && has_path)
        add_own(builder, to, hop, LB_ROUTE_PARTS);
    else if (splits)
        add_shares(builder, splits, to);
}

/* The ranks of a host share its link evenly. */
static void add_neighbourhood(table_builder *builder)
{
    const lb_topology *topology = builder->topology;
    const lb_placement *placement = builder->placement;
    lb_route_table *table = &builder->table;
    uint64_t sharing = 0;
    table->near = lb_calloc(placement->ranks, sizeof *table->near);
    for (uint32_t rank = 0; rank < placement->ranks; rank++) {
        sharing += placement->hosts[rank] == builder->here;
        if (lb_topology_leaf(topology, placement->hosts[rank]) ==
            lb_topology_leaf(topology, builder->here))
            table->near[table->near_count++] = rank;
    }
    if (builder->job->has_circuits || table->count > 0)
        table->tree_rate =
            lb_topology_host_parameters(topology, builder->here)->rate / 8 / MAX(sharing, 1);
}

static bool is_spare(const table_builder *builder, lb_route circuit, uint32_t there)
{
    size_t unserved = 0;
    for (uint32_t rank = 0; rank < builder->placement->ranks; rank++)
        unserved += builder->placement->hosts[rank] == there;
    for (size_t i = 0; i < builder->table.count; i++)
        unserved -= builder->table.routes[i].local == circuit.local &&
                    lb_route_is_direct(&builder->table.routes[i]);
    return unserved > 0;
}

static void append_circuit(lb_route **circuits, size_t *count, lb_route circuit)
{
    *circuits = lb_grown(*circuits, *count, sizeof circuit);
    (*circuits)[(*count)++] = circuit;
}

/* A rank takes a circuit for lost if its table has it neither in a route nor here. */
static void add_unrouted(table_builder *builder, const lb_circuit_table *circuits)
{
    lb_route_table *table = &builder->table;
    for (size_t i = 0; i < circuits->count; i++) {
        const lb_circuit *each = &circuits->circuits[i];
        size_t end = each->hosts[1] == builder->here;
        if (each->hosts[end] != builder->here)
            continue;
        lb_route circuit = {.local = lb_circuit_address(circuits->topology, each, end),
                            .remote = lb_circuit_address(circuits->topology, each, !end)};
        if (each->drain.is_on)
            append_circuit(&table->draining, &table->draining_count, circuit);
        else if (lb_circuit_is_routed_over(circuits, each) &&
                 is_spare(builder, circuit, each->hosts[!end]))
            append_circuit(&table->spare, &table->spare_count, circuit);
    }
}

lb_route_table lb_forwarding_table(lb_forwarding *forwarding, const lb_placement *placement)
{
    assert(placement->rank < placement->ranks);
    const lb_topology *topology = forwarding->circuits->topology;
    table_builder builder = {
        .topology = topology,
        .placement = placement,
        .layout = lb_layout_of(topology, placement->hosts, placement->ranks),
        .here = placement->hosts[placement->rank],
        .rule = forwarding->rule,
        .table = {.threshold = forwarding->rule.threshold,
                  .direct_threshold = forwarding->rule.direct_threshold,
                  .routes = lb_calloc(placement->ranks, sizeof(lb_route)),
                  .own = forwarding->splits ? lb_calloc(1, sizeof(lb_route)) : NULL}};
    builder.job = view_of(forwarding, builder.layout.has);
    const lb_switching *switching = lb_forwarding_switching(forwarding);
    if (switching) {
        builder.table.threshold = builder.table.direct_threshold = topology->optical.threshold;
        lb_switching_add_routes(switching, builder.here, placement->hosts, placement->ranks,
                                &builder.table);
    }
    for (uint32_t to = 0; to < placement->ranks && !switching; to++)
        add_routes(&builder, forwarding->splits, to);
    add_neighbourhood(&builder);
    if (topology->optical.parameters.rate != LB_RATE_UNLIMITED)
        builder.table.circuit_rate = topology->optical.parameters.rate / 8;
    builder.table.has_relays = builder.job->has_relays;
    if (forwarding->scheduling)
        lb_scheduling_fill_table(forwarding->scheduling, placement, &builder.table);
    if (forwarding->user_routes)
        lb_user_routes_add(forwarding->user_routes, forwarding->circuits, placement,
                           &builder.table);
    if (!switching)
        add_unrouted(&builder, forwarding->circuits);
    lb_layout_clear(&builder.layout);
    return builder.table;
}
