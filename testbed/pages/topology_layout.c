#include "testbed/pages/topology_layout.h"

#include <limits.h>
#include <stdlib.h>

#include "common/memory.h"

/* Returns whether the row has any nodes. They are in the order of the nodes below them. */
static bool place_row(const lb_topology *topology, lb_node_position *positions, unsigned row)
{
    size_t count = topology->node_count;
    double *pull = lb_calloc(count, sizeof *pull);
    size_t *links = lb_calloc(count, sizeof *links);
    size_t size = 0;
    for (uint32_t way = 0; way < 2 * topology->tree_link_count; way++) {
        const lb_node_position *below = &positions[lb_directed_link_source(topology, way)->node];
        uint32_t node = lb_directed_link_source(topology, way ^ 1)->node;
        if (below->row != row - 1 || positions[node].row < row)
            continue;
        size += links[node]++ == 0;
        pull[node] += (below->across - pull[node]) / (double)links[node];
        positions[node].row = row;
    }
    for (size_t node = 0; node < count; node++) {
        size_t place = 0;
        for (size_t other = 0; other < count && links[node]; other++)
            place += links[other] &&
                     (pull[other] < pull[node] || (pull[other] == pull[node] && other < node));
        if (links[node])
            positions[node] = (lb_node_position){row, ((double)place + 0.5) / (double)size, size};
    }
    free(pull);
    free(links);
    return size > 0;
}

lb_node_position *lb_topology_layout(const lb_topology *topology, unsigned *top_row)
{
    lb_node_position *positions = lb_calloc(topology->node_count, sizeof *positions);
    for (uint32_t node = 0; node < topology->node_count; node++)
        positions[node] = node < topology->host_count
                          ? (lb_node_position){0, (node + 0.5) / topology->host_count, topology->host_count}
                          : (lb_node_position){.row = UINT_MAX};
    for (*top_row = 0; place_row(topology, positions, *top_row + 1);)
        ++*top_row;
    return positions;
}
