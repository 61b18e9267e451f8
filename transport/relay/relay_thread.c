#include "transport/relay/relay_thread.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/abi/virtual_time.h"
#include "common/memory.h"
#include "common/thread.h"
#include "transport/relay/neighbour_connections.h"
#include "transport/relay/route_subscription.h"
#include "transport/tcp/connect.h"
#include "transport/tcp/listener.h"
#include "transport/tcp/sockets.h"

/* A direct connection that is being made for the application's side. */
typedef struct errand {
    LIST_ENTRY(errand) next;
    lb_relay_thread *courier;
    lb_name peer;
    lb_connect *dial;
} errand;

struct lb_relay_thread {
    lb_endpoint_address *cards;
    uint32_t ranks;
    const lb_endpoint_address *own;
    lb_mailbox *orders, *news;
    pthread_t thread;
    bool running;
    struct event_base *loop;
    struct event *orders_waiting;
    lb_listener *listener;
    lb_neighbours *lanes;
    lb_relay *relay;
    lb_subscription *subscription;
    LIST_HEAD(, errand) errands;
    _Atomic uint64_t relayed_bytes, resent_bytes;
};

static void report(lb_relay_thread *courier, lb_mail_kind kind, lb_name peer, char *text)
{
    lb_mailbox_post(courier->news, (lb_mail){.kind = kind, .peer = peer, .attachment = text});
}

static void hand_over(lb_relay_thread *courier, int fd, lb_name peer, bool dialled)
{
    lb_mailbox_post(courier->news,
                    (lb_mail){.kind = LB_MAIL_CONNECTED, .connection = {peer, fd, dialled}});
}

static void on_batch_over(void *context)
{
    lb_relay_thread *courier = context;
    lb_relay_acknowledge(courier->relay);
    lb_relay_counters counters = lb_relay_count(courier->relay);
    courier->relayed_bytes = counters.relayed_bytes;
    courier->resent_bytes = counters.resent_bytes;
}

static void relay_send(void *context, const lb_hop *hop, const lb_frame *frame)
{
    lb_neighbours_send(((lb_relay_thread *)context)->lanes, hop, frame);
}

static void relay_abandon(void *context, const lb_hop *circuit)
{
    lb_neighbours_abandon(((lb_relay_thread *)context)->lanes, circuit);
}

static void relay_deliver(void *context, lb_frame_buffer *parcel)
{
    lb_relay_thread *courier = context;
    lb_mailbox_post(
        courier->news,
        (lb_mail){.kind = LB_MAIL_ARRIVED, .quiet = parcel->frame.more, .attachment = parcel});
}

static void relay_receipt(void *context, const lb_receipt *receipt)
{
    lb_relay_thread *courier = context;
    lb_mailbox_post(courier->news, (lb_mail){.kind = LB_MAIL_RECEIPT, .receipt = *receipt});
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
    lb_relay_thread *courier = context;
    const lb_endpoint_address *from = &courier->cards[neighbour];
    report(courier, LB_MAIL_BROKEN, from->name,
           lb_format("corrupt data came by way of rank %u on %s: %s", neighbour, from->host,
                     error->text));
}

static void on_lane_lost(void *context, const lb_hop *hop, const lb_error *error)
{
    lb_relay_thread *courier = context;
    if (hop->remote)
        lb_relay_circuit_failed(courier->relay, hop, lb_now());
    else
        report(courier, LB_MAIL_LOST, courier->cards[hop->via].name, lb_strdup(error->text));
}

static void on_accepted(void *context, int fd, lb_name caller, lb_purpose purpose)
{
    lb_relay_thread *courier = context;
    if (purpose == LB_FOR_CIRCUIT)
        lb_socket_watch_circuit(fd);
    if (purpose == LB_FOR_DIRECT)
        hand_over(courier, fd, caller, false);
    else if (caller.job == courier->own->name.job && caller.rank < courier->ranks)
        lb_neighbours_adopt(courier->lanes, fd, caller.rank);
    else
        close(fd);
}

static void on_listener_failed(void *context, const lb_error *error)
{
    lb_relay_thread *courier = context;
    report(courier, LB_MAIL_BROKEN, courier->own->name, lb_strdup(error->text));
}

static void on_table(void *context, const lb_route_table *table)
{
    lb_relay_thread *courier = context;
    lb_relay_set_routes(courier->relay, table);
    lb_route_kind *kinds = lb_calloc(courier->ranks, sizeof *kinds);
    for (size_t i = 0; i < (table->own ? table->own_count : table->count); i++) {
        const lb_route *route = &(table->own ? table->own : table->routes)[i];
        bool alone = kinds[route->to] == LB_ROUTE_NONE && route->via == route->to && route->remote;
        kinds[route->to] = alone ? LB_ROUTE_ONE_CIRCUIT : LB_ROUTE_RELAYED;
    }
    lb_mailbox_post(courier->news, (lb_mail){.kind = LB_MAIL_ROUTES,
                                             .routes = {table->threshold, table->report_every},
                                             .attachment = kinds});
}

