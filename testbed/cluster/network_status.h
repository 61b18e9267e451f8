/* The controller's answer to "status", as far as the commands use it. */
#pragma once

#include "common/record.h"
#include "testbed/cluster/cluster.h"

typedef struct {
    char *name;
    bool connected, programmed;
} lb_network_switch;

typedef struct {
    bool answered; /* Otherwise all the rest is 0. */
    bool ready;
    lb_network_switch *switches;
    size_t switch_count;
    uint64_t circuits, plan_changes;
    char *schedule;    /* described for people, or NULL */
    char **down_links; /* as the switches have reported them */
    size_t down_link_count;
    json_t *avoided_links; /* the names of those that the routes in force do not use */
} lb_network_status;

json_t *lb_network_status_request(void);
bool lb_network_status_decode(const json_t *reply, lb_network_status *status, lb_error *error);
void lb_network_status_clear(lb_network_status *status);

/* Waits a few seconds at most. A silent controller is no failure, but a state to show. */
lb_network_status lb_network_status_fetch(const lb_cluster *cluster);

/* Gives a cluster's topology the routes that are in force. */
void lb_network_status_adopt_routes(const lb_network_status *status, lb_topology *topology);
