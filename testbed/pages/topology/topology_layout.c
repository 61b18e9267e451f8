#include "testbed/pages/topology/topology_layout.h"

#include <limits.h>
#include <stdlib.h>

#include "common/memory.h"

/* Places the unplaced neighbours of the row below, and returns whether there were any. To keep
 * links from crossing, they are ordered by the mean position of their neighbours there. */
static bool place_row(const lb_topology *topology, lb_node_position *positions, unsigned row)
{
    size_t count = topology->node_count;
    double *mean = lb_calloc(count, sizeof *mean);
    size_t *links = lb_calloc(count, sizeof *links);
    size_t size = 0;
    for (uint32_t directed = 0; directed < 2 * topology->packet_link_count; directed++) {
        const lb_node_position *below =
            &positions[lb_directed_link_source(topology, directed)->node];
        uint32_t node = lb_directed_link_source(topology, directed ^ 1)->node;
        if (below->row != row - 1 || positions[node].row < row)
            continue;
        size += links[node]++ == 0;
        mean[node] += (below->across - mean[node]) / (double)links[node];
        positions[node].row = row;
    }
    for (size_t node = 0; node < count; node++) {
        size_t place = 0;
        for (size_t other = 0; other < count && links[node]; other++)
            place += links[other] &&
                     (mean[other] < mean[node] || (mean[other] == mean[node] && other < node));
        if (links[node])
            positions[node] = (lb_node_position){row, ((double)place + 0.5) / (double)size, size};
    }
    free(mean);
    free(links);
    return size > 0;
}

lb_node_position *lb_topology_layout(const lb_topology *topology, unsigned *top_row)
{
    lb_node_position *positions = lb_calloc(topology->node_count, sizeof *positions);
    for (uint32_t node = 0; node < topology->node_count; node++)
        positions[node] =
            node < topology->host_count
                ? (lb_node_position){0, (node + 0.5) / topology->host_count, topology->host_count}
                : (lb_node_position){.row = UINT_MAX};
    for (*top_row = 0; place_row(topology, positions, *top_row + 1);)
        ++*top_row;
    return positions;
}
