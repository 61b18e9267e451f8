#include "transport/leases.h"

#include <assert.h>
#include <stdlib.h>
#include <sys/param.h>

#include "common/memory.h"
#include "transport/peer_table.h"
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

static lb_wanted_lease *find(const lb_lease_table *table, const lb_lease *lease)
{
    for (size_t i = 0; i < table->count; i++)
        if (lb_same_lease(&table->wanted[i].lease, lease))
            return &table->wanted[i];
    return NULL;
}

static bool is_listed(const lb_lease *leases, size_t count, const lb_lease *lease)
{
    for (size_t i = 0; i < count; i++)
        if (lb_same_lease(&leases[i], lease))
            return true;
    return false;
}

/* The leases follow the request in one block, which the mailbox frees. */
static void post_request(lb_transport *transport, lb_time term)
{
    size_t count = MIN(transport->leases.count, LB_MAX_LEASES);
    lb_lease_request *request = lb_malloc(sizeof *request + count * sizeof(lb_lease));
    *request = (lb_lease_request){.job = transport->endpoint.name.job,
                                  .leases = (lb_lease *)(request + 1),
                                  .count = count,
                                  .term = term};
    for (size_t i = 0; i < count; i++)
        request->leases[i] = transport->leases.wanted[i].lease;
    lb_mailbox_post(&transport->commands, (lb_mail){.kind = LB_MAIL_LEASE, .attachment = request});
}

void lb_transport_change_leases(lb_transport *transport, lb_lease_list before, lb_lease_list after)
{
    pthread_mutex_lock(&transport->sending);
    lb_lease_table *table = &transport->leases;
    for (size_t i = 0; i < before.count; i++) {
        lb_wanted_lease *old = find(table, &before.leases[i]);
        if (old && !is_listed(after.leases, after.count, &old->lease)) {
            table->outdated |= old->state == LB_LEASE_GRANTED;
            *old = table->wanted[--table->count];
        }
    }
    table->wanted =
        lb_realloc(table->wanted, table->count + after.count + 1, sizeof *table->wanted);
    for (size_t i = 0; i < after.count; i++) {
        assert(after.leases[i].to < transport->ranks);
        lb_wanted_lease *known = find(table, &after.leases[i]);
        if (known)
            known->lease = after.leases[i];
        else
            table->wanted[table->count++] = (lb_wanted_lease){after.leases[i], LB_LEASE_WAITING};
    }
    if (table->network)
        post_request(transport, after.term);
    pthread_mutex_unlock(&transport->sending);
}

/* When a route ends, the relay sends all frames that are under way again. So the next lease waits
 * for the table that ends the last. */
lb_lease_state lb_transport_lease_state(lb_transport *transport, const lb_lease *lease)
{
    pthread_mutex_lock(&transport->sending);
    const lb_wanted_lease *known = find(&transport->leases, lease);
    lb_lease_state state = known && transport->leases.connected ? known->state : LB_LEASE_REFUSED;
    if (state == LB_LEASE_GRANTED && transport->leases.outdated)
        state = LB_LEASE_WAITING;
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

static lb_lease_state state_in(const lb_lease_status *status, const lb_lease *lease)
{
    if (is_listed(status->granted, status->granted_count, lease))
        return LB_LEASE_GRANTED;
    return is_listed(status->refused, status->refused_count, lease) ? LB_LEASE_REFUSED
                                                                    : LB_LEASE_WAITING;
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
    for (size_t i = 0; i < leases->count; i++)
        leases->wanted[i].state = state_in(status, &leases->wanted[i].lease);
    leases->outdated = false;
    for (size_t i = 0; i < status->granted_count; i++) {
        leases->outdated |= !find(leases, &status->granted[i]);
        lb_peer_table_member(transport, status->granted[i].to)->routed.out.route.is_leased = true;
    }
}

void lb_leases_close(lb_transport *transport)
{
    lb_lease_network_free(transport->leases.network);
    free(transport->leases.wanted);
}

bool lb_leases_allow_route(const lb_transport *transport, const lb_send *send)
{
    return transport->leases.policy != LB_COLLECTIVES_ON_TREE ||
           send->kind == LB_SEND_POINT_TO_POINT;
}

bool lb_leases_allow_report(const lb_transport *transport, const lb_send *send)
{
    return lb_leases_allow_route(transport, send) && send->kind != LB_SEND_SCHEDULED;
}
