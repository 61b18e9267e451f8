#include "common/abi/leases.h"

#include "common/record.h"

static const char *const policies[] = {
    [LB_COLLECTIVES_ROUTED] = "routed",
    [LB_COLLECTIVES_LEASED] = "leased",
    [LB_COLLECTIVES_ON_TREE] = "on-tree",
    NULL,
};

// clang-format off
static const lb_record_type lease_type = LB_RECORD_TYPE(lb_lease,
    LB_FIELD(lb_lease, to),
    LB_FIELD(lb_lease, purpose),
    LB_FIELD(lb_lease, early));

const lb_record_type lb_lease_request_type = LB_RECORD_TYPE(lb_lease_request,
    LB_FIELD(lb_lease_request, job),
    LB_LIST_FIELD(lb_lease_request, leases, count, .type = &lease_type),
    LB_FIELD(lb_lease_request, term, .key = "term_ns"));

const lb_record_type lb_lease_network_type = LB_RECORD_TYPE(lb_lease_network,
    LB_LIST_FIELD(lb_lease_network, hosts, ranks),
    LB_LIST_FIELD(lb_lease_network, leaves, leaf_entries),
    LB_FIELD(lb_lease_network, host_rate),
    LB_FIELD(lb_lease_network, uplink_rate),
    LB_FIELD(lb_lease_network, circuit_rate),
    LB_FIELD(lb_lease_network, latency, .key = "latency_ns"),
    LB_FIELD(lb_lease_network, setup, .key = "setup_ns"),
    LB_FIELD(lb_lease_network, ports),
    LB_FIELD(lb_lease_network, budget),
    LB_FIELD(lb_lease_network, wavelengths, .optional = true));

const lb_record_type lb_lease_status_type = LB_RECORD_TYPE(lb_lease_status,
    LB_FIELD(lb_lease_status, policy, .key = "collectives", .names = policies),
    LB_POINTER_FIELD(lb_lease_status, network, .type = &lb_lease_network_type, .nullable = true,
                     .optional = true),
    LB_FIELD(lb_lease_status, free_ports),
    LB_FIELD(lb_lease_status, free_budget),
    LB_LIST_FIELD(lb_lease_status, granted, granted_count, .type = &lease_type),
    LB_LIST_FIELD(lb_lease_status, refused, refused_count, .type = &lease_type));
// clang-format on

static bool fits_job(const lb_lease_status *status, size_t ranks)
{
    for (size_t i = 0; i < status->granted_count; i++)
        if (status->granted[i].to >= ranks)
            return false;
    const lb_lease_network *network = status->network;
    return !network || (network->ranks == ranks && network->leaf_entries == ranks);
}

bool lb_lease_status_parse(const json_t *table, size_t ranks, lb_lease_status *status,
                           lb_error *error)
{
    const json_t *object = json_object_get(table, "leases");
    *status = (lb_lease_status){0};
    if (object && !lb_record_decode(&lb_lease_status_type, object, status, error))
        return lb_fail(error, "in the forwarding table's leases, %s", error->text);
    if (fits_job(status, ranks))
        return true;
    lb_lease_status_clear(status);
    return lb_fail(error, "the forwarding table's leases are not for a job of %zu ranks", ranks);
}
