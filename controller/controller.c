#include "controller/controller.h"

#include <string.h>
#include <sys/param.h>

#include "common/ipc/loop.h"
#include "common/log.h"
#include "common/memory.h"
#include "common/record.h"
#include "controller/demand_reports.h"
#include "controller/optical/state_file.h"

#define RECONNECT_TIME (500 * LB_MILLISECOND) /* for ranks to find a new controller */

void lb_controller_publish_routes(lb_controller *controller)
{
    lb_forwarding_invalidate(controller->forwarding);
    if (lb_circuits_are_switched(controller->topology))
        lb_controller_program_packet_switches(controller);
    controller->observer.routes_changed(controller->observer.context);
}

static void program_optical_switch(lb_controller *controller)
{
    const lb_circuit_table *circuits = &controller->circuits;
    if (controller->programmed != circuits->revision) {
        lb_flow_set program = lb_circuits_program(circuits);
        lb_scheduling_add_flows(&controller->scheduling, &program);
        lb_switch_connections_program(controller->switches, controller->topology->optical.node,
                                      program, circuits->revision);
    }
    controller->programmed = circuits->revision;
    lb_time schedule_due = lb_scheduling_deadline(&controller->scheduling, lb_now());
    lb_timer_set(controller->timer, MIN(lb_circuits_deadline(circuits), schedule_due));
}

static void post_schedule(const lb_controller *controller)
{
    lb_error error;
    if (!lb_schedule_notice_post(controller->state_path, controller->topology,
                                 &controller->scheduling.notice, &error))
        lb_log("%s", error.text);
}

static bool advance_schedule(lb_controller *controller)
{
    const lb_progress *progress = lb_reconciler_progress(
        lb_switch_connections_table(controller->switches, controller->topology->optical.node));
    bool changed = lb_scheduling_advance(&controller->scheduling, progress, lb_now());
    if (changed)
        post_schedule(controller);
    return changed;
}

static size_t collect_outcomes(lb_controller *controller, lb_circuit_outcome **outcomes)
{
    const lb_progress *progress = lb_reconciler_progress(
        lb_switch_connections_table(controller->switches, controller->topology->optical.node));
    size_t count = 0;
    lb_time now = lb_now();
    for (lb_circuit_outcome next; lb_circuits_next(&controller->circuits, progress, now, &next);) {
        *outcomes = lb_realloc(*outcomes, count + 1, sizeof next);
        (*outcomes)[count++] = next;
    }
    return count;
}

static void log_outcome(const lb_topology *topology, const lb_circuit_outcome *outcome)
{
    if (outcome->kind == LB_CIRCUIT_NOT_ADDED || outcome->kind == LB_CIRCUIT_NOT_DELETED)
        lb_log("%s", outcome->error.text);
    else
        lb_info("the circuit between %s and %s is %s",
                topology->nodes[outcome->circuit.hosts[0]].name,
                topology->nodes[outcome->circuit.hosts[1]].name,
                outcome->kind == LB_CIRCUIT_CAME_UP ? "up" : "down");
}

static void append_history(lb_controller *controller, const lb_circuit_outcome *outcomes,
                           size_t count)
{
    const lb_circuit_table *table = &controller->circuits;
    for (size_t i = 0; i < count; i++)
        if (outcomes[i].kind != LB_CIRCUIT_NOT_DELETED)
            lb_state_append_history(controller->state_path, table->topology, &outcomes[i].circuit,
                                    outcomes[i].kind == LB_CIRCUIT_CAME_UP ? LB_CIRCUIT_CHANGE_UP
                                                                           : LB_CIRCUIT_CHANGE_GONE,
                                    lb_now());
    for (size_t i = 0; i < table->count; i++) {
        const lb_circuit *one = &table->circuits[i];
        if (one->id <= controller->last_in_history || one->state != LB_CIRCUIT_SETTING_UP)
            continue;
        /* Traffic waits for up to one period to be reported, and for another to be planned for. */
        if (one->origin == LB_ORIGIN_PLANNED && controller->replanner.period)
            lb_state_append_history(controller->state_path, table->topology, one,
                                    LB_CIRCUIT_CHANGE_WANTED,
                                    lb_now() - 2 * controller->replanner.period);
        lb_state_append_history(controller->state_path, table->topology, one,
                                LB_CIRCUIT_CHANGE_BEGUN, lb_now());
    }
    controller->last_in_history = table->last_id;
}

