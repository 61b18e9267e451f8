/* The routed path: large messages follow the controller's forwarding table, through relays and
 * over optical circuits. This is the application's end of it. It hands frames to the relay
 * thread, which carries them (transport/relay/), and it does the flow control.
 *
 * Two windows of the same size bound the memory that routed frames take:
 *
 * - The network window counts this rank's frames that have not reached their destinations. It
 *   bounds what relays hold, and opens as frames arrive. Peers that wait for it take turns.
 * - Each peer's window counts the frames that its application has not consumed. It bounds what a
 *   slow receiver holds, without holding up the other peers.
 *
 * Frames that take a circuit straight to their peer pass no relay. They do not count against the
 * network window, and the few peers that have such a circuit get larger windows of their own. */
#pragma once

#include "transport/paths/path.h"
#include "transport/relay/mailbox.h"
#include "transport/tcp/rate_estimator.h"

/* The counts of bytes are totals of frames' sizes, and wrap around. */
typedef struct {
    struct { /* under `sending` */
        lb_peer_route route;
        lb_rate_estimator estimator;
        uint32_t sequence; /* the next frame's routed sequence number */
        uint32_t sent, arrived, consumed;
        size_t batched; /* bytes of the latest frames that were marked `more` */
        bool waiting;   /* in the list of those that wait for the network window */
        STAILQ_ENTRY(lb_peer) next_waiting;
    } out;
    struct {                    /* under `progressing` */
        lb_frame_queue frames;  /* sorted by sequence number */
        uint32_t last_sequence; /* of the last of those */
        uint32_t consumed, reported;
    } in;
} lb_routed_peer;

/* Under `sending`. */
typedef struct {
    size_t window;
    size_t circuit_window; /* of a peer whose frames take one circuit and no relay */
    size_t in_network;
    lb_peer_route *routes; /* by rank, for the peers that are yet to be made; or NULL */
    STAILQ_HEAD(, lb_peer) waiting;
} lb_routed_state;

extern const lb_path_ops lb_routed_path;

/* These need `sending`. `routes` has an entry for each rank. */
void lb_routed_path_set_routes(lb_transport *transport, const lb_peer_route *routes);
void lb_routed_path_set_route(lb_peer *peer, lb_peer_route route);
void lb_routed_path_acknowledged(lb_transport *transport, const lb_relay_ack *ack);

/* Under a schedule, routed frames wait for cycles, and so would all that follows them in order.
 * This sends a message without a body past them on the tree, or returns false. Needs `sending`. */
bool lb_routed_path_overtake(lb_transport *transport, const lb_peer *peer,
                             const lb_message *message);

/* Takes over frames that another path may have lost, and sends them again. They keep their sequence
 * numbers and do not wait for the windows, so the caller must bound them. Needs `sending`. */
void lb_routed_path_resend(lb_transport *transport, lb_peer *peer, lb_frame_queue *frames);

/* Takes over a frame that the relay thread has received. Needs `progressing`. */
void lb_routed_path_arrived(lb_transport *transport, lb_frame_buffer *buffer);
