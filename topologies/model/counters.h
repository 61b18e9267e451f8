/* The counters of each link. The timekeeper keeps them in a file that the controller maps, so that
 * reading them needs no request to the timekeeper. */
#pragma once

#include "topologies/model/topology.h"

/* Of one directed link. Bytes are those of Ethernet frames, with their headers. */
typedef struct {
    uint64_t bytes, packets;
    uint64_t drops;          /* by a full queue, loss, a link that is down, or the emulator */
    uint64_t emulator_drops; /* those among them that the emulator caused */
} lb_link_counters;

/* One for each directed link. Only the timekeeper `creates` the file, and may write. */
lb_link_counters *lb_counters_map(const char *path, const lb_topology *topology, bool creates,
                                  lb_error *error);

/* [{"name", "kind", "bytes", "directions": [{"from", "to", "bytes", "packets", "drops",
 * "emulator_drops"}, ...]}], with the upward direction first. */
json_t *lb_counters_json(const lb_topology *topology, const lb_link_counters *counters);
