#include "transport/relay/relay_thread.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "common/abi/virtual_time.h"
#include "common/log.h"
#include "common/memory.h"
#include "common/thread.h"
#include "transport/relay/neighbour_connections.h"
#include "transport/relay/route_subscription.h"
#include "transport/tcp/connect.h"
#include "transport/tcp/listener.h"
#include "transport/tcp/sockets.h"

/* A direct connection that is being made for the application's side. */
typedef struct direct_connect {
    LIST_ENTRY(direct_connect) next;
    lb_relay_thread *thread;
    lb_name peer;
    lb_connect *connecting;
} direct_connect;

struct lb_relay_thread {
    const lb_endpoint_address *endpoints;
    uint32_t ranks;
    const lb_endpoint_address *own;
    lb_mailbox *commands, *events;
    lb_egress *egress;
    pthread_t id;
    bool running;
    struct event_base *loop;
    struct event *commands_waiting;
    lb_listener *listener;
    lb_neighbours *neighbours;
    lb_relay *relay;
    lb_route_subscription *subscription;
    LIST_HEAD(, direct_connect) direct_connects;
    lb_waits_listener *waits;
    lb_waits_describe *describe_application;
    void *application;
    _Atomic uint64_t relayed_bytes, resent_bytes;
};

static void report(lb_relay_thread *thread, lb_mail_kind kind, lb_name peer, char *text)
{
    lb_mailbox_post(thread->events, (lb_mail){.kind = kind, .peer = peer, .attachment = text});
}

static void hand_over(lb_relay_thread *thread, int fd, lb_name peer, bool initiated)
{
    lb_mailbox_post(thread->events,
                    (lb_mail){.kind = LB_MAIL_CONNECTED, .connection = {peer, fd, initiated}});
}

static void on_batch_over(void *context)
{
    lb_relay_thread *thread = context;
    lb_relay_acknowledge(thread->relay, lb_now());
    lb_relay_counters counters = lb_relay_count(thread->relay);
    thread->relayed_bytes = counters.relayed_bytes;
    thread->resent_bytes = counters.resent_bytes;
}

static void relay_send(void *context, const lb_hop *hop, const lb_frame *frame)
{
    lb_neighbours_send(((lb_relay_thread *)context)->neighbours, hop, frame);
}

static void relay_abandon(void *context, const lb_hop *circuit)
{
    lb_neighbours_abandon(((lb_relay_thread *)context)->neighbours, circuit);
}

static void relay_drain(void *context, const lb_hop *circuit)
{
    lb_neighbours_drain(((lb_relay_thread *)context)->neighbours, circuit);
}

static void relay_deliver(void *context, lb_frame_buffer *buffer)
{
    lb_relay_thread *thread = context;
    lb_mailbox_post(
        thread->events,
        (lb_mail){.kind = LB_MAIL_ARRIVED, .quiet = buffer->frame.more, .attachment = buffer});
}

static void relay_acknowledged(void *context, const lb_relay_ack *ack)
{
    lb_relay_thread *thread = context;
    lb_mailbox_post(thread->events, (lb_mail){.kind = LB_MAIL_ACKNOWLEDGED, .ack = *ack});
}

static bool on_frame(void *context, const lb_frame *frame, lb_error *error)
{
    bool works = lb_begin_work_on(frame->block_size);
    bool taken = lb_relay_receive(((lb_relay_thread *)context)->relay, frame, lb_now(), error);
    lb_end_work_if(works);
    return taken;
}

static void on_corrupt(void *context, uint32_t neighbour, const lb_error *error)
{
    lb_relay_thread *thread = context;
    const lb_endpoint_address *from = &thread->endpoints[neighbour];
    report(thread, LB_MAIL_BROKEN, from->name,
           lb_format("corrupt data came by way of rank %u on %s: %s", neighbour, from->host,
                     error->text));
}

