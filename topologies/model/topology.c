/* Look-ups in a loaded topology. */
#include "topologies/model/topology.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/param.h>

#include "common/printable.h"
#include "topologies/model/events.h"
#include "topologies/model/expectations.h"
#include "topologies/model/routing.h"
#include "topologies/model/schedule.h"

void lb_topology_free(lb_topology *topology)
{
    if (!topology)
        return;
    free(topology->nodes);
    free(topology->links);
    for (uint32_t leaf = 0; leaf < topology->leaf_count; leaf++)
        free(topology->leaves[leaf].hosts);
    free(topology->leaves);
    free(topology->host_links);
    lb_routing_clear(&topology->routing);
    free(topology->optical.connect);
    if (topology->optical.schedule)
        lb_schedule_clear(topology->optical.schedule);
    free(topology->optical.schedule);
    lb_expectations_free(topology->expectations);
    lb_events_free(topology->events, topology->event_count);
    free(topology->source);
    free(topology);
}

/* Without a search, since each rank of a job names the hosts of all ranks. */
static uint32_t host_named(const lb_topology *topology, const char *name)
{
    unsigned long host = *name ? strtoul(name + 1, NULL, 10) : 0;
    return host < topology->host_count && strcasecmp(topology->nodes[host].name, name) == 0
               ? (uint32_t)host
               : LB_NO_NODE;
}

bool lb_topology_host(const lb_topology *topology, const char *name, uint32_t *host,
                      lb_error *error)
{
    uint32_t found = host_named(topology, name);
    if (found != LB_NO_NODE) {
        *host = found;
        return true;
    }
    if (topology->host_count == 1)
        return lb_bad_input(error, "there is no host '%s'; the only host is h0", LB_SHOWN(name));
    return lb_bad_input(error, "there is no host '%s'; the hosts are h0 to h%u", LB_SHOWN(name),
                        topology->host_count - 1);
}

uint32_t lb_topology_node_named(const lb_topology *topology, const char *name)
{
    for (uint32_t node = topology->host_count; node < topology->node_count; node++)
        if (strcasecmp(topology->nodes[node].name, name) == 0)
            return node;
    return host_named(topology, name);
}

bool lb_topology_switch(const lb_topology *topology, const char *name, uint32_t *node,
                        lb_error *error)
{
    *node = lb_topology_node_named(topology, name);
    if (*node != LB_NO_NODE && *node >= topology->host_count)
        return true;
    if (topology->node_count == topology->host_count)
        return lb_bad_input(error, "%s has no switches; take a link down instead", topology->name);
    return lb_bad_input(error, "there is no switch '%s'; switches have names such as %s",
                        LB_SHOWN(name), topology->nodes[topology->host_count].name);
}

bool lb_topology_has_links(const lb_topology *topology, lb_link_kind kind)
{
    for (size_t i = 0; i < topology->link_count; i++)
        if (topology->links[i].kind == kind)
            return true;
    return false;
}

lb_tree_cost lb_topology_tree_cost(const lb_topology *topology, uint32_t from, uint32_t to)
{
    lb_tree_cost cost = {.mtu = topology->mtu};
    lb_packet_route route = lb_topology_route(topology, from, to);
    for (size_t i = 0; i < route.count; i++) {
        const lb_link_parameters *link =
            lb_directed_link_parameters(topology, route.directed_links[i]);
        double time = lb_link_byte_time(link);
        cost.delay += link->delay;
        cost.all_links += time;
        cost.slowest_link = MAX(cost.slowest_link, time);
    }
    return cost;
}

/* Whether the name of a link's lower node may stand for the link. In a tree it stands for the link
 * above that node. In any other shape it does so only if the node has no other link. */
static bool stands_for(const lb_topology *topology, const lb_link *link)
{
    size_t count = 0;
    for (uint32_t directed_link = 0;
         directed_link < 2 * topology->packet_link_count && !topology->is_tree; directed_link++)
        count += lb_directed_link_source(topology, directed_link)->node == link->lower.node;
    return link < topology->links + topology->packet_link_count && count <= 1;
}

static bool is_called(const lb_topology *topology, const lb_link *link, const char *name)
{
    const char *lower = topology->nodes[link->lower.node].name;
    const char *port = strchr(link->name, '.');
    char reversed[2 * sizeof link->name];
    snprintf(reversed, sizeof reversed, "%s-%s%s", topology->nodes[link->upper.node].name, lower,
             port ? port : "");
    return strcasecmp(name, link->name) == 0 || strcasecmp(name, reversed) == 0 ||
           (strcasecmp(name, lower) == 0 && stands_for(topology, link));
}

bool lb_link_side_named(const lb_topology *topology, const lb_link *link, const char *name,
                        size_t *side, lb_error *error)
{
    const char *lower = topology->nodes[link->lower.node].name;
    const char *upper = topology->nodes[link->upper.node].name;
    *side = strcasecmp(name, upper) == 0;
    return *side || strcasecmp(name, lower) == 0 ||
           lb_bad_input(error, "'%s' is no end of %s; write %s or %s", LB_SHOWN(name), link->name,
                        lower, upper);
}

bool lb_topology_link(const lb_topology *topology, const char *name, size_t *link, lb_error *error)
{
    for (*link = 0; *link < topology->link_count; ++*link)
        if (is_called(topology, &topology->links[*link], name))
            return true;
    return lb_bad_input(
        error, "%s has no link '%s'; links have names such as %s, and `lambdabed link` lists them",
        topology->name, LB_SHOWN(name), topology->links[0].name);
}
