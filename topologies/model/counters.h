/* The counters of each link. The timekeeper keeps them in a file that the controller maps, so that
 * reading them needs no request to the timekeeper. */
#pragma once

#include "topologies/model/topology.h"

/* Of one directed link. Bytes are those of Ethernet frames, with their headers. */
typedef struct {
    uint64_t bytes, packets;
    uint64_t drops;          /* by a full queue, loss, a link that is down, or the emulator */
    uint64_t emulator_drops; /* those among them that the emulator caused */
    uint64_t trains;         /* packets that are on the link, in whole or in part */
    lb_time last_arrival;    /* of the frames that have entered it so far */
} lb_link_counters;

/* One for each directed link. Only the timekeeper `creates` the file, and may write. */
lb_link_counters *lb_counters_map(const char *path, const lb_topology *topology, bool creates,
                                  lb_error *error);

/* Where circuits join leaves, the file goes on with the bytes that hosts have sent into the packet
 * network, by sender and then by destination. Elsewhere this gives NULL. */
uint64_t *lb_counters_traffic(const lb_topology *topology, const lb_link_counters *counters);

/* The timekeeper writes a byte to this pipe when bytes go between leaves after so long a pause. So
 * the controller need not look at an idle cluster. Returns a descriptor for both ends, or -1. */
#define LB_TRAFFIC_PAUSE (5 * LB_MILLISECOND)
int lb_counters_open_bell(const char *path, lb_error *error);

/* [{"name", "kind", "bytes", "directions": [{"from", "to", "bytes", "packets", "drops",
 * "emulator_drops"}, ...]}], with the upward direction first. */
json_t *lb_counters_json(const lb_topology *topology, const lb_link_counters *counters);
