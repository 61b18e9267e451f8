#include "controller/openflow/switch_connections.h"

#include <inttypes.h>
#include <sys/param.h>
#include <sys/queue.h>

#include "common/abi/virtual_time.h"
#include "common/ipc/loop.h"
#include "common/log.h"
#include "common/memory.h"

enum {
    INPUT_LIMIT = 128 * 1024,        /* more than any one message */
    OUTPUT_LIMIT = 32 * 1024 * 1024, /* more than deleting the longest table takes */
};

typedef struct connection {
    LIST_ENTRY(connection) others;
    lb_switch_connections *connections;
    lb_stream *stream;
    lb_openflow_session *session;
    uint32_t node; /* LB_NO_NODE until it has named itself */
} connection;

typedef struct {
    connection *connection;
    lb_reconciler *table;
    bool *down; /* by port; NULL for a host */
    uint32_t last_port;
    bool has_connected;
} switch_slot;

struct lb_switch_connections {
    struct event_base *base;
    const lb_topology *topology;
    struct event *answered;
    lb_ipc_listener *listener;
    LIST_HEAD(, connection) list;
    switch_slot *switches; /* by node */
    size_t never_connected;
};

static const char *name_of(const connection *peer)
{
    return peer->node == LB_NO_NODE ? "of unknown name"
                                    : peer->connections->topology->nodes[peer->node].name;
}

/* Switches run in real time. Emulated time stands still while one owes an answer, or has yet to
 * find this controller, so that neither takes emulated time. */
static void hold_clock(const lb_switch_connections *connections)
{
    bool awaits = connections->never_connected > 0;
    const connection *peer = NULL;
    LIST_FOREACH (peer, &connections->list, others)
        awaits |= lb_openflow_session_awaits_answer(peer->session);
    lb_virtual_time()->hold(awaits);
}

static void disconnect(connection *peer)
{
    lb_switch_connections *connections = peer->connections;
    if (peer->node != LB_NO_NODE) {
        connections->switches[peer->node].connection = NULL;
        lb_reconciler_attach(connections->switches[peer->node].table, NULL);
    }
    LIST_REMOVE(peer, others);
    lb_stream_flush(peer->stream);
    lb_openflow_session_free(peer->session);
    lb_stream_free(peer->stream);
    free(peer);
    hold_clock(connections);
}

static bool identify(connection *peer, uint64_t datapath_id, lb_error *error)
{
    const lb_topology *topology = peer->connections->topology;
    for (uint32_t node = topology->host_count; node < topology->node_count; node++) {
        switch_slot *slot = &peer->connections->switches[node];
        if (topology->nodes[node].datapath_id != datapath_id)
            continue;
        if (slot->connection && slot->connection != peer)
            disconnect(slot->connection);
        lb_info("switch %s has connected", topology->nodes[node].name);
        peer->node = node;
        slot->connection = peer;
        peer->connections->never_connected -= !slot->has_connected;
        slot->has_connected = true;
        lb_reconciler_attach(slot->table, peer->session);
        lb_openflow_session_ask(peer->session, LB_ASK_PORT_STATES);
        return true;
    }
    return lb_fail(error, "%s has no switch with the datapath id %016" PRIx64, topology->name,
                   datapath_id);
}

static void note_port_states(switch_slot *slot, lb_bytes states)
{
    uint32_t port = 0;
    for (bool down = false; lb_of_take_port_state(&states, &port, &down);)
        if (port <= slot->last_port)
            slot->down[port] = down;
}

static void pass_on(connection *peer, const lb_openflow_session_event *event, lb_time now)
{
    lb_switch_connections *connections = peer->connections;
    if (event->question != LB_ASK_PORT_STATES)
        lb_reconciler_handle(connections->switches[peer->node].table, event, now);
    else
        note_port_states(&connections->switches[peer->node], event->answer);
    event_active(connections->answered, 0, 0);
}

