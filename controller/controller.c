#include "controller/controller.h"

#include <sys/param.h>

#include "common/ipc/loop.h"
#include "common/log.h"
#include "common/memory.h"
#include "controller/optical/state_file.h"

#define COMING_BACK (500 * LB_MILLISECOND) /* for ranks to find a new controller */

static void publish_routes(lb_controller *network)
{
    lb_forwarding_forget(network->forwarding);
    network->observer.routes_changed(network->observer.context);
}

static void program_optical_switch(lb_controller *network)
{
    const lb_circuit_table *circuits = &network->circuits;
    if (network->programmed != circuits->revision)
        lb_switch_connections_program(network->fabric, network->topology->optical.node,
                                      lb_circuits_program(circuits), circuits->revision);
    network->programmed = circuits->revision;
    lb_timer_set(network->timer, lb_circuits_deadline(circuits));
}

static size_t collect_outcomes(lb_controller *network, lb_circuit_outcome **outcomes)
{
    const lb_progress *progress = lb_reconciler_progress(
        lb_switch_connections_table(network->fabric, network->topology->optical.node));
    size_t count = 0;
    lb_time now = lb_now();
    for (lb_circuit_outcome next; lb_circuits_next(&network->circuits, progress, now, &next);) {
        *outcomes = lb_realloc(*outcomes, count + 1, sizeof next);
        (*outcomes)[count++] = next;
    }
    return count;
}

static void advance_circuits(lb_controller *network, bool changed)
{
    lb_circuit_outcome *outcomes = NULL;
    size_t count = collect_outcomes(network, &outcomes);
    changed |= count > 0;
    if (changed) {
        lb_circuits_follow(&network->circuits, &network->pilot.steering, lb_now());
        /* The file has the change as begun, so at worst a restart does it again. */
        lb_error error;
        if (!lb_state_save(network->state_path, &network->circuits, &error))
            lb_log("%s", error.text);
        publish_routes(network);
    }
    program_optical_switch(network);
    for (size_t i = 0; i < count; i++) {
        if (outcomes[i].kind == LB_CIRCUIT_NOT_ADDED || outcomes[i].kind == LB_CIRCUIT_NOT_DELETED)
            lb_log("%s", outcomes[i].error.text);
        lb_state_record(network->state_path, network->topology, &outcomes[i], lb_now());
        network->observer.circuit_settled(network->observer.context, &outcomes[i]);
    }
    free(outcomes);
}

static void on_timer(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    advance_circuits(context, false);
}

static void on_planning_due(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    lb_controller *network = context;
    bool changed = lb_online_replanner_step(&network->pilot);
    if (changed)
        advance_circuits(network, true);
}

void lb_controller_report(lb_controller *network, const lb_live_job *job, lb_host_pair hosts,
                          double bytes)
{
    const lb_topology *topology = network->topology;
    bool steerable = lb_topology_leaf(topology, hosts.a) != lb_topology_leaf(topology, hosts.b);
    if (!network->pilot.period ||
        lb_forwarding_has_unplanned_path(network->forwarding, job->has, hosts.a, hosts.b))
        return;
    lb_online_replanner_report(
        &network->pilot, job,
        (lb_transfer){.from = hosts.a,
                      .to = hosts.b,
                      .steerable = steerable,
                      .bytes = bytes,
                      .order = (uint64_t)MIN(hosts.a, hosts.b) << 32 | MAX(hosts.a, hosts.b)});
    if (!evtimer_pending(network->planning, NULL))
        lb_timer_set(network->planning, lb_now() + network->pilot.period);
}

void lb_controller_leave(lb_controller *network, lb_live_job *job)
{
    if (lb_online_replanner_leave(&network->pilot, job))
        advance_circuits(network, true);
}

lb_planned_job *lb_controller_plan_for(lb_controller *network, const lb_placement *job)
{
    bool changed = false;
    lb_planned_job *planned = lb_job_plans_join(&network->replanner, job->hosts, job->ranks,
                                                &network->pilot.steering, &changed);
    network->pilot.changes += changed;
    if (changed)
        advance_circuits(network, true);
    return planned;
}

bool lb_controller_is_setting_up_plan(const lb_controller *network)
{
    const lb_circuit_table *table = &network->circuits;
    for (size_t i = 0; i < table->count; i++)
        if (table->circuits[i].origin == LB_ORIGIN_PLANNED &&
            table->circuits[i].state == LB_CIRCUIT_SETTING_UP)
            return true;
    return false;
}

/* Returns whether any has failed or come back. */
static bool note_ports(lb_controller *network)
{
    const lb_topology *topology = network->topology;
    bool changed = false;
    for (uint32_t host = 0; host < topology->host_count; host++) {
        for (uint32_t port = 0; port < topology->optical.ports; port++) {
            bool down = lb_switch_connections_is_down(
                network->fabric, &lb_topology_optical_link(topology, host, port)->upper);
            changed |= down != network->circuits.failed[host][port];
            network->circuits.failed[host][port] = down;
        }
    }
    return changed;
}

