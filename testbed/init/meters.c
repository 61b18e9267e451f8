#include "testbed/init/meters.h"

#include <stdlib.h>

#include "common/memory.h"
#include "testbed/files.h"

static size_t port_count(const lb_topology *topology, size_t node)
{
    size_t count = 0;
    for (size_t i = 0; i < topology->link_count; i++)
        count += topology->links[i].lower.node == node || topology->links[i].upper.node == node;
    return count;
}

lb_meters *lb_meters_new(const lb_topology *topology, lb_error *error)
{
    lb_meters *nodes = lb_calloc(topology->node_count, sizeof *nodes);
    for (size_t i = topology->host_count; i < topology->node_count; i++) {
        nodes[i].ports =
            lb_shared_memory((1 + port_count(topology, i)) * sizeof(lb_meter), &nodes[i].fd, error);
        if (!nodes[i].ports) {
            free(nodes);
            return NULL;
        }
    }
    return nodes;
}

lb_meter *lb_meters_at(const lb_meters *nodes, const lb_link_end *end)
{
    return nodes[end->node].ports ? &nodes[end->node].ports[end->port] : NULL;
}
