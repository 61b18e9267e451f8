/* Counts the bytes that each host sends to each other, for planners that follow any traffic.
 * Open vSwitch's own counters miss the packets that the flow cache answers for. See
 * topologies/model/counters.h for what the controller sees of it. */
#pragma once

#include "clock/keeper/keeper.h"

typedef struct {
    lb_keeper *keeper;
    uint64_t *bytes; /* NULL where circuits do not join leaves */
    int bell;
    lb_time last; /* when bytes last went from one leaf to another */
} lb_traffic_meter;

/* `path` is that of the counters. */
bool lb_traffic_meter_init(lb_traffic_meter *meter, lb_keeper *keeper, const char *path,
                           lb_error *error);

/* For each packet that reaches a switch by this directed link. */
void lb_traffic_meter_count(lb_traffic_meter *meter, uint32_t directed_link,
                            const lb_packet *packet);