void lb_controller_review_rings(lb_controller *network)
{
    const lb_topology *topology = network->topology;
    if (topology->awg.node == LB_NO_NODE ||
        !(network->lasers.epoch ||
          lb_reconciler_done(lb_switch_connections_table(network->fabric, topology->awg.node))))
        return;
    for (uint32_t host = 0; host < topology->host_count; host++)
        network->lasers.boards[host].cut = lb_switch_connections_is_down(
            network->fabric, &lb_topology_awg_link(topology, host)->upper);
    lb_awg_tuning_review(&network->lasers, lb_now());
    if (!network->lasers.epoch)
        lb_timer_set(network->boards_overdue, network->lasers.patient_until);
    network->observer.rings_reviewed(network->observer.context);
}

static void on_boards_overdue(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    lb_controller_review_rings(context);
}

static void on_news(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    lb_controller *network = context;
    if (network->topology->optical.node != LB_NO_NODE)
        advance_circuits(network, note_ports(network));
    lb_controller_review_rings(network);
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
    if (!lb_state_load(settings->state_path, circuits, lb_now(), &found, error))
        return false;
    return found || ((!settings->standing || add_standing_circuits(circuits, error)) &&
                     lb_state_save(settings->state_path, circuits, error));
}

static void program_switches(lb_controller *network)
{
    const lb_topology *topology = network->topology;
    for (uint32_t node = topology->host_count; node < topology->node_count; node++) {
        if (node == topology->optical.node) {
            program_optical_switch(network);
            continue;
        }
        lb_flow_set program = {0};
        if (node == topology->awg.node)
            lb_flows_add_awg(&program, topology->host_count);
        else
            (topology->is_tree ? lb_flows_add_tree : lb_flows_add_routes)(&program, topology, node);
        lb_switch_connections_program(network->fabric, node, program, 1);
    }
}

lb_controller *lb_controller_new(struct event_base *base, const lb_controller_settings *settings,
                                 lb_error *error)
{
    lb_controller *network = lb_malloc(sizeof *network);
    *network = (lb_controller){.topology = settings->topology,
                               .state_path = settings->state_path,
                               .counters = settings->counters};
    lb_circuits_init(&network->circuits, settings->topology, settings->budget);
    network->timer = lb_exact_timer_new(base, on_timer, network, error);
    if (!network->timer || !recover_circuits(&network->circuits, settings, error) ||
        !lb_awg_tuning_init(&network->lasers, settings->topology, settings->state_path, lb_now(),
                            error)) {
        lb_exact_timer_free(network->timer);
        lb_awg_tuning_clear(&network->lasers);
        lb_circuits_clear(&network->circuits);
        free(network);
        return NULL;
    }
    network->forwarding = lb_forwarding_new(&network->circuits);
    network->pilot =
        lb_online_replanner_of(&network->circuits, settings->plan.method, settings->plan.steering,
                               settings->topology->optical.setup);
    network->first_plan = settings->plan;
    network->replanner = lb_job_plans_of(network->topology, settings->budget, &network->first_plan);
    if (lb_method_steers(settings->plan.method))
        lb_forwarding_steer(network->forwarding, &network->pilot.steering);
    lb_circuits_follow(&network->circuits, &network->pilot.steering, lb_now());
    network->planning = evtimer_new(base, on_planning_due, network);
    if (network->pilot.period && network->pilot.steering.circuit_count > 0)
        lb_timer_set(network->planning, lb_now() + COMING_BACK);
    network->news = evtimer_new(base, on_news, network);
    network->boards_overdue = evtimer_new(base, on_boards_overdue, network);
    network->fabric =
        lb_switch_connections_new(base, network->topology, settings->openflow_fd, network->news);
    program_switches(network);
    return network;
}

void lb_controller_free(lb_controller *network)
{
    lb_switch_connections_free(network->fabric);
    event_free(network->news);
    lb_exact_timer_free(network->timer);
    event_free(network->planning);
    event_free(network->boards_overdue);
    lb_awg_tuning_clear(&network->lasers);
    lb_online_replanner_clear(&network->pilot);
    lb_job_plans_clear(&network->replanner);
    lb_forwarding_free(network->forwarding);
    lb_circuits_clear(&network->circuits);
    free(network);
}

/* A change that a restart would forget is not made. */
static uint64_t commit(lb_controller *network, uint64_t id, lb_error *error)
{
    if (!id)
        return 0;
    if (lb_state_save(network->state_path, &network->circuits, error)) {
        publish_routes(network);
    } else {
        lb_circuits_undo(&network->circuits, id);
        id = 0;
    }
    program_optical_switch(network);
    return id;
}

uint64_t lb_controller_add_circuit(lb_controller *network, lb_host_pair pair, lb_error *error)
{
    uint64_t id = lb_circuits_add(&network->circuits, pair, LB_ORIGIN_USER, lb_now(), error);
    return commit(network, id, error);
}

uint64_t lb_controller_delete_circuit(lb_controller *network, lb_host_pair pair, lb_error *error)
{
    return commit(network, lb_circuits_delete(&network->circuits, pair, lb_now(), error), error);
}
