/* A schedule: a cycle of matchings that the optical switch runs through by itself. Each matching is
 * held for one slice, and the switch is dark for its set-up time before each slice. A planned
 * schedule needs slices of unequal lengths, so each slice lasts a whole multiple of `slice`.
 *
 * A schedule comes from a topology file, a plan or a request, and all three are checked here. */
#pragma once

#include "common/text.h"
#include "topologies/model/topology.h"

#define LB_MIN_SLICE (10 * LB_MICROSECOND)
#define LB_MAX_SLICE LB_SECOND
#define LB_MAX_SCHEDULED_HOSTS 256 /* Each pair of hosts has a queue, and may have flows. */
#define LB_MAX_SLICES 2000         /* The VLAN tags suffice for two such schedules. */

typedef enum {
    LB_FORWARD_DIRECT,  /* A frame waits until its sender meets its destination. */
    LB_FORWARD_TWO_HOP, /* It may also go by way of one other host. */
} lb_schedule_forwarding;

typedef struct {
    uint32_t slice;
    uint32_t hosts[2], ports[2];
} lb_scheduled_circuit;

/* With all zeros, there is no schedule. */
typedef struct lb_circuit_schedule {
    lb_time slice;
    uint32_t slices;
    lb_schedule_forwarding forwarding;
    lb_scheduled_circuit *circuits; /* in the order of their slices */
    size_t circuit_count;
    uint32_t *lengths;  /* of each slice, in multiples of `slice` */
    uint64_t threshold; /* or 0 for the default */
} lb_circuit_schedule;

/* To build one, set `slice`, and then add each slice followed by its circuits. A circuit takes the
 * lowest free port of each host. The errors leave the place to the caller. */
bool lb_schedule_check_slice(const lb_topology *topology, lb_time slice, lb_error *error);
bool lb_schedule_add_slice(lb_circuit_schedule *schedule, uint64_t length, lb_error *error);
bool lb_schedule_add_circuit(lb_circuit_schedule *schedule, const lb_topology *topology,
                             uint32_t budget, lb_host_pair pair, lb_error *error);

/* Adds the fewest slices in which every host meets every other. */
bool lb_schedule_add_round_robin(lb_circuit_schedule *schedule, const lb_topology *topology,
                                 uint32_t budget, lb_error *error);

bool lb_schedule_parse_forwarding(const char *text, lb_schedule_forwarding *forwarding,
                                  lb_error *error);
const char *lb_schedule_forwarding_name(lb_schedule_forwarding forwarding);

lb_circuit_schedule lb_schedule_copy(const lb_circuit_schedule *schedule);
void lb_schedule_clear(lb_circuit_schedule *schedule);

/* {"slice_ns", "matchings": [[["h0", "h1"], ...], ...], "forwarding"}. In what is parsed,
 * "matchings" may be "round-robin", and "forwarding" may be absent. Without matchings there is no
 * schedule, and no slice is needed. Both may also have "lengths", with a number for each matching,
 * and "threshold". Other keys are ignored. */
json_t *lb_schedule_json(const lb_topology *topology, const lb_circuit_schedule *schedule);
bool lb_schedule_parse(const lb_topology *topology, uint32_t budget, const json_t *json,
                       lb_circuit_schedule *schedule, lb_error *error);

/* The same with "cycle_ns" and "threshold". */
json_t *lb_schedule_summary_json(const lb_topology *topology, const lb_circuit_schedule *schedule);

/* With the dark times. */
lb_time lb_schedule_cycle(const lb_topology *topology, const lb_circuit_schedule *schedule);

/* For how many multiples of `slice` circuits join each pair in a cycle, by one host and then the
 * other. Free the result. */
uint32_t *lb_schedule_meetings(const lb_topology *topology, const lb_circuit_schedule *schedule);

/* The most circuits that one slice has. */
uint32_t lb_schedule_largest_matching(const lb_circuit_schedule *schedule);

/* The size from which messages wait for a slice. */
uint64_t lb_schedule_threshold(const lb_topology *topology, const lb_circuit_schedule *schedule);

/* "15 slices of 200us in a cycle of 3.3ms, direct forwarding" */
lb_text lb_schedule_describe(const lb_topology *topology, const lb_circuit_schedule *schedule);

/* Writes a line with the circuits of each slice. */
void lb_schedule_print_slices(const lb_topology *topology, const lb_circuit_schedule *schedule,
                              FILE *out);

/* The VLAN tag that stands for a slice at the optical switch. Successive schedules use the banks 0
 * and 1 in turn, so that the switch can hold the flows of both while one follows the other. */
static inline uint32_t lb_schedule_tag(uint32_t bank, uint32_t slice)
{
    return 1 + bank * LB_MAX_SLICES + slice;
}
