/* What has crossed each link. The timekeeper counts in a file that the controller maps. */
#pragma once

#include "topologies/model/topology.h"

/* Of one way. Bytes are those of Ethernet frames, with their headers. */
typedef struct {
    uint64_t bytes, packets;
    uint64_t drops;          /* to a full queue, to loss, to a link that is down, */
    uint64_t emulator_drops; /* and to the emulator, which are also counted apart */
} lb_link_counters;

/* One for each way. Only the timekeeper `creates` the file, and may write. */
lb_link_counters *lb_counters_map(const char *path, const lb_topology *topology, bool creates,
                                  lb_error *error);

/* [{"name", "kind", "bytes", "directions": [{"from", "to", "bytes", "packets", "drops",
 * "emulator_drops"}, ...]}], with the upward direction first. */
json_t *lb_counters_json(const lb_topology *topology, const lb_link_counters *counters);
