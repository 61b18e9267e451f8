/* The controller's core, which joins its parts and owns their timers: the switch connections
 * (openflow/), the circuits and the ranks' forwarding tables (optical/), the AWG's rings (awg/)
 * and the plan (planner/). api/ serves clients on top of it.
 *
 * A change reaches the circuit table, the state file, the forwarding tables and the switches in
 * that order, and only then whoever asked for it. So a restarted controller knows every change
 * that a rank or a switch has seen. */
#pragma once

#include "controller/awg/tuning.h"
#include "controller/openflow/switch_connections.h"
#include "controller/optical/circuits.h"
#include "controller/optical/forwarding.h"
#include "controller/optical/leases.h"
#include "controller/optical/live_planning.h"
#include "controller/optical/scheduling.h"
#include "controller/planner/job_plans.h"
#include "controller/traffic_watch.h"
#include "topologies/model/counters.h"
#include "topologies/model/routing.h"

typedef struct {
    const lb_topology *topology;
    const char *state_path;
    uint32_t budget;
    bool standing; /* without a state file, begin with the topology's standing circuits */
    int openflow_fd;
    lb_plan plan; /* The controller takes over its splits, and borrows the rest. */
    const lb_link_counters *counters;
    const char *counters_path;
} lb_controller_settings;

typedef struct {
    void (*routes_changed)(void *context);
    void (*leases_changed)(void *context); /* those of the lessees that are marked as changed */
    void (*circuit_settled)(void *context, const lb_circuit_outcome *outcome);
    void (*rings_updated)(void *context);
    void *context;
} lb_controller_observer;

/* Others may read the circuits and use the parts. Set the observer before the loop runs. */
typedef struct {
    const lb_topology *topology;
    lb_circuit_table circuits;
    uint64_t last_in_history; /* the id of the last circuit whose beginning is there */
    lb_live_planning replanner;
    lb_lessees lessees;
    lb_lease_network lease_network; /* of the last job whose ranks were told theirs */
    lb_scheduling scheduling;
    lb_host_routes user_routes;
    uint64_t *demand;          /* bytes by sender and destination; NULL while ranks report none */
    lb_traffic_watch *traffic; /* where circuits join leaves, under a live planner */
    lb_live_job *traffic_job;  /* It stands for all hosts while that sees traffic. */
    int holds, bypasses;       /* of clients */
    lb_plan first_plan;
    lb_job_plans job_plans;
    lb_awg_tuning tuning;
    lb_forwarding *forwarding;
    const lb_link_counters *counters;
    lb_switch_connections *switches;
    lb_controller_observer observer;

    const char *state_path;
    uint64_t programmed;      /* the revision of the circuits that the optical switch was given */
    uint64_t packet_revision; /* of the packet switches' programs */
    struct event *switch_answered, *timer, *planning, *leasing, *boards_overdue;
} lb_controller;

lb_controller *lb_controller_new(struct event_base *base, const lb_controller_settings *settings,
                                 lb_error *error);
void lb_controller_free(lb_controller *controller);

/* Call the first after a change to what ranks' tables say, and the second after one to the plan. */
void lb_controller_publish_routes(lb_controller *controller);
void lb_controller_follow_plan(lb_controller *controller);

/* Call it after a change to the topology's routes. */
void lb_controller_program_packet_switches(lb_controller *controller);

/* A rank has sent these bytes, or has left. Both go to the live planner, and
 * the circuits follow what that decides. */
void lb_controller_report(lb_controller *controller, const lb_live_job *job, lb_host_pair hosts,
                          lb_demand_kind kind, double bytes);
void lb_controller_leave(lb_controller *controller, lb_live_job *job);

/* Changes the counts. While any client holds, the live planner hears of no traffic. While any
 * bypasses, the leaves send nothing over circuits. */
void lb_controller_hold(lb_controller *controller, int holds, int bypasses);

/* How often ranks are to report, or 0 for never. */
lb_time lb_controller_report_period(const lb_controller *controller);

/* Has the ranks report from now on, if they do not yet. Returns `demand`, or where circuits join
 * leaves the timekeeper's count of all traffic. */
const uint64_t *lb_controller_watch_demand(lb_controller *controller);

/* Call it when a rank has drained a circuit, or has gone. */
void lb_controller_sender_left(lb_controller *controller);

/* For each rank of a job: lb_job_plans_join, and the circuits follow. */
lb_planned_job *lb_controller_plan_for(lb_controller *controller, const lb_placement *job);
bool lb_controller_is_setting_up_plan(const lb_controller *controller);

/* Call it after a change to a lessee. The circuits follow once all waiting requests are read. */
void lb_controller_update_leases(lb_controller *controller);

/* Call it after a change to the wanted rings or to a board. */
void lb_controller_update_rings(lb_controller *controller);

/* Both return the circuit's id, and the observer later hears the outcome; or 0, and nothing has
 * changed. */
uint64_t lb_controller_add_circuit(lb_controller *controller, lb_host_pair pair, lb_error *error);
uint64_t lb_controller_delete_circuit(lb_controller *controller, lb_host_pair pair,
                                      lb_error *error);

/* lb_circuits_replace, with the same promises. */
bool lb_controller_set_circuits(lb_controller *controller, const lb_host_pair *pairs, size_t count,
                                lb_error *error);

/* Replaces all of the user's routes by those of a list as in host_routes.h, or changes nothing. */
bool lb_controller_set_routes(lb_controller *controller, const json_t *list, lb_error *error);

/* Begins the change to a schedule as lb_schedule_parse takes it, or changes nothing. The routes
 * change once more when lb_scheduling_is_settled. */
bool lb_controller_set_schedule(lb_controller *controller, const json_t *json, lb_error *error);

/* Begins the schedule's cycle anew, so that a job finds it at the same point in every run. */
void lb_controller_restart_cycle(lb_controller *controller);
