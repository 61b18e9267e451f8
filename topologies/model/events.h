/* The section `events`: changes and faults that happen at set times in a cluster's first job. This
 * only reads them, and lambdabed-events carries them out. docs/check.md has the keys. */
#pragma once

#include "topologies/model/topology.h"

typedef enum {
    LB_ACTION_LINK,
    LB_ACTION_SWITCH,
    LB_ACTION_TRAFFIC,
    LB_ACTION_CIRCUIT_ADD,
    LB_ACTION_CIRCUIT_DEL,
    LB_ACTION_AWG_TUNE,
    LB_ACTION_AWG_LEAVE,
    LB_ACTION_AWG_JOIN,
    LB_ACTION_KILL,
} lb_event_action;

/* Background traffic. */
typedef struct {
    lb_host_pair hosts; /* from the first to the second */
    uint64_t rate;
    lb_time duration;
} lb_event_traffic;

typedef struct lb_topology_event {
    lb_time at;     /* emulated time since the first rank left MPI_Init */
    lb_time every;  /* from one time to the next */
    uint32_t times; /* 1 unless it repeats */
    char what[48];  /* for people: "kill on line 11" */
    lb_event_action action;

    /* Each action uses only its own members. */
    size_t link;
    const char *state; /* the link's or the switch's: "up", "down" or NULL */
    uint32_t from;     /* the end whose direction changes; LB_NO_NODE for both */
    char *parameters[LB_LINK_PARAMETER_COUNT]; /* the link's new values as written, or NULL */
    lb_event_traffic traffic;
    lb_host_pair circuit;
    lb_node_list *rings;
    size_t ring_count;
    /* The switch that changes, or the host that leaves or joins its ring. For a kill it is a
     * switch, a host whose board is meant, or LB_NO_NODE for the controller. */
    uint32_t node;
} lb_topology_event;

/* The request that carries an event out: for init if it is about a link, a switch or traffic, and
 * else for the controller. A kill has none, and gives NULL. */
json_t *lb_topology_event_request(const lb_topology *topology, const lb_topology_event *event);

/* For the parser. It sets the topology's events, also on failure. The list may be NULL. */
struct lb_value;
bool lb_events_read(lb_topology *topology, const struct lb_value *list, lb_error *error);
void lb_events_free(lb_topology_event *events, size_t count);
