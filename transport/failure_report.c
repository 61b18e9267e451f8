/* What ends a job, and when the user is told. */
#include "transport/shared_state.h"

/* A launcher that sees a rank die ends the job itself, with that rank's status and words. Waiting
 * keeps the other ranks' complaints from burying those. */
#define LOSS_GRACE (3 * LB_SECOND)

static void fail_after(lb_transport *transport, lb_time grace, const char *text)
{
    if (transport->failed)
        return;
    const lb_endpoint_address *own = &transport->endpoint;
    lb_fail(&transport->failure, "rank %u on %s: %s", own->name.rank, own->host, text);
    transport->failed = true;
    transport->fail_at = lb_now() + grace;
}

static lb_error about(lb_transport *transport, const lb_peer *peer, const char *what,
                      const char *why)
{
    lb_error error;
    pthread_mutex_lock(&transport->sending);
    lb_fail(&error, "%s rank %u on %s (%s)", what, peer->endpoint.name.rank, peer->endpoint.host, why);
    pthread_mutex_unlock(&transport->sending);
    return error;
}

void lb_fail_job(lb_transport *transport, const char *text)
{
    fail_after(transport, 0, text);
}

void lb_fail_peer(lb_transport *transport, const lb_peer *peer, const char *what, const char *why)
{
    fail_after(transport, 0, about(transport, peer, what, why).text);
}

void lb_lose_peer(lb_transport *transport, const lb_peer *peer, const char *why)
{
    lb_error error = about(transport, peer, "cannot reach", why);
    lb_fail(&error, "%s; either its process has gone, or no interface in use leads there",
            error.text);
    fail_after(transport, LOSS_GRACE, error.text);
}

void lb_report_failure(lb_transport *transport)
{
    if (transport->fail_at == LB_NEVER || lb_now() < transport->fail_at)
        return;
    transport->fail_at = LB_NEVER;
    transport->config.fail(transport->config.context, &transport->failure);
}
