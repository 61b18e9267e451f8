#include "transport/relay/route_subscription.h"

#include <poll.h>
#include <stdlib.h>

#include "common/ipc/channel.h"
#include "common/log.h"
#include "common/memory.h"
#include "common/record.h"

#define FIRST_TABLE_TIMEOUT (10 * LB_SECOND)
static const struct timeval retry_pause = {.tv_usec = 200000};

struct lb_route_subscription {
    char *path;
    json_t *request;
    uint32_t ranks;
    json_t *lease_request; /* the last, or NULL */
    lb_route_subscription_io io;
    lb_channel *channel;
    struct event *readable;
    struct event *retry;
    bool has_table;
};

static void disconnect(lb_route_subscription *subscription)
{
    if (subscription->readable)
        event_free(subscription->readable);
    lb_channel_close(subscription->channel);
    subscription->readable = NULL;
    subscription->channel = NULL;
}

static void start_over(lb_route_subscription *subscription)
{
    if (subscription->channel)
        subscription->io.leases(subscription->io.context, NULL);
    disconnect(subscription);
    event_add(subscription->retry, &retry_pause);
}

static bool take_table(lb_route_subscription *subscription, const json_t *reply, lb_error *error)
{
    lb_route_table table;
    if (!lb_routes_parse(reply, subscription->ranks, &table, error))
        return false;
    lb_lease_status *status = lb_malloc(sizeof *status);
    bool valid = lb_lease_status_parse(reply, subscription->ranks, status, error);
    subscription->has_table |= valid;
    if (valid)
        subscription->io.table(subscription->io.context, &table);
    if (valid && json_object_get(reply, "leases"))
        subscription->io.leases(subscription->io.context, status);
    else
        free(status);
    lb_routes_clear(&table);
    return valid;
}

/* Returns how many tables there were, waiting for the first until the deadline, or -1. */
static int read_tables(lb_route_subscription *subscription, lb_time deadline, lb_error *error)
{
    for (int count = 0;; count++, deadline = 0) {
        json_t *reply = NULL;
        if (!lb_channel_receive(subscription->channel, deadline, &reply, error))
            return -1;
        if (!reply)
            return count;
        bool valid = take_table(subscription, reply, error);
        json_decref(reply);
        if (!valid)
            return -1;
    }
}

static void on_readable(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    lb_error error;
    if (read_tables(context, 0, &error) < 0) {
        lb_info("the controller is lost, and the last table stays: %s", error.text);
        start_over(context);
    }
}

static bool ask(lb_route_subscription *subscription, lb_error *error)
{
    subscription->channel = lb_channel_connect(subscription->path, error);
    if (!subscription->channel ||
        !lb_channel_send(subscription->channel, subscription->request, error) ||
        (subscription->lease_request &&
         !lb_channel_send(subscription->channel, subscription->lease_request, error)))
        return false;
    subscription->readable =
        event_new(event_get_base(subscription->retry), lb_channel_fd(subscription->channel),
                  EV_READ | EV_PERSIST, on_readable, subscription);
    event_add(subscription->readable, NULL);
    return true;
}

static void on_retry(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    lb_error error;
    if (!ask(context, &error))
        start_over(context);
}

static json_t *request_for(const lb_endpoint_address *endpoints, uint32_t ranks, uint32_t rank)
{
    const char **hosts = lb_calloc(ranks, sizeof *hosts);
    for (uint32_t i = 0; i < ranks; i++)
        hosts[i] = endpoints[i].host;
    json_t *request = lb_routes_request(rank, hosts, ranks);
    free(hosts);
    return request;
}

lb_route_subscription *lb_route_subscription_new(struct event_base *loop, const char *path,
                                                 const lb_endpoint_address *endpoints,
                                                 uint32_t ranks, uint32_t rank,
                                                 const lb_route_subscription_io *io)
{
    lb_route_subscription *subscription = lb_malloc(sizeof *subscription);
    *subscription = (lb_route_subscription){.path = lb_strdup(path),
                                            .request = request_for(endpoints, ranks, rank),
                                            .ranks = ranks,
                                            .io = *io,
                                            .retry = evtimer_new(loop, on_retry, subscription)};
    lb_error error = {.text = "the controller does not answer"};
    int tables = ask(subscription, &error)
                     ? read_tables(subscription, lb_now() + FIRST_TABLE_TIMEOUT, &error)
                     : -1;
    if (tables <= 0)
        lb_log("lambda: rank %u has no forwarding table (%s), so it uses no circuit for now", rank,
               error.text);
    if (tables < 0)
        start_over(subscription);
    return subscription;
}

void lb_route_subscription_report(lb_route_subscription *subscription, const uint64_t *bytes)
{
    if (!subscription->channel ||
        poll(&(struct pollfd){.fd = lb_channel_fd(subscription->channel), .events = POLLOUT}, 1,
             0) <= 0)
        return;
    lb_error error;
    json_t *report = lb_routes_demand(bytes, subscription->ranks);
    if (!lb_channel_send(subscription->channel, report, &error))
        start_over(subscription);
    json_decref(report);
}

void lb_route_subscription_drained(lb_route_subscription *subscription, uint32_t local)
{
    lb_error error; /* The reading side notices a controller that is lost. */
    json_t *answer = lb_routes_drained(local);
    if (subscription->channel)
        lb_channel_send(subscription->channel, answer, &error);
    json_decref(answer);
}

void lb_route_subscription_lease(lb_route_subscription *subscription,
                                 const lb_lease_request *request)
{
    json_decref(subscription->lease_request);
    subscription->lease_request = lb_record_encode(&lb_lease_request_type, request);
    json_object_set_new(subscription->lease_request, "op", json_string("lease"));
    lb_error error;
    if (subscription->channel &&
        !lb_channel_send(subscription->channel, subscription->lease_request, &error))
        start_over(subscription);
}

void lb_route_subscription_describe(const lb_route_subscription *subscription, FILE *out)
{
    if (!subscription->has_table)
        fputs("controller: has sent no forwarding table, so no circuit is used\n", out);
    else if (!subscription->channel)
        fputs("controller: cannot be reached, so its last table stays in force\n", out);
}

void lb_route_subscription_free(lb_route_subscription *subscription)
{
    if (!subscription)
        return;
    disconnect(subscription);
    event_free(subscription->retry);
    json_decref(subscription->request);
    json_decref(subscription->lease_request);
    free(subscription->path);
    free(subscription);
}
