#include "clock/keeper/traffic_meter.h"

#include <unistd.h>

bool lb_traffic_meter_init(lb_traffic_meter *meter, lb_keeper *keeper, const char *path,
                           lb_error *error)
{
    *meter = (lb_traffic_meter){.keeper = keeper,
                                .bytes = lb_counters_traffic(keeper->topology, keeper->counters)};
    return !meter->bytes || (meter->bell = lb_counters_open_bell(path, error)) >= 0;
}

void lb_traffic_meter_count(lb_traffic_meter *meter, uint32_t directed_link,
                            const lb_packet *packet)
{
    if (!meter->bytes || !packet->ip || packet->size == packet->header)
        return;
    lb_keeper *keeper = meter->keeper;
    const lb_topology *topology = keeper->topology;
    uint32_t from = lb_directed_link_source(topology, directed_link)->node;
    uint32_t to = lb_get32(packet->bytes + packet->ip + LB_IP_DESTINATION) - LB_TREE_NETWORK - 1;
    if (from >= topology->host_count || to >= topology->host_count)
        return;
    meter->bytes[from * topology->host_count + to] += packet->size - packet->header;
    if (lb_topology_leaf(topology, from) == lb_topology_leaf(topology, to))
        return;
    /* If the pipe is full, the controller has rings enough to read. */
    if (keeper->now - meter->last >= LB_TRAFFIC_PAUSE && write(meter->bell, "", 1) == 1)
        keeper->must_look = true;
    meter->last = keeper->now;
}
