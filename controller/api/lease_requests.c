/* A rank's request for leases, and the part of its forwarding table that answers it. */
#include <string.h>

#include "common/memory.h"
#include "controller/api/requests.h"

static lb_collective_policy policy_of(const lb_controller *controller)
{
    lb_collective_policy policy =
        lb_method_collectives(controller->topology, controller->replanner.method);
    if (policy == LB_COLLECTIVES_ON_TREE && controller->circuits.is_scheduled)
        return LB_COLLECTIVES_ROUTED;
    return controller->circuits.budget > 0 ? policy : LB_COLLECTIVES_ROUTED;
}

static bool request_leases(lb_api_client *client, const void *request, lb_error *error)
{
    lb_controller *controller = client->controller;
    lb_api_subscription *rank = &client->subscription;
    if (!rank->placement.hosts)
        return lb_bad_input(error, "only a rank leases circuits; ask for its routes first");
    if (policy_of(controller) != LB_COLLECTIVES_LEASED)
        return lb_bad_input(error, "the plan %s has no circuits to lease here",
                            lb_method_name(controller->replanner.method));
    if (!lb_leases_request(&controller->lessees, &client->lessee, &rank->placement, request,
                           lb_now(), error))
        return false;
    lb_controller_update_leases(controller);
    lb_api_reply(client, NULL);
    return true;
}

const lb_api_operation lb_op_lease = {
    .name = "lease",
    .request = &lb_lease_request_type,
    .hint = "\"job\" and \"term_ns\" must be numbers, and each of \"leases\" must have \"to\", "
            "\"purpose\" and \"early\"",
    .run = request_leases,
};

json_t *lb_api_lease_status(const lb_api_client *client)
{
    const lb_controller *controller = client->controller;
    const lb_placement *job = &client->subscription.placement;
    lb_collective_policy policy = policy_of(controller);
    if (policy == LB_COLLECTIVES_ROUTED)
        return NULL;
    lb_lease_status status = {0};
    if (policy == LB_COLLECTIVES_LEASED)
        status = lb_leases_status(&client->lessee, &controller->circuits, job->hosts[job->rank]);
    status.policy = policy;
    json_t *encoded = lb_record_encode(&lb_lease_status_type, &status);
    lb_record_clear(&lb_lease_status_type, &status);
    return encoded;
}

/* It is measured once for a job, as that may take the routes between all pairs of its hosts. */
static const lb_lease_network *network_of(lb_controller *controller, const lb_placement *job)
{
    lb_lease_network *last = &controller->lease_network;
    if (last->ranks != job->ranks ||
        memcmp(last->hosts, job->hosts, job->ranks * sizeof *job->hosts) != 0) {
        lb_record_clear(&lb_lease_network_type, last);
        *last = lb_leases_network(&controller->circuits, job);
    }
    return last;
}

void lb_api_add_leases(const lb_api_client *client, json_t *table, bool is_first)
{
    json_t *status = json_copy(client->subscription.sent_leases);
    if (status)
        json_object_set_new(table, "leases", status);
    if (!is_first || policy_of(client->controller) != LB_COLLECTIVES_LEASED)
        return;
    const lb_lease_network *network =
        network_of(client->controller, &client->subscription.placement);
    json_object_set_new(status, "network", lb_record_encode(&lb_lease_network_type, network));
}

void lb_api_leases_changed(lb_api_client *client)
{
    if (!client->lessee.changed)
        return;
    client->lessee.changed = false;
    lb_api_routes_changed(client);
}
