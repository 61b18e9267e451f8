#include "controller/packet/kernels.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "common/files.h"
#include "common/kernel_routes.h"
#include "common/memory.h"
#include "topologies/model/routing.h"

static int open_routes(const lb_kernels *kernels, const lb_node *host)
{
    int network =
        open(lb_path_of("%s/%s", kernels->namespaces, host->name).text, O_RDONLY | O_CLOEXEC);
    int routes = network < 0 ? -1 : lb_kernel_routes_open(network);
    lb_close(&network);
    return routes;
}

static bool update_host(const lb_kernels *kernels, const lb_topology *topology, uint32_t host,
                        lb_error *error)
{
    uint32_t *written = kernels->written + (size_t)host * topology->host_count;
    int routes = -1;
    bool moved = true;
    for (uint32_t to = 0; to < topology->host_count && moved; to++) {
        uint32_t hop = lb_topology_next_hop(topology, host, to);
        if (hop == written[to])
            continue;
        routes = routes < 0 ? open_routes(kernels, &topology->nodes[host]) : routes;
        const char *interface = lb_directed_link_source(topology, hop)->interface;
        moved =
            (routes >= 0 && lb_kernel_routes_move(routes, topology->routing.network + to + 1,
                                                  lb_kernel_routes_interface(routes, interface))) ||
            lb_fail(error, "cannot change the route from h%u to h%u: %s", host, to,
                    strerror(errno));
        written[to] = hop;
    }
    lb_close(&routes);
    return moved;
}

bool lb_kernels_follow(lb_kernels *kernels, const lb_topology *topology, lb_error *error)
{
    if (!kernels->written) {
        size_t count = (size_t)topology->host_count * topology->host_count;
        kernels->written = lb_calloc(count, sizeof *kernels->written);
        for (size_t i = 0; i < count; i++)
            kernels->written[i] = LB_NO_DIRECTED_LINK;
    }
    for (uint32_t host = 0; host < topology->host_count; host++)
        if (lb_routing_has_choice(topology, host) && !update_host(kernels, topology, host, error))
            return false;
    return true;
}

void lb_kernels_clear(lb_kernels *kernels)
{
    free(kernels->written);
    kernels->written = NULL;
}