static size_t count_routed_circuits(const lb_circuit_table *table)
{
    size_t count = 0;
    for (size_t i = 0; i < table->count; i++)
        count += table->circuits[i].origin != LB_ORIGIN_LEASED &&
                 table->circuits[i].state != LB_CIRCUIT_TEARING_DOWN;
    return count;
}

/* Leases change at every step of a collective, but concern only their own ranks' tables. This
 * returns whether they have preempted a circuit, which concerns all. */
static bool apply_leases(lb_controller *controller)
{
    size_t before = count_routed_circuits(&controller->circuits);
    lb_leases_apply(&controller->lessees, &controller->circuits, lb_now());
    return count_routed_circuits(&controller->circuits) != before;
}

typedef enum {
    CHANGED_NOTHING,
    CHANGED_LEASES,
    CHANGED_ROUTES, /* the plan or a port */
} change;

static void advance_circuits(lb_controller *controller, change changed)
{
    lb_circuit_outcome *outcomes = NULL;
    size_t count = collect_outcomes(controller, &outcomes);
    for (size_t i = 0; i < count; i++)
        changed = MAX(changed, outcomes[i].circuit.origin == LB_ORIGIN_LEASED ? CHANGED_LEASES
                                                                              : CHANGED_ROUTES);
    if (advance_schedule(controller))
        changed = CHANGED_ROUTES;
    if (changed != CHANGED_NOTHING) {
        bool concerns_all = apply_leases(controller) || changed == CHANGED_ROUTES;
        concerns_all |=
            lb_circuits_apply_plan(&controller->circuits, &controller->replanner.splits, lb_now());
        /* If this fails, the file still lists the change as begun, and a restart repeats it. */
        lb_error error;
        if (!lb_state_save(controller->state_path, &controller->circuits, &error))
            lb_log("%s", error.text);
        if (concerns_all)
            lb_controller_publish_routes(controller);
        controller->observer.leases_changed(controller->observer.context);
    }
    program_optical_switch(controller);
    append_history(controller, outcomes, count);
    for (size_t i = 0; i < count; i++) {
        log_outcome(controller->topology, &outcomes[i]);
        controller->observer.circuit_settled(controller->observer.context, &outcomes[i]);
    }
    free(outcomes);
}

static void on_timer(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    advance_circuits(context, CHANGED_NOTHING);
}

static void on_leases_due(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    advance_circuits(context, CHANGED_LEASES);
}

void lb_controller_follow_plan(lb_controller *controller)
{
    advance_circuits(controller, CHANGED_ROUTES);
}

void lb_controller_update_leases(lb_controller *controller)
{
    event_active(controller->leasing, EV_TIMEOUT, 0);
}

void lb_controller_sender_left(lb_controller *controller)
{
    if (controller->scheduling.phase == LB_SCHEDULE_DRAINING)
        event_active(controller->switch_answered, EV_TIMEOUT, 0);
    for (size_t i = 0; i < controller->circuits.count; i++)
        if (controller->circuits.circuits[i].drain.is_on)
            event_active(controller->switch_answered, EV_TIMEOUT, 0);
}

lb_planned_job *lb_controller_plan_for(lb_controller *controller, const lb_placement *job)
{
    bool changed = false;
    lb_planned_job *planned = lb_job_plans_join(&controller->job_plans, job->hosts, job->ranks,
                                                &controller->replanner.splits, &changed);
    if (changed) {
        lb_info("planned %zu circuits for a job of %u ranks",
                controller->replanner.splits.circuit_count, job->ranks);
        controller->replanner.changes++;
        if (lb_planner_of(controller->replanner.method)->makes_schedule &&
            controller->topology->optical.node != LB_NO_NODE)
            lb_scheduling_request(&controller->scheduling,
                                  lb_schedule_copy(&controller->replanner.splits.schedule));
        advance_circuits(controller, CHANGED_ROUTES);
    }
    return planned;
}

bool lb_controller_is_setting_up_plan(const lb_controller *controller)
{
    const lb_circuit_table *table = &controller->circuits;
    for (size_t i = 0; i < table->count; i++)
        if (table->circuits[i].origin == LB_ORIGIN_PLANNED &&
            table->circuits[i].state == LB_CIRCUIT_SETTING_UP)
            return true;
    return false;
}

