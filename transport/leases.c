#include "transport/leases.h"

#include <assert.h>
#include <stdlib.h>

#include "common/log.h"
#include "common/memory.h"
#include "transport/shared_state.h"

lb_lease_offer lb_transport_lease_offer(lb_transport *transport)
{
    pthread_mutex_lock(&transport->sending);
    const lb_lease_table *leases = &transport->leases;
    lb_lease_offer offer = {leases->network, leases->free_ports, leases->free_budget,
                            transport->out.threshold};
    pthread_mutex_unlock(&transport->sending);
    return offer;
}

static void count_list(lb_transport *transport, lb_lease_list list, int change)
{
    for (size_t i = 0; i < list.count; i++) {
        assert(list.ranks[i] < transport->ranks);
        lb_lease_peer *lease = &transport->members[list.ranks[i]].lease;
        if (lease->wanted == 0)
            *lease = (lb_lease_peer){.since = transport->leases.serial};
        lease->wanted += (uint32_t)change;
        lease->needed += i == 0 && !list.early ? (uint32_t)change : 0;
    }
}

static void post_request(lb_transport *transport)
{
    lb_lease_request request = {.job = transport->endpoint.name.job,
                                .serial = transport->leases.serial,
                                .now = lb_calloc(transport->ranks, sizeof(uint32_t)),
                                .next = lb_calloc(transport->ranks, sizeof(uint32_t))};
    for (uint32_t rank = 0;
         rank < transport->ranks && request.now_count + request.next_count < LB_MAX_LEASES;
         rank++) {
        if (transport->members[rank].lease.needed)
            request.now[request.now_count++] = rank;
        else if (transport->members[rank].lease.wanted)
            request.next[request.next_count++] = rank;
    }
    json_t *message = lb_record_encode(&lb_lease_request_type, &request);
    json_object_set_new(message, "op", json_string("lease"));
    lb_mailbox_post(&transport->commands,
                    (lb_mail){.kind = LB_MAIL_LEASE, .attachment = json_dumps(message, 0)});
    json_decref(message);
    lb_record_clear(&lb_lease_request_type, &request);
}

/* The new list is counted first, so that a lease that is in both goes on. */
void lb_transport_change_leases(lb_transport *transport, lb_lease_list before, lb_lease_list after)
{
    pthread_mutex_lock(&transport->sending);
    transport->leases.serial++;
    count_list(transport, after, 1);
    count_list(transport, before, -1);
    if (transport->leases.network)
        post_request(transport);
    pthread_mutex_unlock(&transport->sending);
}

lb_lease_state lb_transport_lease_state(lb_transport *transport, uint32_t rank)
{
    pthread_mutex_lock(&transport->sending);
    lb_lease_state state =
        transport->leases.connected ? transport->members[rank].lease.state : LB_LEASE_REFUSED;
    pthread_mutex_unlock(&transport->sending);
    return state;
}

bool lb_transport_has_arrived(lb_transport *transport, uint32_t rank)
{
    pthread_mutex_lock(&transport->sending);
    const lb_peer *peer = &transport->members[rank];
    bool arrived = peer->routed.out.arrived == peer->routed.out.sent;
    pthread_mutex_unlock(&transport->sending);
    return arrived;
}

/* An answer to a request from before the lease was last wanted says nothing about it. */
static void set_states(lb_transport *transport, const uint32_t *ranks, size_t count,
                       uint64_t serial, lb_lease_state state)
{
    for (size_t i = 0; i < count; i++) {
        lb_lease_peer *lease = &transport->members[ranks[i]].lease;
        if (serial >= lease->since)
            lease->state = state;
    }
}

void lb_leases_answered(lb_transport *transport, lb_lease_status *status)
{
    lb_lease_table *leases = &transport->leases;
    leases->connected = status && status->policy == LB_COLLECTIVES_LEASED;
    leases->free_ports = status ? status->free_ports : 0;
    leases->free_budget = status ? status->free_budget : 0;
    if (!status)
        return;
    leases->policy = status->policy;
    if (!leases->network) {
        leases->network = status->network;
        status->network = NULL;
    }
    for (uint32_t rank = 0; rank < transport->ranks; rank++)
        transport->members[rank].lease.state = LB_LEASE_WAITING;
    set_states(transport, status->granted, status->granted_count, status->serial, LB_LEASE_GRANTED);
    set_states(transport, status->refused, status->refused_count, status->serial, LB_LEASE_REFUSED);
}

void lb_leases_close(lb_transport *transport)
{
    if (transport->leases.network)
        lb_record_clear(&lb_lease_network_type, transport->leases.network);
    free(transport->leases.network);
}

bool lb_leases_allow_route(const lb_transport *transport, const lb_peer *peer)
{
    return transport->leases.policy != LB_COLLECTIVES_ON_TREE ||
           STAILQ_FIRST(&peer->out.queue)->kind == LB_SEND_POINT_TO_POINT;
}

bool lb_leases_allow_report(const lb_transport *transport, const lb_peer *peer)
{
    return lb_leases_allow_route(transport, peer) &&
           STAILQ_FIRST(&peer->out.queue)->kind != LB_SEND_SCHEDULED;
}
