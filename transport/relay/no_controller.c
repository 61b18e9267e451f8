/* Takes the place of route_subscription.c in the plugin alone. A real cluster has no controller, so
 * that build needs no JSON. No subscription is ever made, and without a table no rank has anything
 * to report or to lease. */
#include "transport/relay/route_subscription.h"

lb_route_subscription *lb_route_subscription_new(struct event_base *loop, const char *path,
                                                 const lb_endpoint_address *endpoints,
                                                 uint32_t ranks, uint32_t rank,
                                                 const lb_route_subscription_io *io)
{
    (void)loop, (void)path, (void)endpoints, (void)ranks, (void)rank, (void)io;
    return NULL;
}

void lb_route_subscription_free(lb_route_subscription *subscription)
{
    (void)subscription;
}

void lb_route_subscription_report(lb_route_subscription *subscription, const uint64_t *bytes)
{
    (void)subscription, (void)bytes;
}

void lb_route_subscription_drained(lb_route_subscription *subscription, uint32_t local)
{
    (void)subscription, (void)local;
}

void lb_route_subscription_lease(lb_route_subscription *subscription,
                                 const lb_lease_request *request)
{
    (void)subscription, (void)request;
}

void lb_route_subscription_describe(const lb_route_subscription *subscription, FILE *out)
{
    (void)subscription, (void)out;
}
