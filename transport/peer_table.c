#include "transport/peer_table.h"

#include <search.h>
#include <stdlib.h>

#include "common/memory.h"

typedef struct {
    const lb_transport *transport;
    void (*visit)(const lb_transport *transport, lb_peer *peer, void *context);
    void *context;
} visitor;

static void visit_all(visitor each)
{
    for (uint32_t rank = 0; rank < each.transport->ranks; rank++)
        if (each.transport->is_member_made[rank])
            each.visit(each.transport, &each.transport->members[rank], each.context);
    for (lb_peer *peer = each.transport->last_outsider; peer; peer = peer->earlier_outsider)
        each.visit(each.transport, peer, each.context);
}

static void init_peer(const lb_transport *transport, lb_peer *peer,
                      const lb_endpoint_address *endpoint)
{
    *peer = (lb_peer){.endpoint = *endpoint};
    STAILQ_INIT(&peer->out.queue);
    for (size_t i = 0; i < transport->path_count; i++)
        transport->paths[i]->init_peer(peer);
}

static void clear_peer(const lb_transport *transport, lb_peer *peer, void *context)
{
    (void)context;
    for (size_t i = 0; i < transport->path_count; i++)
        transport->paths[i]->clear_peer(peer);
    lb_packing_clear(&peer->out.packing);
    lb_unpacking_clear(&peer->in.unpacking);
}

void lb_peer_table_create(lb_transport *transport, const lb_endpoint_address *endpoints,
                          uint32_t ranks)
{
    transport->members = lb_calloc(ranks, sizeof(lb_peer)); /* untouched pages take no memory */
    transport->is_member_made = lb_calloc(ranks, sizeof *transport->is_member_made);
    transport->member_addresses = endpoints;
    transport->ranks = ranks;
}

lb_peer *lb_peer_table_member(lb_transport *transport, uint32_t rank)
{
    lb_peer *peer = &transport->members[rank];
    if (transport->is_member_made[rank])
        return peer;
    init_peer(transport, peer, &transport->member_addresses[rank]);
    if (transport->routed.routes)
        lb_routed_path_set_route(peer, transport->routed.routes[rank]);
    transport->is_member_made[rank] = true;
    return peer;
}

void lb_peer_table_make(lb_transport *transport, const lb_peer *peer)
{
    if (peer >= transport->members && peer < transport->members + transport->ranks)
        lb_peer_table_member(transport, (uint32_t)(peer - transport->members));
}

void lb_peer_table_destroy(lb_transport *transport)
{
    visit_all((visitor){transport, clear_peer, NULL});
    free(transport->members);
    free(transport->is_member_made);
    free(transport->routed.routes);
    tdestroy(transport->outsiders, free);
}

/* A peer begins with its name, so a bare name serves as a key. */
static int compare_peers(const void *a, const void *b)
{
    _Static_assert(offsetof(lb_peer, endpoint.name) == 0, "a peer is its own key");
    return lb_compare_names(*(const lb_name *)a, *(const lb_name *)b);
}

lb_peer *lb_peer_table_find(lb_transport *transport, lb_name name)
{
    if (name.job == transport->endpoint.name.job && name.rank < transport->ranks)
        return lb_peer_table_member(transport, name.rank);
    lb_peer **known = tfind(&name, &transport->outsiders, compare_peers);
    if (known)
        return *known;
    lb_peer *fresh = lb_malloc(sizeof *fresh);
    init_peer(transport, fresh, &(lb_endpoint_address){.name = name, .host = "another job's host"});
    tsearch(fresh, &transport->outsiders, compare_peers);
    fresh->earlier_outsider = transport->last_outsider;
    return transport->last_outsider = fresh;
}

static void describe_peer(const lb_transport *transport, lb_peer *peer, void *out)
{
    for (size_t i = 0; i < transport->path_count; i++)
        transport->paths[i]->describe(peer, out);
}

void lb_peer_table_describe(const lb_transport *transport, FILE *out)
{
    visit_all((visitor){transport, describe_peer, out});
}

void lb_peer_describe(const lb_peer *peer, FILE *out, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fprintf(out, "rank %u: ", peer->endpoint.name.rank);
    vfprintf(out, format, arguments);
    fputc('\n', out);
    va_end(arguments);
}
