#include "controller/planner/job_layout.h"

#include <stdlib.h>

#include "common/memory.h"

lb_layout lb_layout_of(const lb_topology *topology, const uint32_t *hosts, uint32_t ranks)
{
    lb_layout layout = {.has = lb_calloc(topology->host_count, sizeof(bool)),
                        .lowest_rank = lb_calloc(topology->host_count, sizeof(uint32_t)),
                        .position = lb_calloc(ranks, sizeof(uint32_t))};
    uint32_t *next = lb_calloc(topology->host_count + 1, sizeof *next);
    for (uint32_t rank = ranks; rank-- > 0;) {
        layout.has[hosts[rank]] = true;
        layout.lowest_rank[hosts[rank]] = rank;
        next[hosts[rank] + 1]++;
    }
    for (size_t host = 1; host < topology->host_count; host++)
        next[host] += next[host - 1];
    for (uint32_t rank = 0; rank < ranks; rank++)
        layout.position[rank] = next[hosts[rank]]++;
    free(next);
    return layout;
}

void lb_layout_clear(lb_layout *layout)
{
    free(layout->has);
    free(layout->lowest_rank);
    free(layout->position);
    *layout = (lb_layout){0};
}
