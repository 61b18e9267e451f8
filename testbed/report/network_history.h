/* What happened to the network during a run: changes of links, the topology's events, and circuits.
 * Each function asks a daemon or reads the state folder, and fills its part of the report. `since`
 * is the emulated time at which the report begins. */
#pragma once

#include "testbed/cluster/cluster.h"
#include "testbed/report/model.h"

/* Includes the changes before `since`, for they say how the links stood. */
bool lb_network_history_add_link_changes(const lb_cluster *cluster, lb_time since,
                                         lb_run_report *report, lb_error *error);

void lb_network_history_add_events(const lb_cluster *cluster, lb_run_report *report);

typedef struct {
    lb_host_pair hosts;
    lb_time wanted;          /* before its set-up began, if a live planner has chosen it */
    lb_time began, up, gone; /* The last two are LB_NEVER until they have happened. */
} lb_circuit_life;

typedef struct {
    lb_circuit_life *items; /* in order of beginning; the caller frees them */
    size_t count;
} lb_circuit_lives;

/* Every circuit since the cluster's start. */
lb_circuit_lives lb_network_history_circuits(const lb_cluster *cluster);

/* The latest circuits that were up at or after `since`. */
void lb_network_history_add_circuits(const lb_cluster *cluster, lb_time since,
                                     lb_run_report *report);