static void on_errand_done(void *context, int fd, const lb_error *error)
{
    errand *done = context;
    if (fd >= 0)
        hand_over(done->courier, fd, done->peer, true);
    else
        report(done->courier, LB_MAIL_LOST, done->peer, lb_strdup(error->text));
    LIST_REMOVE(done, next);
    free(done);
}

static void start_errand(lb_relay_thread *courier, const lb_endpoint_address *peer)
{
    errand *fresh = lb_malloc(sizeof *fresh);
    lb_connect_request request = {.own = courier->own,
                                  .peer = peer,
                                  .purpose = LB_FOR_DIRECT,
                                  .context = fresh,
                                  .done = on_errand_done};
    *fresh = (errand){
        .courier = courier, .peer = peer->name, .dial = lb_connect_start(courier->loop, &request)};
    LIST_INSERT_HEAD(&courier->errands, fresh, next);
}

static void obey(void *context, lb_mail *order)
{
    lb_relay_thread *courier = context;
    if (order->kind == LB_MAIL_DIAL) {
        start_errand(courier, order->attachment);
    } else if (order->kind == LB_MAIL_ORIGINATE) {
        lb_relay_originate(courier->relay, order->attachment, lb_now());
        order->attachment = NULL;
    } else if (order->kind == LB_MAIL_CONSUMED) {
        lb_relay_consumed(courier->relay, order->receipt.rank, order->receipt.consumed);
    } else if (order->kind == LB_MAIL_DEMAND) {
        lb_subscription_report(courier->subscription, order->attachment);
    } else {
        event_base_loopbreak(courier->loop);
    }
}

static void on_orders(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    lb_mailbox_read(((lb_relay_thread *)context)->orders, obey, context);
    on_batch_over(context);
}

static void *run(void *context)
{
    event_base_dispatch(((lb_relay_thread *)context)->loop);
    return NULL;
}

bool lb_relay_thread_start(lb_relay_thread *courier, lb_error *error)
{
    return courier->running =
               lb_thread_start(&courier->thread, "lambda-courier", run, courier, error);
}

static void free_courier(lb_relay_thread *courier)
{
    for (errand *open = LIST_FIRST(&courier->errands), *next; open; open = next) {
        next = LIST_NEXT(open, next);
        lb_connect_cancel(open->dial);
        free(open);
    }
    lb_subscription_free(courier->subscription);
    lb_listener_free(courier->listener);
    lb_neighbours_free(courier->lanes);
    lb_relay_free(courier->relay);
    event_free(courier->orders_waiting);
    event_base_free(courier->loop);
    free(courier->cards);
    free(courier);
}

lb_relay_thread *lb_relay_thread_new(const lb_relay_thread_setup *setup, lb_error *error)
{
    struct event_base *loop = event_base_new();
    if (!loop) {
        lb_fail(error, "cannot make an event loop; check `ulimit -n`");
        return NULL;
    }
    lb_relay_thread *courier = lb_calloc(1, sizeof *courier);
    courier->cards = lb_calloc(setup->ranks, sizeof(lb_endpoint_address));
    memcpy(courier->cards, setup->cards, setup->ranks * sizeof(lb_endpoint_address));
    courier->ranks = setup->ranks;
    courier->own = &courier->cards[setup->rank];
    courier->orders = setup->orders;
    courier->news = setup->news;
    courier->loop = loop;
    courier->orders_waiting =
        event_new(loop, setup->orders->fd, EV_READ | EV_PERSIST, on_orders, courier);
    event_add(courier->orders_waiting, NULL);
    courier->listener =
        lb_listener_new(loop, setup->listening, courier->own,
                        &(lb_listener_io){courier, on_accepted, on_listener_failed});
    courier->lanes = lb_neighbours_new(
        loop, courier->cards, setup->ranks, setup->rank,
        &(lb_neighbours_io){courier, on_frame, on_batch_over, on_corrupt, on_lane_lost});
    courier->relay = lb_relay_new(
        setup->rank, setup->ranks,
        &(lb_relay_io){courier, relay_send, relay_abandon, relay_deliver, relay_receipt});
    if (setup->control)
        courier->subscription = lb_subscribe(loop, setup->control, courier->cards, setup->ranks,
                                             setup->rank, on_table, courier);
    return courier;
}

lb_relay_counters lb_relay_thread_stop(lb_relay_thread *courier)
{
    if (courier->running) {
        lb_mailbox_post(courier->orders, (lb_mail){.kind = LB_MAIL_STOP});
        pthread_join(courier->thread, NULL);
    }
    lb_relay_counters counters = lb_relay_count(courier->relay);
    free_courier(courier);
    return counters;
}

lb_relay_counters lb_relay_thread_count(const lb_relay_thread *courier)
{
    return (lb_relay_counters){courier->relayed_bytes, courier->resent_bytes};
}
