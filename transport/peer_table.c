/* The table of peers, and their direct connections. */
#include <search.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "common/memory.h"
#include "transport/shared_state.h"
#include "transport/tcp/sockets.h"

static void init_peer(lb_peer *peer, const lb_endpoint_address *endpoint)
{
    *peer = (lb_peer){.endpoint = *endpoint};
    for (size_t i = 0; i < LB_COUNT(peer->sockets); i++)
        peer->sockets[i] = (lb_socket){.peer = peer, .fd = -1};
    STAILQ_INIT(&peer->out.queue);
    STAILQ_INIT(&peer->in.routed);
    STAILQ_INIT(&peer->in.from_ring);
    lb_ring_buffer_init(&peer->out.queue);
}

static void clear_peer(lb_peer *peer)
{
    lb_frame bye = {.type = LB_FRAME_BYE};
    lb_frame_seal(&bye);
    for (size_t i = 0; i < LB_COUNT(peer->sockets); i++) {
        lb_socket *socket = &peer->sockets[i];
        if (socket->fd >= 0 && !socket->full)
            lb_socket_write(socket->fd, &bye, 0);
        if (socket->fd >= 0)
            close(socket->fd);
        lb_reader_clear(&socket->reader);
    }
    free(peer->out.unsent);
    lb_packing_clear(&peer->out.packing);
    lb_unpacking_clear(&peer->in.unpacking);
    lb_frame_queue_clear(&peer->in.routed);
    lb_frame_queue_clear(&peer->in.from_ring);
    lb_ring_buffer_clear(&peer->out.queue, NULL);
}

static void free_outsider(void *peer)
{
    clear_peer(peer);
    free(peer);
}

static int compare_names(lb_name a, lb_name b)
{
    if (a.job != b.job)
        return a.job < b.job ? -1 : 1;
    return (a.rank > b.rank) - (a.rank < b.rank);
}

static int compare_peers(const void *a, const void *b)
{
    return compare_names(((const lb_peer *)a)->endpoint.name, ((const lb_peer *)b)->endpoint.name);
}

void lb_peers_create(lb_transport *transport, const lb_endpoint_address *endpoints, uint32_t ranks)
{
    transport->members = lb_calloc(ranks, sizeof(lb_peer));
    transport->ranks = ranks;
    for (uint32_t i = 0; i < ranks; i++)
        init_peer(&transport->members[i], &endpoints[i]);
}

void lb_peers_destroy(lb_transport *transport)
{
    for (uint32_t i = 0; i < transport->ranks; i++)
        clear_peer(&transport->members[i]);
    free(transport->members);
    tdestroy(transport->outsiders, free_outsider);
}

lb_peer *lb_peers_find(lb_transport *transport, lb_name name)
{
    if (name.job == transport->endpoint.name.job && name.rank < transport->ranks)
        return &transport->members[name.rank];
    lb_peer *fresh = lb_malloc(sizeof *fresh);
    init_peer(fresh, &(lb_endpoint_address){.name = name, .host = "another job's host"});
    lb_peer *known = *(lb_peer **)tsearch(fresh, &transport->outsiders, compare_peers);
    if (known != fresh)
        free(fresh);
    return known;
}

void lb_peer_connected(lb_transport *transport, lb_peer *peer, int fd, bool initiated)
{
    int order = compare_names(transport->endpoint.name, peer->endpoint.name);
    lb_socket *socket = &peer->sockets[initiated == (order <= 0) ? 0 : 1];
    if (socket->fd >= 0) { /* a peer dials once, so this is not the peer */
        close(fd);
        return;
    }
    socket->fd = fd;
    lb_socket_rewatch(transport, socket);
}

void lb_socket_rewatch(lb_transport *transport, lb_socket *socket)
{
    uint32_t wanted = (socket->held ? 0 : EPOLLIN) | (socket->full ? EPOLLOUT : 0);
    if (socket->fd < 0 || wanted == socket->watched)
        return;
    int change = !wanted ? EPOLL_CTL_DEL : socket->watched ? EPOLL_CTL_MOD : EPOLL_CTL_ADD;
    epoll_ctl(transport->epoll, change, socket->fd,
              &(struct epoll_event){.events = wanted, .data.ptr = socket});
    socket->watched = wanted;
}

void lb_socket_close(lb_transport *transport, lb_socket *socket)
{
    /* Closing alone would leave it watched if the application has forked. */
    epoll_ctl(transport->epoll, EPOLL_CTL_DEL, socket->fd, NULL);
    close(socket->fd);
    lb_reader_clear(&socket->reader);
    *socket = (lb_socket){.peer = socket->peer, .fd = -1};
}
