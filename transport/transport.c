/* The transport's entry points: opening and closing it, and the progress call, which hands events
 * to the paths and completed sends to the user. */
#include <assert.h>
#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "common/log.h"
#include "common/memory.h"
#include "transport/failure_report.h"
#include "transport/peer_table.h"
#include "transport/send_queue.h"
#include "transport/tcp/sockets.h"

#define EVENTS_PER_PROGRESS 32
#define MAX_UNBROKEN_SIZE (256 * 1024) /* which a receiver may have to keep until it is wanted */

/* A message takes the last path that accepts it. The first path takes all the rest. */
static const lb_path_ops *const paths[] = {
    &lb_direct_path,
    &lb_awg_path,
    &lb_routed_path,
};

static bool open_epoll(lb_transport *transport, lb_error *error)
{
    transport->epoll = epoll_create1(EPOLL_CLOEXEC);
    if (transport->epoll < 0 || epoll_ctl(transport->epoll, EPOLL_CTL_ADD, transport->events.fd,
                                          &(struct epoll_event){.events = EPOLLIN}) < 0)
        return lb_fail(error, "cannot watch for events: %s", lb_socket_strerror(errno));
    return true;
}

static bool open_paths(lb_transport *transport, lb_error *error)
{
    for (size_t i = 0; i < LB_COUNT(paths); i++)
        if (paths[i]->open && !paths[i]->open(transport, error))
            return false;
    return true;
}

lb_transport *lb_transport_open(const lb_transport_config *config, lb_error *error)
{
    assert(!config->ring_only || (config->boards && !config->control));
    lb_transport *transport = lb_calloc(1, sizeof *transport);
    transport->config = *config;
    transport->paths = paths;
    transport->path_count = LB_COUNT(paths);
    transport->listening = transport->epoll = -1;
    transport->failure.report_at = LB_NEVER;
    lb_packer_init(&transport->out.packer, &config->compression, &transport->unpacker.blocks);
    if (config->compression.method == LB_METHOD_STREAM)
        transport->unpacker.stream_step = config->compression.compression_buffer;
    transport->unpacker.place = config->place;
    STAILQ_INIT(&transport->out.done);
    pthread_mutex_init(&transport->sending, NULL);
    pthread_mutex_init(&transport->progressing, NULL);
    bool opened = lb_mailbox_open(&transport->commands, error);
    opened = lb_mailbox_open(&transport->events, error) && opened && open_epoll(transport, error) &&
             lb_endpoint_address_make(&transport->endpoint, config->name, config->include,
                                      config->exclude, error) &&
             open_paths(transport, error);
    if (opened)
        transport->listening = lb_socket_listen(&transport->endpoint.port, error);
    if (transport->listening >= 0)
        return transport;
    lb_transport_close(transport);
    return NULL;
}

const lb_endpoint_address *lb_transport_address(const lb_transport *transport)
{
    return &transport->endpoint;
}

static void take_event_for_sender(lb_transport *transport, lb_mail *mail)
{
    pthread_mutex_lock(&transport->sending);
    if (mail->kind == LB_MAIL_CONNECTED) {
        lb_direct_path_connected(transport, lb_peer_table_find(transport, mail->connection.peer),
                                 mail->connection.fd, mail->connection.initiated);
        mail->connection.fd = -1;
    } else if (mail->kind == LB_MAIL_ACKNOWLEDGED) {
        lb_routed_path_acknowledged(transport, &mail->ack);
    } else if (mail->kind == LB_MAIL_LEASES) {
        lb_leases_answered(transport, mail->attachment);
    } else {
        assert(mail->kind == LB_MAIL_ROUTES);
        transport->out.threshold = mail->routes.threshold;
        transport->out.direct_threshold = mail->routes.direct_threshold;
        transport->out.has_relays = mail->routes.has_relays;
        lb_demand_report_set_period(&transport->out.demand, transport->ranks,
                                    mail->routes.report_every);
        lb_routed_path_set_routes(transport, mail->attachment);
    }
    pthread_mutex_unlock(&transport->sending);
}

