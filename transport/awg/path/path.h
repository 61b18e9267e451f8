/* The AWG path: frames go through the boards' shared memory. The sender writes a frame into its
 * queue for the receiver, and then signals a descriptor that says where the frame lies.
 *
 * The ring itself loses nothing while both hosts stay in it. If one leaves, the pair's
 * unacknowledged frames are sent again on the routed path, and the pair keeps off the ring from
 * then on. */
#pragma once

#include "transport/awg/client/client.h"
#include "transport/awg/path/ring_buffer.h"
#include "transport/paths/path.h"

typedef struct {
    /* Under `sending`: */
    lb_ring_buffer queue;
    bool growing; /* its queue has needed more than its base region */
    bool lost;    /* for good */
    bool used;    /* and so it is in the list of those */
    SLIST_ENTRY(lb_peer) next_used;
    /* Under `progressing`: */
    lb_frame_queue received;
    bool ack_requested; /* to be sent once all of `received` is consumed */
} lb_awg_peer;

typedef struct {
    lb_board *board; /* NULL if the ring is not in use */
    lb_poll_handler handler;
    /* Under `sending`: */
    lb_region base_regions; /* one for each rank of the job, end to end */
    uint64_t held;          /* bytes of the board's memory */
    uint32_t growing_peers;
    lb_time next_claim; /* after a refusal, no queue grows before this */
    SLIST_HEAD(, lb_peer) used;
} lb_awg_state;

extern const lb_path_ops lb_awg_path;
