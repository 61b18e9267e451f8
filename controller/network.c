#include "controller/network.h"

#include "common/log.h"
#include "common/memory.h"
#include "controller/loop.h"
#include "controller/state.h"

static void publish_routes(lb_network *network)
{
    lb_forwarding_forget(network->forwarding);
    network->observer.routes_changed(network->observer.context);
}

static void program_optical_switch(lb_network *network)
{
    const lb_circuit_table *circuits = &network->circuits;
    if (network->programmed != circuits->revision)
        lb_fabric_program(network->fabric, network->topology->optical.node,
                          lb_circuits_program(circuits), circuits->revision);
    network->programmed = circuits->revision;
    lb_timer_set(network->timer, lb_circuits_deadline(circuits));
}

static size_t collect_outcomes(lb_network *network, lb_circuit_outcome **outcomes)
{
    const lb_progress *progress =
        lb_reconciler_progress(lb_fabric_table(network->fabric, network->topology->optical.node));
    size_t count = 0;
    lb_time now = lb_now();
    for (lb_circuit_outcome next; lb_circuits_next(&network->circuits, progress, now, &next);) {
        *outcomes = lb_realloc(*outcomes, count + 1, sizeof next);
        (*outcomes)[count++] = next;
    }
    return count;
}

static void advance_circuits(lb_network *network)
{
    lb_circuit_outcome *outcomes = NULL;
    size_t count = collect_outcomes(network, &outcomes);
    if (count > 0) {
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
        network->observer.circuit_settled(network->observer.context, &outcomes[i]);
    }
    free(outcomes);
}

static void on_timer(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    advance_circuits(context);
}

static void on_news(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    lb_network *network = context;
    if (network->topology->optical.node != LB_NO_NODE)
        advance_circuits(network);
    network->observer.switch_answered(network->observer.context);
}

static bool add_standing_circuits(lb_circuit_table *circuits, lb_error *error)
{
    const lb_optical *optical = &circuits->topology->optical;
    if (optical->connect_count > circuits->budget)
        return lb_refuse(error,
                         "--circuits %u leaves no room for the %zu standing circuits of %s; "
                         "raise it, or add --plan none",
                         circuits->budget, optical->connect_count, circuits->topology->name);
    lb_time now = lb_now();
    for (size_t i = 0; i < optical->connect_count; i++)
        if (!lb_circuits_add(circuits, optical->connect[i], LB_ORIGIN_STANDING, now, error))
            return false;
    return true;
}

static bool recover_circuits(lb_circuit_table *circuits, const lb_network_settings *settings,
                             lb_error *error)
{
    bool found = false;
    if (!lb_state_load(settings->state_path, circuits, lb_now(), &found, error))
        return false;
    return found || ((!settings->standing || add_standing_circuits(circuits, error)) &&
                     lb_state_save(settings->state_path, circuits, error));
}

static void program_switches(lb_network *network)
{
    const lb_topology *topology = network->topology;
    for (uint32_t node = topology->host_count; node < topology->node_count; node++) {
        if (node == topology->optical.node) {
            program_optical_switch(network);
            continue;
        }
        lb_flow_set program = {0};
        lb_flows_add_tree(&program, topology, node);
        lb_fabric_program(network->fabric, node, program, 1);
    }
}

lb_network *lb_network_new(struct event_base *base, const lb_network_settings *settings,
                           lb_error *error)
{
    lb_network *network = lb_malloc(sizeof *network);
    *network = (lb_network){.topology = settings->topology, .state_path = settings->state_path};
    lb_circuits_init(&network->circuits, settings->topology, settings->budget);
    if (!recover_circuits(&network->circuits, settings, error)) {
        lb_circuits_clear(&network->circuits);
        free(network);
        return NULL;
    }
    network->forwarding = lb_forwarding_new(&network->circuits);
    network->counters = lb_counters_new(network->topology);
    network->news = evtimer_new(base, on_news, network);
    network->timer = evtimer_new(base, on_timer, network);
    network->fabric = lb_fabric_new(base, network->topology, settings->openflow_fd,
                                    network->counters, network->news);
    program_switches(network);
    return network;
}

void lb_network_free(lb_network *network)
{
    lb_fabric_free(network->fabric);
    event_free(network->news);
    event_free(network->timer);
    lb_counters_free(network->counters);
    lb_forwarding_free(network->forwarding);
    lb_circuits_clear(&network->circuits);
    free(network);
}

/* A change that a restart would forget is not made. */
static uint64_t commit(lb_network *network, uint64_t id, lb_error *error)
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

uint64_t lb_network_add_circuit(lb_network *network, lb_host_pair pair, lb_error *error)
{
    uint64_t id = lb_circuits_add(&network->circuits, pair, LB_ORIGIN_USER, lb_now(), error);
    return commit(network, id, error);
}

uint64_t lb_network_delete_circuit(lb_network *network, lb_host_pair pair, lb_error *error)
{
    return commit(network, lb_circuits_delete(&network->circuits, pair, lb_now(), error), error);
}