/* Returns whether any optical port has failed or come back. */
static bool note_ports(lb_controller *controller)
{
    const lb_topology *topology = controller->topology;
    bool changed = false;
    for (uint32_t node = 0; node < topology->node_count; node++) {
        for (uint32_t port = 0; port < topology->nodes[node].optical_ports; port++) {
            const lb_link *link = lb_topology_optical_link(topology, node, port);
            bool down = lb_switch_connections_is_down(controller->switches, &link->upper) ||
                        lb_switch_connections_is_down(controller->switches, &link->lower);
            if (down != controller->circuits.failed[node][port])
                lb_info("optical port %u of %s is %s", port, topology->nodes[node].name,
                        down ? "down" : "up");
            changed |= down != controller->circuits.failed[node][port];
            controller->circuits.failed[node][port] = down;
        }
    }
    return changed;
}

void lb_controller_update_rings(lb_controller *controller)
{
    const lb_topology *topology = controller->topology;
    if (topology->awg.node == LB_NO_NODE ||
        !(controller->tuning.epoch || lb_reconciler_done(lb_switch_connections_table(
                                          controller->switches, topology->awg.node))))
        return;
    for (uint32_t host = 0; host < topology->host_count; host++)
        controller->tuning.boards[host].cut = lb_switch_connections_is_down(
            controller->switches, &lb_topology_awg_link(topology, host)->upper);
    lb_awg_tuning_update(&controller->tuning, lb_now());
    if (!controller->tuning.epoch)
        lb_timer_set(controller->boards_overdue, controller->tuning.boards_deadline);
    controller->observer.rings_updated(controller->observer.context);
}

static void on_boards_overdue(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    lb_controller_update_rings(context);
}

static void on_switch_answered(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    lb_controller *controller = context;
    if (controller->topology->optical.node != LB_NO_NODE)
        advance_circuits(controller, note_ports(controller) ? CHANGED_ROUTES : CHANGED_NOTHING);
    lb_controller_update_rings(controller);
}

static bool add_standing_circuits(lb_circuit_table *circuits, lb_error *error)
{
    const lb_optical *optical = &circuits->topology->optical;
    if (optical->connect_count > circuits->budget)
        return lb_bad_input(error,
                            "--circuits %u leaves no room for the %zu standing circuits of %s; "
                            "raise it, or add --plan none",
                            circuits->budget, optical->connect_count, circuits->topology->name);
    lb_time now = lb_now();
    for (size_t i = 0; i < optical->connect_count; i++)
        if (!lb_circuits_add(circuits, optical->connect[i], LB_ORIGIN_STANDING, now, error))
            return false;
    return true;
}

static bool recover_circuits(lb_circuit_table *circuits, const lb_controller_settings *settings,
                             lb_error *error)
{
    bool found = false;
    if (lb_attachment_of(circuits->topology)->at_hosts)
        circuits->ranks_back_at = lb_now() + RECONNECT_TIME;
    if (!lb_state_load(settings->state_path, circuits, lb_now(), &found, error))
        return false;
    if (!found)
        circuits->ranks_back_at = 0;
    return found || ((!settings->standing || add_standing_circuits(circuits, error)) &&
                     lb_state_save(settings->state_path, circuits, error));
}

void lb_controller_program_packet_switches(lb_controller *controller)
{
    const lb_topology *topology = controller->topology;
    controller->packet_revision++;
    for (uint32_t node = topology->host_count; node < topology->node_count; node++) {
        lb_node_kind kind = topology->nodes[node].kind;
        if (kind != LB_NODE_TREE_SWITCH && kind != LB_NODE_BLOCK)
            continue;
        lb_flow_set program = {0};
        if (kind == LB_NODE_TREE_SWITCH)
            (topology->is_tree ? lb_flows_add_tree : lb_flows_add_routes)(&program, topology, node);
        if (topology->nodes[node].optical_ports && (kind == LB_NODE_BLOCK || !controller->bypasses))
            lb_switching_add_flows(lb_forwarding_switching(controller->forwarding), node, &program);
        lb_switch_connections_program(controller->switches, node, program,
                                      controller->packet_revision);
    }
}

