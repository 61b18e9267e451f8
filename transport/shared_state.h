/* The application's side of the transport: state that its few files share. Nobody else's business.
 *
 * Two locks. `sending` guards the peers' table, the sockets' descriptors and all that is marked
 * "out". `progressing` guards the rest, is taken first, and is the only one held in callbacks. */
#pragma once

#include "transport/awg/client/client.h"
#include "transport/awg/path/ring_buffer.h"
#include "transport/compress/packer.h"
#include "transport/compress/unpacker.h"
#include "transport/relay/relay_thread.h"
#include "transport/tcp/rate_estimator.h"
#include "transport/transport.h"
#include "transport/wire/frame_reader.h"

typedef STAILQ_HEAD(lb_sends, lb_send) lb_sends;

/* A direct connection. Two peers that dial each other at the same time end up with two. */
typedef struct {
    lb_peer *peer;
    int fd;           /* or -1 */
    uint32_t watched; /* the epoll events asked for */
    bool full;        /* out: a frame waits for room */
    bool held;        /* its next frame is ahead of one that is still on another way */
    lb_reader reader;
} lb_socket;

struct lb_peer {
    lb_endpoint_address endpoint; /* only the name, until the user has introduced it */
    lb_socket sockets[2];     /* by caller: the lesser name's first */
    bool departed;            /* it has said goodbye */
    struct {
        lb_sends queue;
        lb_packing packing;
        lb_rate_estimator direct_pace, routed_pace;
        uint64_t payload_bytes;
        uint32_t sequence, routed_sequence;
        bool dialling;
        lb_route_kind route;
        bool routed;                      /* the first in the queue follows the route */
        bool packed;                      /* its last frame is made */
        lb_frame_buffer *unsent;          /* a frame that its socket has not taken whole, */
        lb_socket *stuck_on;              /* that socket, */
        size_t written;                   /* and how much it has taken */
        uint32_t sent, arrived, consumed; /* totals of routed frames' sizes */
        size_t unannounced;               /* bytes of the last routed frames that said `more` */
        bool starved;                     /* in the list of those that wait for the window */
        STAILQ_ENTRY(lb_peer) next_starved;
        lb_ring_buffer queue;
        bool on_ring;   /* the first in the queue goes through the board */
        bool partner;   /* its queue there has needed more than its seed */
        bool ring_lost; /* for good */
        bool ring_used; /* and so it is in the list of those */
        SLIST_ENTRY(lb_peer) next_on_ring;
    } out;
    struct {
        lb_unpacking unpacking;
        _Atomic uint32_t sequence;
        lb_frame_queue routed, from_ring;
        uint32_t routed_sequence; /* of the last among the routed */
        bool owes_receipt;        /* once it has consumed those from the ring */
        uint32_t consumed, reported;
        bool corrupt; /* nothing more of this peer's is delivered */
    } in;
};

struct lb_transport {
    lb_transport_config config;
    lb_endpoint_address endpoint;
    int listening, epoll;
    lb_mailbox commands, events;
    lb_relay_thread *relay_thread;
    lb_peer *members; /* the job's ranks */
    uint32_t ranks;
    void *outsiders; /* a search tree of other jobs' processes */
    size_t window;
    pthread_mutex_t sending, progressing;
    struct {
        lb_packer packer;
        uint64_t threshold;
        uint64_t *demand; /* bytes of large messages by rank, since the last report; or NULL */
        lb_time report_every, report_at;
        size_t in_network; /* bytes of routed frames that have not arrived yet */
        STAILQ_HEAD(, lb_peer) starved;
        lb_sends done;
        int sleepers; /* threads that wait for events, and know nothing of `done` */
        lb_transport_counters counters;
    } out;
    struct {
        lb_board *board; /* or NULL; the rest is "out" */
        lb_region seeds;
        uint64_t held; /* bytes */
        uint32_t partners;
        lb_time claim_from;
        SLIST_HEAD(, lb_peer) used;
    } ring;
    lb_unpacker unpacker;
    lb_error failure;
    lb_time fail_at; /* LB_NEVER while all is well, and again once the user has been told */
    bool failed;
};

/* peers.c; these need `sending`. */
void lb_peers_create(lb_transport *transport, const lb_endpoint_address *endpoints, uint32_t ranks);
void lb_peers_destroy(lb_transport *transport);
lb_peer *lb_peers_find(lb_transport *transport, lb_name name);
void lb_peer_connected(lb_transport *transport, lb_peer *peer, int fd, bool initiated);
void lb_socket_rewatch(lb_transport *transport, lb_socket *socket);
void lb_socket_close(lb_transport *transport, lb_socket *socket);

/* failure.c; these need `progressing`, and not `sending`. The first failure is the one reported. */
void lb_fail_job(lb_transport *transport, const char *text);
void lb_fail_peer(lb_transport *transport, const lb_peer *peer, const char *what, const char *why);
void lb_lose_peer(lb_transport *transport, const lb_peer *peer, const char *why);
void lb_report_failure(lb_transport *transport);

/* sender.c; these need `sending`. */
void lb_sender_pump(lb_transport *transport, lb_peer *peer);
void lb_sender_receipt(lb_transport *transport, const lb_relay_ack *ack);
void lb_sender_resend(lb_transport *transport, lb_peer *peer, lb_frame_queue *buffers);

/* queues.c; these need `sending`. `fit` fails only if the peer has no queue at all. */
bool lb_queues_start(lb_transport *transport, lb_error *error);
bool lb_queues_fit(lb_transport *transport, lb_peer *peer, uint64_t whole_size, bool full);
void lb_queues_tidy(lb_transport *transport, lb_peer *peer);

/* letters.c; these need `sending`, */
bool lb_awg_path_open(lb_transport *transport, lb_error *error);
bool lb_awg_path_are_quicker(const lb_transport *transport, const lb_peer *peer, uint64_t size);
bool lb_awg_path_reach(lb_transport *transport, lb_peer *peer); /* If not, it acts on the loss. */
bool lb_awg_path_way(lb_transport *transport, lb_peer *peer, lb_pack_params *way); /* false while full */
void lb_awg_path_send(lb_transport *transport, lb_peer *peer, const lb_frame *frame);
void lb_awg_path_prod(lb_transport *transport, lb_peer *peer);
void lb_awg_path_receipt(lb_transport *transport, lb_peer *peer);
/* and this one `progressing` instead. */
void lb_awg_path_readable(lb_transport *transport);

/* receiver.c; these need `progressing`, and not `sending`. */
void lb_receiver_readable(lb_transport *transport, lb_socket *socket);
void lb_receiver_arrived(lb_transport *transport, lb_frame_buffer *buffer);
void lb_receiver_merge(lb_transport *transport, lb_peer *peer);
void lb_receiver_refuse(lb_transport *transport, lb_peer *peer, const lb_error *error);
