/* The network under control: keeps the circuit table, the state file, the forwarding tables and the
 * switches in step. A change reaches them in that order, and only then whoever asked for it. */
#pragma once

#include "controller/optical/circuits.h"
#include "controller/openflow/switch_connections.h"
#include "controller/optical/forwarding.h"
#include "controller/awg/tuning.h"
#include "controller/optical/online_replanner.h"
#include "controller/planner/job_plans.h"
#include "topologies/model/counters.h"

typedef struct {
    const lb_topology *topology;
    const char *state_path;
    uint32_t budget;
    bool standing; /* without a state file, begin with the topology's standing circuits */
    int openflow_fd;
    lb_plan plan; /* The network takes over its steering, and borrows the rest. */
    const lb_way_counters *counters;
} lb_network_settings;

typedef struct {
    void (*routes_changed)(void *context);
    void (*circuit_settled)(void *context, const lb_circuit_outcome *outcome);
    void (*rings_reviewed)(void *context);
    void *context;
} lb_network_observer;

/* Others may read the circuits and use the parts. Set the observer before the loop runs. */
typedef struct {
    const lb_topology *topology;
    lb_circuit_table circuits;
    lb_pilot pilot;
    lb_plan first_plan;
    lb_replanner replanner;
    lb_lasers lasers;
    lb_forwarding *forwarding;
    const lb_way_counters *counters;
    lb_fabric *fabric;
    lb_network_observer observer;

    const char *state_path;
    uint64_t programmed; /* the revision of the circuits that the fabric has */
    struct event *news, *timer, *planning, *boards_overdue;
} lb_network;

lb_network *lb_network_new(struct event_base *base, const lb_network_settings *settings,
                           lb_error *error);
void lb_network_free(lb_network *network);

/* For lb_pilot's reports and leavers, of which the network has to know. */
void lb_network_report(lb_network *network, const lb_job *job, lb_host_pair hosts, double bytes);
void lb_network_leave(lb_network *network, lb_job *job);

/* For each rank of a job: lb_replanner_join, and the circuits follow. */
lb_planned_job *lb_network_plan_for(lb_network *network, const lb_placement *job);
bool lb_network_is_setting_up_plan(const lb_network *network);

/* After a change to the lasers' rings or boards. */
void lb_network_review_rings(lb_network *network);

/* Both return the circuit's id, and the observer later hears the outcome; or 0, and nothing has
 * changed. */
uint64_t lb_network_add_circuit(lb_network *network, lb_host_pair pair, lb_error *error);
uint64_t lb_network_delete_circuit(lb_network *network, lb_host_pair pair, lb_error *error);
