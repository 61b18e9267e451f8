#include "controller/planner/path_loads.h"

#include <math.h>
#include <stdlib.h>

#include "common/memory.h"
#include "controller/planner/job_layout.h"

typedef struct {
    const lb_topology *topology;
    const lb_splits *splits;
    lb_loads loads;
    double peaks[LB_MAX_PHASES]; /* the busiest link's time in each phase */
    double phased;               /* their sum */
    double limit;                /* of that, above which loading stops */
} path_loader;

typedef struct {
    const uint32_t *hosts; /* of each rank */
    lb_layout layout;
    lb_paths *paths;
} routed_job;

lb_paths *lb_paths_of_splits(const lb_topology *topology, const lb_splits *splits,
                             const bool *relays)
{
    lb_circuit_ends *circuits = lb_calloc(splits->circuit_count + 1, sizeof *circuits);
    uint32_t *ports = lb_calloc(topology->host_count, sizeof *ports);
    size_t kept = 0;
    for (size_t i = 0; i < splits->circuit_count; i++) {
        lb_host_pair ends = splits->circuits[i];
        circuits[kept] = (lb_circuit_ends){.hosts = {ends.a, ends.b},
                                           .ports = {ports[ends.a]++, ports[ends.b]++}};
        kept += relays[ends.a] && relays[ends.b];
    }
    lb_paths *paths = lb_paths_new(topology, circuits, kept);
    free(ports);
    free(circuits);
    return paths;
}

static routed_job job_on(const path_loader *loader, const uint32_t *hosts, uint32_t ranks)
{
    lb_layout layout = lb_layout_of(loader->topology, hosts, ranks);
    return (routed_job){hosts, layout,
                        lb_paths_of_splits(loader->topology, loader->splits, layout.has)};
}

static void clear_job(routed_job *job)
{
    lb_paths_free(job->paths);
    lb_layout_clear(&job->layout);
}

static void load_links(path_loader *loader, const lb_link_path *path, uint32_t phase, double bytes)
{
    lb_loads *loads = &loader->loads;
    lb_loads_add(loads, path, phase, bytes);
    for (size_t i = 0; i < path->count; i++) {
        double seconds = loads->seconds[phase * loads->link_count + path->links[i]];
        if (seconds > loader->peaks[phase]) {
            loader->phased += seconds - loader->peaks[phase];
            loader->peaks[phase] = seconds;
        }
    }
}

/* The transfer's ends are ranks of the job. */
static void load_path(path_loader *loader, const routed_job *job, lb_transfer transfer)
{
    const lb_layout *layout = &job->layout;
    uint32_t sender = transfer.from;
    for (uint32_t at = job->hosts[sender], to = job->hosts[transfer.to];
         at != to && loader->phased <= loader->limit;) {
        lb_path_hop hop = {to, LB_TREE_HOP, LB_TREE_HOP};
        if (transfer.eligibility == LB_ANY_ROUTE)
            lb_paths_next(job->paths, at, to, layout->position[sender],
                          layout->position[transfer.to], &hop);
        lb_link_path path;
        path.count = 0;
        if (hop.local_port == LB_TREE_HOP)
            lb_link_path_add_tree(&path, loader->topology, at, hop.host);
        else
            lb_link_path_add_circuit(&path, loader->topology, at, hop.local_port);
        load_links(loader, &path, transfer.phase, transfer.bytes);
        at = hop.host;
        sender = layout->lowest_rank[at];
    }
}

static void load_ranks(path_loader *loader, const lb_traffic *traffic, const routed_job *job)
{
    for (const lb_traffic_row *row = traffic->rows; row < traffic->rows + traffic->count; row++)
        if (row->count > 0)
            load_path(loader, job,
                      (lb_transfer){row->src, row->dst, row->phase,
                                    .eligibility = row->size >= loader->topology->optical.threshold
                                                       ? LB_ANY_ROUTE
                                                       : LB_TREE_ONLY,
                                    .bytes = (double)row->size * (double)row->count});
}

/* Loads the transfers of the job that runs on `relays`, and marks them as done. */
static void load_hosts(path_loader *loader, const lb_demand *demand, const bool *relays, bool *done)
{
    uint32_t *hosts = lb_calloc(loader->topology->host_count, sizeof *hosts);
    uint32_t *rank_on = lb_calloc(loader->topology->host_count, sizeof *rank_on);
    uint32_t ranks = 0;
    for (uint32_t host = 0; host < loader->topology->host_count; host++) {
        rank_on[host] = ranks;
        if (relays[host])
            hosts[ranks++] = host;
    }
    routed_job job = job_on(loader, hosts, ranks);
    for (size_t i = 0; i < demand->count; i++) {
        lb_transfer transfer = demand->transfers[i];
        if (transfer.relays != relays)
            continue;
        transfer.from = rank_on[transfer.from];
        transfer.to = rank_on[transfer.to];
        load_path(loader, &job, transfer);
        done[i] = true;
    }
    clear_job(&job);
    free(rank_on);
    free(hosts);
}

lb_loads lb_path_loads(const lb_topology *topology, const lb_demand *demand,
                       const lb_splits *splits, double limit)
{
    path_loader loader = {topology, splits, lb_loads_new(topology, demand->phases), .limit = limit};
    if (demand->traffic) {
        routed_job job = job_on(&loader, demand->hosts, demand->traffic->ranks);
        load_ranks(&loader, demand->traffic, &job);
        clear_job(&job);
        return loader.loads;
    }
    bool *done = lb_calloc(demand->count + 1, sizeof *done);
    for (size_t i = 0; i < demand->count; i++)
        if (!done[i])
            load_hosts(&loader, demand, demand->transfers[i].relays, done);
    free(done);
    return loader.loads;
}

lb_loads lb_path_loads_over(const lb_topology *topology, const lb_demand *demand, lb_paths *paths)
{
    path_loader loader = {topology, NULL, lb_loads_new(topology, demand->phases),
                          .limit = INFINITY};
    routed_job job = {demand->hosts, lb_layout_of(topology, demand->hosts, demand->traffic->ranks),
                      paths};
    load_ranks(&loader, demand->traffic, &job);
    lb_layout_clear(&job.layout);
    return loader.loads;
}
