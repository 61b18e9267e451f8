#include "transport/failure_report.h"

#include "common/log.h"
#include "common/thread.h"

/* A launcher that sees a rank die ends the job itself, with that rank's status and message. Waiting
 * this long keeps the other ranks' errors from burying those. */
#define LOSS_GRACE (3 * LB_SECOND)

static void fail_after(lb_transport *transport, lb_time grace, const char *text)
{
    lb_assert_locked(&transport->progressing);
    const lb_endpoint_address *own = &transport->endpoint;
    lb_info("rank %u fails: %s", own->name.rank, text);
    if (transport->failure.happened)
        return;
    lb_fail(&transport->failure.error, "rank %u on %s: %s", own->name.rank, own->host, text);
    transport->failure.happened = true;
    transport->failure.report_at = lb_now() + grace;
}

static lb_error error_about(lb_transport *transport, const lb_peer *peer, const char *what,
                            const char *why)
{
    lb_error error;
    pthread_mutex_lock(&transport->sending);
    lb_fail(&error, "%s rank %u on %s (%s)", what, peer->endpoint.name.rank, peer->endpoint.host,
            why);
    pthread_mutex_unlock(&transport->sending);
    return error;
}

void lb_failure_set(lb_transport *transport, const char *text)
{
    fail_after(transport, 0, text);
}

void lb_failure_corrupt_data(lb_transport *transport, lb_peer *peer, const lb_error *cause)
{
    peer->in.corrupt = true;
    fail_after(transport, 0,
               error_about(transport, peer, "corrupt data came from", cause->text).text);
}

void lb_failure_peer_lost(lb_transport *transport, const lb_peer *peer, const char *why)
{
    if (peer->departed)
        return;
    lb_error error = error_about(transport, peer, "cannot reach", why);
    lb_fail(&error, "%s; either its process has gone, or no interface in use leads there",
            error.text);
    fail_after(transport, LOSS_GRACE, error.text);
}

void lb_failure_report(lb_transport *transport)
{
    if (transport->failure.report_at == LB_NEVER || lb_now() < transport->failure.report_at)
        return;
    transport->failure.report_at = LB_NEVER;
    transport->config.fail(transport->config.context, &transport->failure.error);
}
