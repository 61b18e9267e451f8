#include "controller/forwarding.h"

#include <string.h>

#include "common/memory.h"
#include "controller/paths.h"

enum {
    KEPT_JOBS = 8
};

typedef struct {
    lb_host_set hosts;
    lb_paths *paths;
} kept_job;

struct lb_forwarding {
    const lb_circuit_table *circuits;
    kept_job jobs[KEPT_JOBS];
    size_t oldest;
};

typedef struct {
    lb_host_set hosts;
    uint32_t lowest_rank[LB_MAX_HOSTS];
    uint32_t *position; /* of each rank, counting host by host whatever the order of the ranks */
} job_layout;

lb_forwarding *lb_forwarding_new(const lb_circuit_table *circuits)
{
    lb_forwarding *forwarding = lb_calloc(1, sizeof *forwarding);
    forwarding->circuits = circuits;
    return forwarding;
}

void lb_forwarding_forget(lb_forwarding *forwarding)
{
    for (size_t i = 0; i < KEPT_JOBS; i++) {
        lb_paths_free(forwarding->jobs[i].paths);
        forwarding->jobs[i].paths = NULL;
    }
}

void lb_forwarding_free(lb_forwarding *forwarding)
{
    lb_forwarding_forget(forwarding);
    free(forwarding);
}

static const lb_paths *paths_among(lb_forwarding *forwarding, const lb_host_set *hosts)
{
    for (size_t i = 0; i < KEPT_JOBS; i++) {
        const kept_job *job = &forwarding->jobs[i];
        if (job->paths && memcmp(&job->hosts, hosts, sizeof *hosts) == 0)
            return job->paths;
    }
    const lb_circuit_table *table = forwarding->circuits;
    kept_job *job = &forwarding->jobs[forwarding->oldest++ % KEPT_JOBS];
    lb_paths_free(job->paths);
    *job = (kept_job){*hosts, lb_paths_new(table->topology, hosts, table->circuits, table->count)};
    return job->paths;
}

static job_layout lay_out(const lb_placement *placement)
{
    job_layout layout = {.position = lb_calloc(placement->ranks, sizeof(uint32_t))};
    uint32_t next[LB_MAX_HOSTS + 1] = {0};
    for (uint32_t rank = placement->ranks; rank-- > 0;) {
        uint32_t host = placement->hosts[rank];
        layout.hosts.has[host] = true;
        layout.lowest_rank[host] = rank;
        next[host + 1]++;
    }
    for (size_t host = 1; host < LB_MAX_HOSTS; host++)
        next[host] += next[host - 1];
    for (uint32_t rank = 0; rank < placement->ranks; rank++)
        layout.position[rank] = next[placement->hosts[rank]]++;
    return layout;
}

static uint32_t address_of(const lb_topology *topology, uint32_t host, uint32_t port)
{
    return port == LB_TREE_HOP ? 0 : lb_topology_optical_link(topology, host, port)->lower.address;
}

lb_route_table lb_forwarding_table(lb_forwarding *forwarding, const lb_placement *placement)
{
    const lb_topology *topology = forwarding->circuits->topology;
    job_layout layout = lay_out(placement);
    const lb_paths *paths = paths_among(forwarding, &layout.hosts);
    uint32_t here = placement->hosts[placement->rank];
    lb_route_table table = {.threshold = topology->optical.threshold,
                            .routes = lb_calloc(placement->ranks, sizeof(lb_route))};
    for (uint32_t to = 0; to < placement->ranks; to++) {
        uint32_t there = placement->hosts[to];
        lb_hop hop;
        if (lb_paths_next(paths, here, there, layout.position[placement->rank], layout.position[to],
                          &hop))
            table.routes[table.count++] =
                (lb_route){.to = to,
                           .via = hop.host == there ? to : layout.lowest_rank[hop.host],
                           .local = address_of(topology, here, hop.local_port),
                           .remote = address_of(topology, hop.host, hop.remote_port)};
    }
    free(layout.position);
    return table;
}
