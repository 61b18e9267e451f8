#include "controller/planner/prediction.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#define TCP_IP_HEADERS 52
#define MESSAGE_HEADERS 90  /* all that an empty message has on the wire */
#define EAGER_LIMIT 65536   /* Longer messages wait for their receiver's consent. */
#define RELAYED_FRAME 16384 /* at most; a relay passes on only whole frames */

typedef struct {
    const lb_topology *topology;
    const lb_splits *splits;
    lb_circuit_rule rule;
    lb_paths *paths;
    lb_crossings crossings;
    const lb_fabric *fabric;
} predictor;

static double first_packet(const lb_topology *topology, double size)
{
    return fmin(size + MESSAGE_HEADERS, topology->mtu);
}

/* The latencies leave out the message's time on its slowest link, which is part of the loads. */
static double tree_latency(const lb_topology *topology, lb_host_pair hosts, double size)
{
    lb_tree_cost cost = lb_topology_tree_cost(topology, hosts.a, hosts.b);
    return (double)cost.delay +
           first_packet(topology, size) * (cost.all_links - cost.slowest_link) +
           MESSAGE_HEADERS * cost.slowest_link;
}

/* Hops inside leaves are taken to be like the slower of the two hosts' own links. */
static double route_latency(const lb_topology *topology, lb_host_pair hosts, lb_path_size path,
                            double size)
{
    const lb_link_parameters *out = lb_topology_host_parameters(topology, hosts.a);
    const lb_link_parameters *in =
        lb_directed_link_parameters(topology, topology->host_links[hosts.b] ^ 1);
    const lb_link_parameters *tree = lb_link_byte_time(in) > lb_link_byte_time(out) ? in : out;
    const lb_link_parameters *circuit = &topology->optical.parameters;
    double packet = first_packet(topology, size);
    double frame = fmin(size, RELAYED_FRAME);
    double tree_hop = 2 * (double)tree->delay + (packet + frame) * lb_link_byte_time(tree);
    double circuit_hop = 2 * (double)circuit->delay + (packet + frame) * lb_link_byte_time(circuit);
    return path.tree_hops * tree_hop + path.circuits * circuit_hop -
           frame * lb_link_byte_time(path.tree_hops ? tree : circuit);
}

static double switched_latency(const predictor *of, lb_host_pair hosts, lb_eligibility eligibility,
                               double size)
{
    lb_packet_route route = lb_switched_route(of->fabric, hosts, eligibility);
    double latency = 0;
    double slowest = 0;
    for (size_t i = 0; i < route.count; i++) {
        const lb_link_parameters *link =
            lb_directed_link_parameters(of->topology, route.directed_links[i]);
        latency += (double)link->delay + first_packet(of->topology, size) * lb_link_byte_time(link);
        slowest = fmax(slowest, lb_link_byte_time(link));
    }
    return latency + (MESSAGE_HEADERS - first_packet(of->topology, size)) * slowest;
}

/* That of the slowest way which any of the message's frames takes. */
static double one_way_latency(const predictor *of, lb_host_pair hosts, uint64_t size)
{
    lb_eligibility eligibility = lb_eligibility_of(of->topology, of->rule, hosts, size);
    if (of->fabric)
        return switched_latency(of, hosts, eligibility, (double)size);
    lb_path_size path = {0, 1};
    if ((eligibility == LB_DIRECT_CIRCUIT &&
         lb_crossing_between(&of->crossings, hosts.a, hosts.b)) ||
        (eligibility == LB_ANY_ROUTE && of->paths &&
         lb_paths_size(of->paths, hosts.a, hosts.b, &path)))
        return route_latency(of->topology, hosts, path, (double)size);
    const lb_share *shares = NULL;
    size_t count =
        eligibility == LB_ANY_ROUTE ? lb_splits_shares(of->splits, hosts.a, hosts.b, &shares) : 0;
    double latency = 0;
    double rest = 1;
    for (size_t i = 0; i < count; i++) {
        const lb_crossing *crossing = lb_crossing_from(&of->crossings, shares[i].relay, hosts.b);
        path = (lb_path_size){(crossing->entry != hosts.a) + (crossing->exit != hosts.b), 1};
        latency = fmax(latency, route_latency(of->topology, hosts, path, (double)size));
        rest -= shares[i].share;
    }
    return rest > 1e-6 ? fmax(latency, tree_latency(of->topology, hosts, (double)size)) : latency;
}

static double latency_of(const predictor *of, lb_host_pair hosts, uint64_t size)
{
    double latency = 2 * (double)of->topology->cpu.overhead;
    if (hosts.a == hosts.b)
        return latency;
    if (size > EAGER_LIMIT)
        latency += 2 * one_way_latency(of, (lb_host_pair){hosts.b, hosts.a}, 0);
    return latency + one_way_latency(of, hosts, size);
}

/* The demand is between ranks, and its `bytes` are nanoseconds. */
static double phased_latency(const predictor *of, const lb_traffic *traffic, const uint32_t *hosts)
{
    lb_demand latencies = {0};
    for (const lb_traffic_row *row = traffic->rows; row < traffic->rows + traffic->count; row++) {
        double each = latency_of(of, (lb_host_pair){hosts[row->src], hosts[row->dst]}, row->size);
        lb_demand_add(&latencies, (lb_transfer){row->src, row->dst, row->phase,
                                                .bytes = each * (double)row->count});
    }
    lb_demand_merge(&latencies);
    double longest[LB_MAX_PHASES] = {0};
    for (const lb_transfer *each = latencies.transfers;
         each < latencies.transfers + latencies.count; each++)
        longest[each->phase] = fmax(longest[each->phase], each->bytes);
    double sum = 0;
    for (uint32_t phase = 0; phase < latencies.phases; phase++)
        sum += longest[phase];
    lb_demand_clear(&latencies);
    return sum / LB_SECOND;
}

double lb_predict_seconds(const lb_topology *topology, const lb_traffic *traffic,
                          const lb_plan *plan, lb_paths *paths, const lb_fabric *fabric,
                          const lb_loads *loads)
{
    predictor of = {
        topology,
        &plan->splits,
        lb_method_rule(topology, plan->method),
        paths,
        lb_crossings_of(topology, plan->splits.circuits, fabric ? 0 : plan->splits.circuit_count),
        fabric};
    double framing =
        (double)(topology->mtu + LB_ETHERNET_HEADER) / (topology->mtu - TCP_IP_HEADERS);
    double seconds = framing * lb_loads_phased(loads) + phased_latency(&of, traffic, plan->hosts);
    free(of.crossings.all);
    return seconds;
}