static void take_event(void *context, lb_mail *mail)
{
    lb_transport *transport = context;
    if (mail->kind == LB_MAIL_ARRIVED) {
        lb_routed_path_arrived(transport, mail->attachment);
        mail->attachment = NULL;
    } else if (mail->kind == LB_MAIL_BROKEN) {
        lb_failure_set(transport, mail->attachment);
    } else if (mail->kind == LB_MAIL_LOST) {
        pthread_mutex_lock(&transport->sending);
        lb_peer *peer = lb_peer_table_find(transport, mail->peer);
        pthread_mutex_unlock(&transport->sending);
        lb_failure_peer_lost(transport, peer, mail->attachment);
    } else {
        take_event_for_sender(transport, mail);
    }
}

/* On the relay thread, which must not wait for the application. */
static void describe_peers(void *context, FILE *out)
{
    lb_transport *transport = context;
    if (pthread_mutex_trylock(&transport->sending) != 0) {
        fputs("the application is in the middle of a send\n", out);
        return;
    }
    lb_peer_table_describe(transport, out);
    pthread_mutex_unlock(&transport->sending);
}

bool lb_transport_start(lb_transport *transport, const lb_endpoint_address *endpoints,
                        uint32_t ranks, lb_error *error)
{
    lb_peer_table_create(transport, endpoints, ranks);
    for (size_t i = 0; i < LB_COUNT(paths); i++)
        if (paths[i]->start && !paths[i]->start(transport, error))
            return false;
    lb_relay_thread_setup setup = {.endpoints = endpoints,
                                   .ranks = ranks,
                                   .rank = transport->endpoint.name.rank,
                                   .listening = transport->listening,
                                   .control = transport->config.control,
                                   .egress = &transport->egress,
                                   .commands = &transport->commands,
                                   .events = &transport->events,
                                   .describe = describe_peers,
                                   .context = transport};
    transport->relay_thread = lb_relay_thread_new(&setup, error);
    lb_mailbox_read(&transport->events, take_event, transport); /* only the first table so far */
    lb_info("rank %u of %u starts on port %u", setup.rank, ranks, transport->endpoint.port);
    return transport->relay_thread && lb_relay_thread_start(transport->relay_thread, error);
}

static lb_transport_counters with_relay(lb_transport_counters counters, lb_relay_counters relay)
{
    counters.relayed_bytes = relay.relayed_bytes;
    counters.resent_bytes += relay.resent_bytes;
    return counters;
}

lb_transport_counters lb_transport_close(lb_transport *transport)
{
    lb_transport_counters counters = transport->out.counters;
    if (transport->relay_thread) {
        lb_send_queues_report_all(transport);
        counters = with_relay(counters, lb_relay_thread_stop(transport->relay_thread));
    }
    lb_peer_table_destroy(transport);
    for (size_t i = 0; i < LB_COUNT(paths); i++)
        if (paths[i]->close)
            paths[i]->close(transport);
    lb_mailbox_close(&transport->commands);
    lb_mailbox_close(&transport->events);
    lb_leases_close(transport);
    lb_frame_buffers_free_spares();
    lb_demand_report_clear(&transport->out.demand);
    lb_packer_clear(&transport->out.packer);
    lb_unpacker_clear(&transport->unpacker);
    if (transport->listening >= 0)
        close(transport->listening);
    if (transport->epoll >= 0)
        close(transport->epoll);
    pthread_mutex_destroy(&transport->sending);
    pthread_mutex_destroy(&transport->progressing);
    free(transport);
    return counters;
}

lb_transport_counters lb_transport_count(lb_transport *transport)
{
    pthread_mutex_lock(&transport->sending);
    lb_transport_counters counters = transport->out.counters;
    pthread_mutex_unlock(&transport->sending);
    return transport->relay_thread
               ? with_relay(counters, lb_relay_thread_count(transport->relay_thread))
               : counters;
}

uint64_t lb_transport_sent_to(const lb_transport *transport, uint32_t rank)
{
    return transport->is_member_made[rank] ? transport->members[rank].out.payload_bytes : 0;
}