/* There is no subscription yet during the first table, so the controller waits for silence. */
static void answer_if_drained(lb_relay_thread *thread, uint32_t local)
{
    if (thread->subscription && !lb_relay_is_draining(thread->relay, local))
        lb_route_subscription_drained(thread->subscription, local);
}

static void on_drained(void *context, const lb_hop *hop)
{
    lb_relay_thread *thread = context;
    lb_relay_circuit_drained(thread->relay, hop);
    answer_if_drained(thread, hop->local);
}

static void on_neighbour_lost(void *context, const lb_hop *hop, const lb_error *error)
{
    lb_relay_thread *thread = context;
    lb_info("rank %u has lost its %s connection to rank %u: %s", thread->own->name.rank,
            hop->remote ? "circuit" : "tree", hop->via, error->text);
    bool was_draining = lb_relay_is_draining(thread->relay, hop->local);
    if (hop->remote)
        lb_relay_circuit_failed(thread->relay, hop, lb_now());
    else
        report(thread, LB_MAIL_LOST, thread->endpoints[hop->via].name, lb_strdup(error->text));
    if (was_draining)
        answer_if_drained(thread, hop->local);
    on_batch_over(thread);
}

static void on_accepted(void *context, int fd, lb_name client, lb_purpose purpose)
{
    lb_relay_thread *thread = context;
    lb_debug("rank %u accepts a connection from rank %u", thread->own->name.rank, client.rank);
    if (purpose == LB_FOR_CIRCUIT)
        lb_socket_watch_circuit(fd);
    if (purpose == LB_FOR_DIRECT)
        hand_over(thread, fd, client, false);
    else if (client.job == thread->own->name.job && client.rank < thread->ranks)
        lb_neighbours_adopt(thread->neighbours, fd, client.rank, purpose == LB_FOR_CIRCUIT);
    else
        close(fd);
}

static void on_listener_failed(void *context, const lb_error *error)
{
    lb_relay_thread *thread = context;
    report(thread, LB_MAIL_BROKEN, thread->own->name, lb_strdup(error->text));
}

static lb_peer_route *peer_routes_of(const lb_route_table *table, uint32_t ranks)
{
    lb_peer_route *peers = lb_calloc(ranks, sizeof *peers);
    for (size_t i = 0; i < (table->own ? table->own_count : table->count); i++) {
        const lb_route *route = &(table->own ? table->own : table->routes)[i];
        bool alone = peers[route->to].kind == LB_ROUTE_NONE && lb_route_is_direct(route);
        peers[route->to].kind = alone ? LB_ROUTE_ONE_CIRCUIT : LB_ROUTE_RELAYED;
    }
    for (size_t i = 0; i < table->count; i++)
        peers[table->routes[i].to].has_circuit = lb_route_is_direct(&table->routes[i]);
    float circuit = table->circuit_rate ? (float)LB_SECOND / (float)table->circuit_rate : 0;
    float tree = table->tree_rate ? (float)LB_SECOND / (float)table->tree_rate : 0;
    for (uint32_t rank = 0; rank < ranks; rank++)
        peers[rank].wire_time = peers[rank].kind == LB_ROUTE_RELAYED ? MAX(circuit, tree) : circuit;
    for (size_t i = 0; i < table->count && table->schedule_window; i++) {
        lb_peer_route *peer = &peers[table->routes[i].to];
        peer->own_wire_time = circuit * LB_ROUTE_PARTS / (float)MAX(table->routes[i].parts, 1);
        peer->window = (uint32_t)MIN(table->schedule_window, INT32_MAX);
    }
    for (size_t i = 0; i < table->near_count; i++)
        peers[table->near[i]].is_near = true;
    return peers;
}

/* Once the traffic flows, each trip of a handshake on the tree would wait in its queues. */
static void connect_first_hops(lb_relay_thread *thread, const lb_route_table *table)
{
    for (size_t i = 0; i < table->own_count && table->has_relays; i++)
        if (!table->own[i].remote && table->own[i].via != thread->own->name.rank)
            lb_neighbours_connect(thread->neighbours, &(lb_hop){.via = table->own[i].via});
}