static bool recover_schedule(lb_controller *controller, const lb_controller_settings *settings,
                             lb_error *error)
{
    const lb_topology *topology = controller->topology;
    const lb_circuit_schedule *first =
        settings->standing ? topology->optical.schedule : &settings->plan.splits.schedule;
    lb_schedule_notice notice;
    bool found = false;
    if (!lb_schedule_notice_read(settings->state_path, topology, &notice, &found, error))
        return false;
    if (!found && first)
        notice.running = lb_schedule_copy(first);
    lb_scheduling_init(&controller->scheduling, &controller->circuits, notice,
                       notice.has_wanted ? lb_now() + RECONNECT_TIME : 0);
    return (!found && !notice.running.slices) ||
           lb_schedule_notice_post(settings->state_path, topology, &notice, error);
}

static void program_switches(lb_controller *controller)
{
    const lb_topology *topology = controller->topology;
    lb_controller_program_packet_switches(controller);
    if (topology->optical.node != LB_NO_NODE)
        program_optical_switch(controller);
    if (topology->awg.node == LB_NO_NODE)
        return;
    lb_flow_set program = {0};
    lb_flows_add_awg(&program, topology->host_count);
    lb_switch_connections_program(controller->switches, topology->awg.node, program, 1);
}

lb_controller *lb_controller_new(struct event_base *base, const lb_controller_settings *settings,
                                 lb_error *error)
{
    lb_controller *controller = lb_malloc(sizeof *controller);
    *controller = (lb_controller){.topology = settings->topology,
                                  .state_path = settings->state_path,
                                  .counters = settings->counters};
    lb_circuits_init(&controller->circuits, settings->topology, settings->budget);
    controller->timer = lb_exact_timer_new(base, on_timer, controller, error);
    if (!controller->timer || !recover_circuits(&controller->circuits, settings, error) ||
        !recover_schedule(controller, settings, error) ||
        !lb_state_load_routes(settings->state_path, settings->topology, &controller->user_routes,
                              error) ||
        !lb_awg_tuning_init(&controller->tuning, settings->topology, settings->state_path, lb_now(),
                            error)) {
        lb_exact_timer_free(controller->timer);
        lb_awg_tuning_clear(&controller->tuning);
        lb_host_routes_clear(&controller->user_routes);
        lb_scheduling_clear(&controller->scheduling);
        lb_circuits_clear(&controller->circuits);
        free(controller);
        return NULL;
    }
    controller->forwarding = lb_forwarding_new(
        &controller->circuits, lb_method_rule(settings->topology, settings->plan.method));
    controller->replanner =
        lb_live_planning_of(&controller->circuits, settings->plan.method, settings->plan.splits,
                            settings->topology->optical.setup);
    lb_forwarding_use_routes(controller->forwarding, &controller->user_routes);
    lb_forwarding_use_schedule(controller->forwarding, &controller->scheduling);
    controller->first_plan = settings->plan;
    controller->job_plans =
        lb_job_plans_of(controller->topology, settings->budget, &controller->first_plan);
    /* After a restart, the schedule that runs may be that of any earlier job. */
    if (lb_planner_of(settings->plan.method)->makes_schedule &&
        controller->scheduling.notice.starts)
        lb_job_plans_clear(&controller->job_plans);
    if (lb_planner_of(settings->plan.method)->splits_traffic)
        lb_forwarding_use_splits(controller->forwarding, &controller->replanner.splits);
    apply_leases(controller);
    lb_circuits_apply_plan(&controller->circuits, &controller->replanner.splits, lb_now());
    controller->leasing = evtimer_new(base, on_leases_due, controller);
    lb_demand_reports_begin(controller, base);
    if (controller->replanner.period && controller->replanner.splits.circuit_count > 0)
        lb_timer_set(controller->planning, lb_now() + RECONNECT_TIME);
    controller->switch_answered = evtimer_new(base, on_switch_answered, controller);
    controller->boards_overdue = evtimer_new(base, on_boards_overdue, controller);
    controller->switches = lb_switch_connections_new(
        base, controller->topology, settings->openflow_fd, controller->switch_answered);
    program_switches(controller);
    if (!lb_demand_reports_watch_traffic(controller, base, settings->counters_path, error)) {
        lb_controller_free(controller);
        return NULL;
    }
    lb_info("started with the plan %s, and %zu of %u circuits",
            lb_method_name(settings->plan.method), controller->circuits.count, settings->budget);
    return controller;
}

