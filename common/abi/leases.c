#include "common/abi/leases.h"

static const char *const policies[] = {
    [LB_COLLECTIVES_ROUTED] = "routed",
    [LB_COLLECTIVES_LEASED] = "leased",
    [LB_COLLECTIVES_ON_TREE] = "on-tree",
    NULL,
};

// clang-format off
const lb_record_type lb_lease_request_type = LB_RECORD_TYPE(lb_lease_request,
    LB_FIELD(lb_lease_request, job),
    LB_FIELD(lb_lease_request, serial),
    LB_LIST_FIELD(lb_lease_request, now, now_count),
    LB_LIST_FIELD(lb_lease_request, next, next_count));

const lb_record_type lb_lease_network_type = LB_RECORD_TYPE(lb_lease_network,
    LB_LIST_FIELD(lb_lease_network, hosts, ranks),
    LB_LIST_FIELD(lb_lease_network, leaves, leaf_entries),
    LB_FIELD(lb_lease_network, host_rate),
    LB_FIELD(lb_lease_network, uplink_rate),
    LB_FIELD(lb_lease_network, circuit_rate),
    LB_FIELD(lb_lease_network, latency, .key = "latency_ns"),
    LB_FIELD(lb_lease_network, setup, .key = "setup_ns"),
    LB_FIELD(lb_lease_network, ports),
    LB_FIELD(lb_lease_network, budget));

const lb_record_type lb_lease_status_type = LB_RECORD_TYPE(lb_lease_status,
    LB_FIELD(lb_lease_status, policy, .key = "collectives", .names = policies),
    LB_POINTER_FIELD(lb_lease_status, network, .type = &lb_lease_network_type, .nullable = true,
                     .optional = true),
    LB_FIELD(lb_lease_status, free_ports),
    LB_FIELD(lb_lease_status, free_budget),
    LB_FIELD(lb_lease_status, serial),
    LB_LIST_FIELD(lb_lease_status, granted, granted_count),
    LB_LIST_FIELD(lb_lease_status, refused, refused_count));
// clang-format on

static bool are_below(const uint32_t *numbers, size_t count, size_t limit)
{
    for (size_t i = 0; i < count; i++)
        if (numbers[i] >= limit)
            return false;
    return true;
}

bool lb_lease_status_parse(const json_t *table, size_t ranks, lb_lease_status *status,
                           lb_error *error)
{
    const json_t *object = json_object_get(table, "leases");
    *status = (lb_lease_status){0};
    if (object && !lb_record_decode(&lb_lease_status_type, object, status, error))
        return lb_fail(error, "in the forwarding table's leases, %s", error->text);
    const lb_lease_network *network = status->network;
    if (are_below(status->granted, status->granted_count, ranks) &&
        are_below(status->refused, status->refused_count, ranks) &&
        (!network || (network->ranks == ranks && network->leaf_entries == ranks)))
        return true;
    lb_record_clear(&lb_lease_status_type, status);
    return lb_fail(error, "the forwarding table's leases are not for a job of %zu ranks", ranks);
}