uint32_t lb_transport_ranks(const lb_transport *transport)
{
    return transport->ranks;
}

lb_peer *lb_transport_peer(lb_transport *transport, const lb_endpoint_address *endpoint)
{
    if (endpoint->name.job == transport->endpoint.name.job &&
        endpoint->name.rank < transport->ranks)
        return &transport->members[endpoint->name.rank];
    pthread_mutex_lock(&transport->sending);
    lb_peer *peer = lb_peer_table_find(transport, endpoint->name);
    if (!peer->endpoint.port && endpoint->port)
        peer->endpoint = *endpoint;
    pthread_mutex_unlock(&transport->sending);
    return peer;
}

size_t lb_transport_piece_size(lb_transport *transport, lb_peer *peer)
{
    pthread_mutex_lock(&transport->sending);
    lb_peer_table_make(transport, peer);
    bool is_direct = peer->out.data_path == &lb_direct_path;
    size_t size = is_direct ? lb_direct_path_piece_size(peer) : LB_MAX_BLOCK;
    pthread_mutex_unlock(&transport->sending);
    return size;
}

size_t lb_transport_unbroken_size(lb_transport *transport)
{
    pthread_mutex_lock(&transport->sending);
    size_t size = transport->out.has_relays ? MAX_UNBROKEN_SIZE : 0;
    pthread_mutex_unlock(&transport->sending);
    return size;
}

bool lb_transport_send(lb_transport *transport, lb_peer *peer, lb_send *send)
{
    pthread_mutex_lock(&transport->sending);
    lb_peer_table_make(transport, peer);
    bool done = lb_send_queue_add(transport, peer, send);
    if (done && send->always_call_back) {
        STAILQ_INSERT_TAIL(&transport->out.done, send, next);
        done = false;
        if (transport->out.sleepers)
            lb_mailbox_wake(&transport->events);
    }
    pthread_mutex_unlock(&transport->sending);
    return done;
}

static int call_back_done(lb_transport *transport)
{
    pthread_mutex_lock(&transport->sending);
    lb_send_queues_end_step(transport);
    lb_send *send = STAILQ_FIRST(&transport->out.done);
    STAILQ_INIT(&transport->out.done);
    pthread_mutex_unlock(&transport->sending);
    int count = 0;
    for (lb_send *next = NULL; send; send = next, count++) {
        next = STAILQ_NEXT(send, next);
        send->done(send);
    }
    return count;
}

/* Only the mailbox has no handler. */
static void handle(lb_transport *transport, const struct epoll_event *event)
{
    lb_poll_handler *handler = event->data.ptr;
    if (handler)
        handler->ready(transport, handler, event->events);
    else
        lb_mailbox_read(&transport->events, take_event, transport);
}

int lb_transport_progress(lb_transport *transport)
{
    if (pthread_mutex_trylock(&transport->progressing) != 0)
        return 0;
    int count = call_back_done(transport);
    struct epoll_event events[EVENTS_PER_PROGRESS];
    int ready = epoll_wait(transport->epoll, events, EVENTS_PER_PROGRESS, 0);
    for (int i = 0; i < ready; i++)
        handle(transport, &events[i]);
    if (ready > 0)
        count += ready + call_back_done(transport);
    lb_failure_report(transport);
    pthread_mutex_unlock(&transport->progressing);
    return count;
}

/* Returns whether there is nothing to call back. */
static bool count_sleeper(lb_transport *transport, int change)
{
    pthread_mutex_lock(&transport->sending);
    transport->out.sleepers += change;
    bool idle = STAILQ_EMPTY(&transport->out.done);
    pthread_mutex_unlock(&transport->sending);
    return idle;
}

void lb_transport_sleep(lb_transport *transport, lb_time longest)
{
    if (count_sleeper(transport, 1))
        ppoll(&(struct pollfd){.fd = transport->epoll, .events = POLLIN}, 1,
              &(struct timespec){longest / LB_SECOND, longest % LB_SECOND}, NULL);
    count_sleeper(transport, -1);
}

void lb_transport_wake(lb_transport *transport)
{
    lb_mailbox_wake(&transport->events);
}