void lb_controller_free(lb_controller *controller)
{
    lb_traffic_watch_free(controller->traffic);
    lb_switch_connections_free(controller->switches);
    event_free(controller->switch_answered);
    lb_exact_timer_free(controller->timer);
    event_free(controller->planning);
    event_free(controller->leasing);
    event_free(controller->boards_overdue);
    lb_awg_tuning_clear(&controller->tuning);
    lb_live_planning_clear(&controller->replanner);
    lb_job_plans_clear(&controller->job_plans);
    lb_forwarding_free(controller->forwarding);
    lb_host_routes_clear(&controller->user_routes);
    lb_scheduling_clear(&controller->scheduling);
    free(controller->demand);
    lb_record_clear(&lb_lease_network_type, &controller->lease_network);
    lb_circuits_clear(&controller->circuits);
    free(controller);
}

/* A change that a restart would forget is not made. */
static uint64_t commit(lb_controller *controller, uint64_t id, lb_error *error)
{
    if (!id)
        return 0;
    if (lb_state_save(controller->state_path, &controller->circuits, error)) {
        apply_leases(controller);
        lb_controller_publish_routes(controller);
    } else {
        lb_circuits_undo(&controller->circuits, id);
        id = 0;
    }
    program_optical_switch(controller);
    append_history(controller, NULL, 0);
    return id;
}

uint64_t lb_controller_add_circuit(lb_controller *controller, lb_host_pair pair, lb_error *error)
{
    uint64_t id = lb_circuits_add(&controller->circuits, pair, LB_ORIGIN_USER, lb_now(), error);
    return commit(controller, id, error);
}

uint64_t lb_controller_delete_circuit(lb_controller *controller, lb_host_pair pair, lb_error *error)
{
    return commit(controller, lb_circuits_delete(&controller->circuits, pair, lb_now(), error),
                  error);
}

bool lb_controller_set_circuits(lb_controller *controller, const lb_host_pair *pairs, size_t count,
                                lb_error *error)
{
    lb_circuit_table changed = lb_circuits_copy(&controller->circuits);
    if (!lb_circuits_replace(&changed, pairs, count, lb_now(), error) ||
        !lb_state_save(controller->state_path, &changed, error)) {
        lb_circuits_clear(&changed);
        return false;
    }
    lb_circuits_clear(&controller->circuits);
    controller->circuits = changed;
    if (controller->topology->optical.node != LB_NO_NODE)
        advance_circuits(controller, CHANGED_ROUTES);
    return true;
}

bool lb_controller_set_routes(lb_controller *controller, const json_t *list, lb_error *error)
{
    lb_host_routes routes;
    if (!lb_host_routes_parse(controller->topology, list, &routes, error) ||
        !lb_state_save_routes(controller->state_path, controller->topology, &routes, error)) {
        lb_host_routes_clear(&routes);
        return false;
    }
    lb_host_routes_clear(&controller->user_routes);
    controller->user_routes = routes;
    lb_controller_publish_routes(controller);
    return true;
}

bool lb_controller_set_schedule(lb_controller *controller, const json_t *json, lb_error *error)
{
    const lb_topology *topology = controller->topology;
    lb_schedule_notice notice = controller->scheduling.notice;
    notice.has_wanted = true;
    if (!lb_schedule_parse(topology, controller->circuits.budget, json, &notice.wanted, error))
        return false;
    if (!notice.wanted.slices && !controller->circuits.is_scheduled)
        return true;
    if (!lb_schedule_notice_post(controller->state_path, topology, &notice, error)) {
        lb_schedule_clear(&notice.wanted);
        return false;
    }
    lb_scheduling_request(&controller->scheduling, notice.wanted);
    advance_circuits(controller, CHANGED_NOTHING);
    return true;
}

void lb_controller_restart_cycle(lb_controller *controller)
{
    lb_scheduling *scheduling = &controller->scheduling;
    if (!scheduling->notice.running.slices || !lb_scheduling_is_settled(scheduling))
        return;
    scheduling->notice.starts++;
    post_schedule(controller);
}
