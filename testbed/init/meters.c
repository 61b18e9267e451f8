#include "testbed/init/meters.h"

#include <stdlib.h>

#include "common/memory.h"
#include "testbed/files.h"
#include "testbed/init/shaping.h"

#define TURN (5 * LB_MICROSECOND) /* in emulated time */

static size_t port_count(const lb_topology *topology, size_t node)
{
    size_t count = 0;
    for (size_t i = 0; i < topology->link_count; i++)
        count += topology->links[i].lower.node == node || topology->links[i].upper.node == node;
    return count;
}

lb_meters *lb_meters_new(const lb_topology *topology, double dilation, lb_error *error)
{
    lb_meters *nodes = lb_calloc(topology->node_count, sizeof *nodes);
    for (size_t i = topology->host_count; i < topology->node_count; i++) {
        nodes[i].memory = lb_shared_memory(sizeof(lb_switch_memory) +
                                               (1 + port_count(topology, i)) * sizeof(lb_meter),
                                           &nodes[i].fd, error);
        if (!nodes[i].memory) {
            free(nodes);
            return NULL;
        }
        nodes[i].memory->turn = i == topology->awg.node ? 0 : (lb_time)(TURN * dilation);
    }
    return nodes;
}

lb_meter *lb_meters_at(const lb_meters *nodes, const lb_topology *topology, size_t end)
{
    lb_switch_memory *memory = nodes[lb_way_end(topology, (uint32_t)end)->node].memory;
    return memory ? &memory->ports[lb_way_end(topology, (uint32_t)end)->port] : NULL;
}

static void describe(lb_meter *meter, const lb_topology *topology, const lb_shaper_reading *shapers,
                     size_t sender)
{
    long long rate = shapers[sender].rate;
    meter->rate = rate;
    meter->burst =
        rate ? (lb_time)lb_shaping_burst((uint64_t)rate, topology->mtu) * LB_SECOND / rate : 0;
    meter->from_host = lb_way_end(topology, (uint32_t)sender)->node < topology->host_count &&
                       !shapers[sender].uneven;
}

void lb_meters_set_rates(const lb_meters *nodes, const lb_topology *topology,
                         const lb_shaper_reading *shapers)
{
    for (size_t end = 0; end < 2 * topology->link_count; end++) {
        lb_meter *meter = lb_meters_at(nodes, topology, end);
        if (meter)
            describe(meter, topology, shapers, end ^ 1);
    }
}