static void on_table(void *context, const lb_route_table *table)
{
    lb_relay_thread *thread = context;
    lb_info("rank %u has a table of %zu routes", thread->own->name.rank, table->count);
    lb_egress_set_rate(thread->egress, table->tree_rate);
    lb_listener_set_precedence(thread->listener, lb_egress_handshake_precedence(thread->egress));
    lb_relay_set_routes(thread->relay, table);
    for (size_t i = 0; i < table->draining_count; i++)
        answer_if_drained(thread, table->draining[i].local);
    connect_first_hops(thread, table);
    on_batch_over(thread);
    lb_mailbox_post(
        thread->events,
        (lb_mail){.kind = LB_MAIL_ROUTES,
                  .routes = {table->threshold, table->direct_threshold, table->report_every,
                             table->has_relays || table->schedule_window},
                  .attachment = peer_routes_of(table, thread->ranks)});
}

static void on_leases(void *context, lb_lease_status *status)
{
    lb_relay_thread *thread = context;
    lb_mailbox_post(thread->events, (lb_mail){.kind = LB_MAIL_LEASES, .attachment = status});
}

static void on_direct_connected(void *context, int fd, const lb_error *error)
{
    direct_connect *done = context;
    if (fd >= 0)
        hand_over(done->thread, fd, done->peer, true);
    else
        report(done->thread, LB_MAIL_LOST, done->peer, lb_strdup(error->text));
    LIST_REMOVE(done, next);
    free(done);
}

static void start_direct_connect(lb_relay_thread *thread, const lb_endpoint_address *peer)
{
    direct_connect *fresh = lb_malloc(sizeof *fresh);
    lb_connect_request request = {.own = thread->own,
                                  .peer = peer,
                                  .purpose = LB_FOR_DIRECT,
                                  .precedence = lb_egress_handshake_precedence(thread->egress),
                                  .context = fresh,
                                  .done = on_direct_connected};
    *fresh = (direct_connect){.thread = thread,
                              .peer = peer->name,
                              .connecting = lb_connect_start(thread->loop, &request)};
    LIST_INSERT_HEAD(&thread->direct_connects, fresh, next);
}

static void run_command(void *context, lb_mail *command)
{
    lb_relay_thread *thread = context;
    if (command->kind == LB_MAIL_CONNECT) {
        start_direct_connect(thread, command->attachment);
    } else if (command->kind == LB_MAIL_ORIGINATE) {
        lb_relay_originate(thread->relay, command->attachment, lb_now());
        command->attachment = NULL;
    } else if (command->kind == LB_MAIL_CONSUMED) {
        lb_relay_consumed(thread->relay, command->ack.rank, command->ack.consumed);
    } else if (command->kind == LB_MAIL_DEMAND) {
        lb_route_subscription_report(thread->subscription, command->attachment);
    } else if (command->kind == LB_MAIL_LEASE) {
        lb_route_subscription_lease(thread->subscription, command->attachment);
    } else {
        event_base_loopbreak(thread->loop);
    }
}

static void on_commands(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    lb_mailbox_read(((lb_relay_thread *)context)->commands, run_command, context);
    on_batch_over(context);
}

static void describe(void *context, FILE *out)
{
    const lb_relay_thread *thread = context;
    fprintf(out, "the relay of rank %u of %u\n", thread->own->name.rank, thread->ranks);
    long heading = ftell(out);
    if (thread->subscription)
        lb_route_subscription_describe(thread->subscription, out);
    const direct_connect *pending = NULL;
    LIST_FOREACH (pending, &thread->direct_connects, next)
        fprintf(out, "rank %u: the direct connection is being made\n", pending->peer.rank);
    lb_neighbours_describe(thread->neighbours, out);
    lb_relay_describe(thread->relay, lb_now(), out);
    thread->describe_application(thread->application, out);
    if (ftell(out) == heading)
        fputs("waits for nothing\n", out);
}