static bool take_input(connection *peer, lb_time now, lb_error *error)
{
    for (lb_openflow_session_event event;
         lb_openflow_session_next(peer->session, peer->stream->input, now, &event);) {
        if (event.kind == LB_OPENFLOW_SESSION_BROKEN)
            return lb_fail(error, "%s", event.error.text);
        if (event.kind == LB_OPENFLOW_SESSION_READY && !identify(peer, event.datapath_id, error))
            return false;
        if (event.kind == LB_OPENFLOW_SESSION_ERROR || event.kind == LB_OPENFLOW_SESSION_REFUSAL)
            lb_log("switch %s refused a request: %s", name_of(peer), event.error.text);
        if (event.kind == LB_OPENFLOW_SESSION_ANSWER || event.kind == LB_OPENFLOW_SESSION_REFUSAL)
            pass_on(peer, &event, now);
    }
    if (peer->stream->ended || peer->stream->broken)
        return lb_fail(error, "it closed the connection");
    return evbuffer_get_length(peer->stream->output) <= OUTPUT_LIMIT ||
           lb_fail(error, "it does not read what it is sent");
}

static void send_what_is_due(connection *peer)
{
    lb_time deadline = lb_openflow_session_deadline(peer->session);
    if (peer->node != LB_NO_NODE) {
        lb_time retry =
            lb_reconciler_advance(peer->connections->switches[peer->node].table, lb_now());
        deadline = retry < deadline ? retry : deadline;
    }
    lb_stream_flush(peer->stream);
    lb_stream_wake(peer->stream, deadline);
    hold_clock(peer->connections);
}

static void serve(void *context)
{
    connection *peer = context;
    lb_error error;
    if (take_input(peer, lb_now(), &error)) {
        send_what_is_due(peer);
        return;
    }
    lb_log("switch %s is disconnected: %s", name_of(peer), error.text);
    disconnect(peer);
}

static void on_accepted(void *context, int fd)
{
    lb_switch_connections *connections = context;
    connection *peer = lb_malloc(sizeof *peer);
    *peer = (connection){.connections = connections,
                         .stream = lb_stream_new(connections->base, fd, INPUT_LIMIT, serve, peer),
                         .node = LB_NO_NODE};
    peer->session = lb_openflow_session_new(peer->stream->output, lb_now());
    LIST_INSERT_HEAD(&connections->list, peer, others);
    send_what_is_due(peer);
}

lb_switch_connections *lb_switch_connections_new(struct event_base *base,
                                                 const lb_topology *topology, int fd,
                                                 struct event *answered)
{
    lb_switch_connections *connections = lb_malloc(sizeof *connections);
    *connections =
        (lb_switch_connections){.base = base,
                                .topology = topology,
                                .answered = answered,
                                .listener = lb_ipc_listener_new(base, fd, on_accepted, connections),
                                .switches = lb_calloc(topology->node_count, sizeof(switch_slot))};
    for (uint32_t directed_link = 0; directed_link < 2 * topology->link_count; directed_link++) {
        const lb_link_end *end = lb_directed_link_source(topology, directed_link);
        uint32_t *last = &connections->switches[end->node].last_port;
        *last = MAX(*last, end->port);
    }
    for (size_t node = topology->host_count; node < topology->node_count; node++) {
        connections->switches[node].table = lb_reconciler_new();
        connections->switches[node].down =
            lb_calloc(connections->switches[node].last_port + 1, sizeof(bool));
        connections->never_connected++;
    }
    hold_clock(connections);
    return connections;
}

void lb_switch_connections_free(lb_switch_connections *connections)
{
    for (connection *next, *peer = LIST_FIRST(&connections->list); peer; peer = next) {
        next = LIST_NEXT(peer, others);
        disconnect(peer);
    }
    for (size_t node = connections->topology->host_count; node < connections->topology->node_count;
         node++) {
        lb_reconciler_free(connections->switches[node].table);
        free(connections->switches[node].down);
    }
    lb_ipc_listener_free(connections->listener);
    free(connections->switches);
    free(connections);
}

void lb_switch_connections_program(lb_switch_connections *connections, uint32_t node,
                                   lb_flow_set program, uint64_t revision)
{
    switch_slot *slot = &connections->switches[node];
    lb_reconciler_want(slot->table, program, revision);
    if (slot->connection)
        send_what_is_due(slot->connection);
}

bool lb_switch_connections_is_down(const lb_switch_connections *connections,
                                   const lb_link_end *port)
{
    const bool *down = connections->switches[port->node].down;
    return down && down[port->port];
}

bool lb_switch_connections_connected(const lb_switch_connections *connections, uint32_t node)
{
    return connections->switches[node].connection != NULL;
}

const lb_reconciler *lb_switch_connections_table(const lb_switch_connections *connections,
                                                 uint32_t node)
{
    return connections->switches[node].table;
}
