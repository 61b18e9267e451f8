/* Sums the packet network up in the few figures by which collectives choose their algorithm. */
#include <assert.h>
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "common/memory.h"
#include "controller/optical/leases.h"
#include "controller/planner/job_layout.h"
#include "topologies/model/routing.h"

#define UNLIMITED_RATE 1e15 /* bytes a second, since JSON has no infinity */

static double bytes_a_second(const lb_link_parameters *link)
{
    return link->rate == LB_RATE_UNLIMITED ? UNLIMITED_RATE : (double)link->rate / 8;
}

static void add_route(lb_lease_network *network, const lb_topology *topology,
                      const lb_packet_route *route)
{
    lb_time latency = 0;
    for (size_t i = 0; i < route->count; i++) {
        uint32_t directed_link = route->directed_links[i];
        const lb_link_parameters *link = lb_directed_link_parameters(topology, directed_link);
        double *rate = topology->links[directed_link / 2].kind == LB_LINK_UPLINK
                           ? &network->uplink_rate
                           : &network->host_rate;
        *rate = fmin(*rate > 0 ? *rate : INFINITY, bytes_a_second(link));
        latency += link->delay;
    }
    network->latency = MAX(network->latency, latency);
}

/* Between them, the routes from one host to all the others cross every link that the job uses. */
static void measure_tree(lb_lease_network *network, const lb_topology *topology)
{
    for (size_t rank = 0; rank < network->ranks; rank++) {
        lb_packet_route route =
            lb_topology_route(topology, network->hosts[0], network->hosts[rank]);
        add_route(network, topology, &route);
    }
}

/* A leaf may have several ways out, which other leaves' traffic may cross. So its uplink's rate is
 * taken to be what the busiest leaf can send while all the job's hosts send to each other. */
static void measure_any_shape(lb_lease_network *network, const lb_topology *topology)
{
    lb_layout layout = lb_layout_of(topology, network->hosts, (uint32_t)network->ranks);
    double *on_link = lb_calloc(2 * topology->packet_link_count, sizeof *on_link); /* pairs */
    double *from_leaf = lb_calloc(lb_topology_leaf_count(topology), sizeof *from_leaf);
    double bytes = 0;
    double seconds = 0;
    for (uint32_t pair = 0; pair < topology->host_count * topology->host_count; pair++) {
        uint32_t from = pair / topology->host_count;
        uint32_t to = pair % topology->host_count;
        if (!layout.has[from] || !layout.has[to])
            continue;
        lb_packet_route route = lb_topology_route(topology, from, to);
        add_route(network, topology, &route);
        if (lb_topology_leaf(topology, from) != lb_topology_leaf(topology, to))
            bytes = fmax(bytes, ++from_leaf[lb_topology_leaf(topology, from)]);
        for (const uint32_t *link = route.directed_links; link < route.directed_links + route.count;
             link++)
            if (topology->links[*link / 2].kind != LB_LINK_HOST)
                seconds =
                    fmax(seconds, ++on_link[*link] /
                                      bytes_a_second(lb_directed_link_parameters(topology, *link)));
    }
    network->uplink_rate = seconds > 0 && bytes > 0 ? bytes / seconds : UNLIMITED_RATE;
    free(on_link);
    free(from_leaf);
    lb_layout_clear(&layout);
}

/* A job's ranks must choose alike, also if a link fails between their subscriptions. So the routes
 * are those of the intact network. */
static void measure_intact(lb_lease_network *network, const lb_topology *topology)
{
    bool is_intact = true;
    for (size_t link = 0; link < topology->packet_link_count; link++)
        is_intact &= !lb_routing_avoids(topology, link);
    lb_topology *copy = is_intact ? NULL
                                  : lb_topology_parse(topology->name, topology->source,
                                                      topology->source_size, &(lb_error){0});
    assert(is_intact || copy);
    measure_any_shape(network, is_intact ? topology : copy);
    lb_topology_free(copy);
}

lb_lease_network lb_leases_network(const lb_circuit_table *table, const lb_placement *placement)
{
    const lb_topology *topology = table->topology;
    lb_lease_network network = {.hosts = lb_calloc(placement->ranks, sizeof(uint32_t)),
                                .leaves = lb_calloc(placement->ranks, sizeof(uint32_t)),
                                .ranks = placement->ranks,
                                .leaf_entries = placement->ranks,
                                .circuit_rate = bytes_a_second(&topology->optical.parameters),
                                .setup = topology->optical.setup,
                                .ports = topology->optical.ports,
                                .budget = table->budget,
                                .wavelengths = topology->optical.wavelengths};
    for (uint32_t rank = 0; rank < placement->ranks; rank++) {
        network.hosts[rank] = placement->hosts[rank];
        network.leaves[rank] = lb_topology_leaf(topology, placement->hosts[rank]);
    }
    (topology->is_tree ? measure_tree : measure_intact)(&network, topology);
    return network;
}