static void listen_for_questions(lb_relay_thread *thread, const lb_relay_thread_setup *setup)
{
    thread->describe_application = setup->describe;
    thread->application = setup->context;
    char *name = lb_format("%s-relay-%d", thread->own->host, getpid());
    thread->waits = lb_waits_listen(thread->loop, name, describe, thread);
    free(name);
}

static void *run(void *context)
{
    lb_virtual_time()->act_as(LB_ACTOR_RELAY);
    event_base_dispatch(((lb_relay_thread *)context)->loop);
    return NULL;
}

bool lb_relay_thread_start(lb_relay_thread *thread, lb_error *error)
{
    return thread->running = lb_thread_start(&thread->id, "lambda-relay", run, thread, error);
}

static void free_thread(lb_relay_thread *thread)
{
    for (direct_connect *open = LIST_FIRST(&thread->direct_connects), *next; open; open = next) {
        next = LIST_NEXT(open, next);
        lb_connect_cancel(open->connecting);
        free(open);
    }
    lb_waits_close(thread->waits);
    lb_route_subscription_free(thread->subscription);
    lb_listener_free(thread->listener);
    lb_neighbours_free(thread->neighbours);
    lb_relay_free(thread->relay);
    event_free(thread->commands_waiting);
    event_base_free(thread->loop);
    free(thread);
}

lb_relay_thread *lb_relay_thread_new(const lb_relay_thread_setup *setup, lb_error *error)
{
    struct event_base *loop = event_base_new();
    if (!loop) {
        lb_fail(error, "cannot make an event loop; check `ulimit -n`");
        return NULL;
    }
    lb_relay_thread *thread = lb_calloc(1, sizeof *thread);
    thread->endpoints = setup->endpoints;
    thread->ranks = setup->ranks;
    thread->own = &thread->endpoints[setup->rank];
    thread->commands = setup->commands;
    thread->events = setup->events;
    thread->egress = setup->egress;
    thread->loop = loop;
    thread->commands_waiting =
        event_new(loop, setup->commands->fd, EV_READ | EV_PERSIST, on_commands, thread);
    event_add(thread->commands_waiting, NULL);
    thread->listener = lb_listener_new(loop, setup->listening, thread->own, setup->ranks,
                                       &(lb_listener_io){thread, on_accepted, on_listener_failed});
    thread->neighbours =
        lb_neighbours_new(loop, thread->endpoints, setup->ranks, setup->rank, setup->egress,
                          &(lb_neighbours_io){thread, on_frame, on_batch_over, on_corrupt,
                                              on_neighbour_lost, on_drained});
    thread->relay = lb_relay_new(setup->rank, setup->ranks,
                                 &(lb_relay_io){thread, relay_send, relay_abandon, relay_drain,
                                                relay_deliver, relay_acknowledged});
    if (setup->control)
        thread->subscription = lb_route_subscription_new(
            loop, setup->control, thread->endpoints, setup->ranks, setup->rank,
            &(lb_route_subscription_io){thread, on_table, on_leases});
    if (setup->control && !thread->subscription) {
        lb_fail(error, "this BTL comes from `make install-plugin`, and cannot use a cluster's "
                       "controller; take its folder out of mca_base_component_path");
        free_thread(thread);
        return NULL;
    }
    listen_for_questions(thread, setup);
    return thread;
}

lb_relay_counters lb_relay_thread_stop(lb_relay_thread *thread)
{
    if (thread->running) {
        lb_mailbox_post(thread->commands, (lb_mail){.kind = LB_MAIL_STOP});
        pthread_join(thread->id, NULL);
    }
    lb_relay_counters counters = lb_relay_count(thread->relay);
    free_thread(thread);
    return counters;
}

lb_relay_counters lb_relay_thread_count(const lb_relay_thread *thread)
{
    return (lb_relay_counters){thread->relayed_bytes, thread->resent_bytes};
}
