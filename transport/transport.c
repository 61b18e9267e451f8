/* Opening and closing the transport, and the turn that moves everything along. */
#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/param.h>
#include <unistd.h>

#include "common/memory.h"
#include "transport/shared_state.h"
#include "transport/tcp/sockets.h"

#define EVENTS_PER_TURN 32

/* At worst a relay holds one window of every rank's, so by default they share this much. */
#define ALL_WINDOWS (12 * 1024 * 1024)
#define MAX_DEFAULT_WINDOW (2 * 1024 * 1024)

static bool open_epoll(lb_transport *transport, lb_error *error)
{
    transport->epoll = epoll_create1(EPOLL_CLOEXEC);
    if (transport->epoll < 0 || epoll_ctl(transport->epoll, EPOLL_CTL_ADD, transport->events.fd,
                                          &(struct epoll_event){.events = EPOLLIN}) < 0)
        return lb_fail(error, "cannot watch for events: %s", lb_socket_strerror(errno));
    return true;
}

lb_transport *lb_transport_open(const lb_transport_config *config, lb_error *error)
{
    lb_transport *transport = lb_calloc(1, sizeof *transport);
    transport->config = *config;
    transport->listening = transport->epoll = -1;
    transport->fail_at = LB_NEVER;
    transport->out.packer.compression = config->compression;
    if (config->compression.method == LB_METHOD_STREAM)
        transport->unpacker.stream_step = config->compression.compression_buffer;
    STAILQ_INIT(&transport->out.starved);
    STAILQ_INIT(&transport->out.done);
    pthread_mutex_init(&transport->sending, NULL);
    pthread_mutex_init(&transport->progressing, NULL);
    bool opened = lb_mailbox_open(&transport->commands, error);
    opened = lb_mailbox_open(&transport->events, error) && opened && open_epoll(transport, error) &&
             lb_endpoint_address_make(&transport->endpoint, config->name, config->include,
                                      config->exclude, error) &&
             lb_awg_path_open(transport, error);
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

static void take_routes(lb_transport *transport, const lb_mail *mail)
{
    const lb_route_kind *kinds = mail->attachment;
    transport->out.threshold = mail->routes.threshold;
    transport->out.report_every = mail->routes.report_every;
    for (uint32_t i = 0; i < transport->ranks; i++)
        transport->members[i].out.route = kinds[i];
}

static void take_connection(lb_transport *transport, lb_mail *mail)
{
    lb_peer *peer = lb_peers_find(transport, mail->connection.peer);
    lb_peer_connected(transport, peer, mail->connection.fd, mail->connection.initiated);
    mail->connection.fd = -1;
    lb_sender_pump(transport, peer);
}

static void take_news(void *context, lb_mail *mail)
{
    lb_transport *transport = context;
    if (mail->kind == LB_MAIL_ARRIVED) {
        lb_receiver_arrived(transport, mail->attachment);
        mail->attachment = NULL;
    } else if (mail->kind == LB_MAIL_BROKEN) {
        lb_fail_job(transport, mail->attachment);
    } else if (mail->kind == LB_MAIL_LOST) {
        lb_peer *peer = lb_transport_peer(transport, &(lb_endpoint_address){.name = mail->peer});
        if (!peer->departed)
            lb_lose_peer(transport, peer, mail->attachment);
    } else {
        pthread_mutex_lock(&transport->sending);
        if (mail->kind == LB_MAIL_CONNECTED)
            take_connection(transport, mail);
        else if (mail->kind == LB_MAIL_ACKNOWLEDGED)
            lb_sender_receipt(transport, &mail->ack);
        else
            take_routes(transport, mail);
        pthread_mutex_unlock(&transport->sending);
    }
}

bool lb_transport_start(lb_transport *transport, const lb_endpoint_address *endpoints, uint32_t ranks,
                        lb_error *error)
{
    size_t window = transport->config.window;
    if (!window)
        window = MIN(ALL_WINDOWS / ranks, MAX_DEFAULT_WINDOW);
    transport->window = MIN(MAX(window, LB_MIN_WINDOW), LB_MAX_WINDOW);
    lb_peers_create(transport, endpoints, ranks);
    if (transport->ring.board && !lb_queues_start(transport, error))
        return false;
    lb_relay_thread_setup setup = {.endpoints = endpoints,
                                   .ranks = ranks,
                                   .rank = transport->endpoint.name.rank,
                                   .listening = transport->listening,
                                   .control = transport->config.control,
                                   .commands = &transport->commands,
                                   .events = &transport->events};
    transport->relay_thread = lb_relay_thread_new(&setup, error);
    lb_mailbox_read(&transport->events, take_news, transport); /* the first table, and no more yet */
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
    if (transport->relay_thread)
        counters = with_relay(counters, lb_relay_thread_stop(transport->relay_thread));
    lb_peers_destroy(transport);
    lb_board_close(transport->ring.board);
    lb_mailbox_close(&transport->commands);
    lb_mailbox_close(&transport->events);
    free(transport->out.demand);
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
    return transport->relay_thread ? with_relay(counters, lb_relay_thread_count(transport->relay_thread))
                              : counters;
}

json_t *lb_transport_sent_to(const lb_transport *transport)
{
    json_t *sent = json_object();
    for (uint32_t rank = 0; rank < transport->ranks; rank++) {
        char key[16];
        snprintf(key, sizeof key, "%u", rank);
        if (transport->members[rank].out.payload_bytes)
            json_object_set_new(
                sent, key, json_integer((json_int_t)transport->members[rank].out.payload_bytes));
    }
    return sent;
}

lb_peer *lb_transport_peer(lb_transport *transport, const lb_endpoint_address *endpoint)
{
    pthread_mutex_lock(&transport->sending);
    lb_peer *peer = lb_peers_find(transport, endpoint->name);
    if (!peer->endpoint.port && endpoint->port)
        peer->endpoint = *endpoint;
    pthread_mutex_unlock(&transport->sending);
    return peer;
}

static int call_back_done(lb_transport *transport)
{
    pthread_mutex_lock(&transport->sending);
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

static void handle(lb_transport *transport, const struct epoll_event *event)
{
    lb_socket *socket = event->data.ptr;
    if (!socket) {
        lb_mailbox_read(&transport->events, take_news, transport);
        return;
    }
    if (event->data.ptr == transport->ring.board) {
        lb_awg_path_readable(transport);
        return;
    }
    if (event->events & EPOLLOUT) {
        pthread_mutex_lock(&transport->sending);
        lb_sender_pump(transport, socket->peer);
        pthread_mutex_unlock(&transport->sending);
    }
    if (event->events & ~(uint32_t)EPOLLOUT)
        lb_receiver_readable(transport, socket);
}

int lb_transport_progress(lb_transport *transport)
{
    if (pthread_mutex_trylock(&transport->progressing) != 0)
        return 0;
    int count = call_back_done(transport);
    struct epoll_event events[EVENTS_PER_TURN];
    int ready = epoll_wait(transport->epoll, events, EVENTS_PER_TURN, 0);
    for (int i = 0; i < ready; i++)
        handle(transport, &events[i]);
    if (ready > 0)
        count += ready + call_back_done(transport);
    lb_report_failure(transport);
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
