/* Every link, as arithmetic. It times each frame through each queue, and does no I/O.
 *
 * A directed link (one direction of a link) is first in, first out. A frame that enters at time t
 * leaves at max(t, the previous frame's leaving) + size / rate, and arrives one delay later. A
 * switch takes no time, but forwards only whole frames. The links never choose a route: when the
 * first frame of a train reaches a switch they ask their user, and the other frames follow it. A
 * host gets a packet when its last frame has arrived, in pieces if frames were lost. */
#pragma once

#include "clock/keeper/event_queue.h"
#include "clock/keeper/packet.h"
#include "clock/keeper/recorder.h"
#include "topologies/model/counters.h"

typedef struct lb_links lb_links;

/* The frames of one packet on one directed link. */
typedef struct lb_train lb_train;

/* What a packet has met so far. */
typedef struct {
    lb_time latency;     /* of one full frame, without queues */
    double slowest_byte; /* nanoseconds, on the slowest link */
} lb_path_cost;

/* A sender that wants to know the fate of a packet embeds this. */
typedef struct lb_delivery_tracker {
    uint64_t delivered; /* the frames that have reached their destination */
    unsigned trains;    /* still in flight */
    uint32_t lost_on;   /* the directed link that last lost one */
    void (*ended)(struct lb_delivery_tracker *tracker, lb_time now);
} lb_delivery_tracker;

/* Frames that one optical NIC sends to another, which takes them itself; see rotor.h. */
typedef struct {
    lb_delivery_tracker tracker;
    lb_packet *label;     /* what the switch is asked about in their place */
    uint32_t last_link;   /* Only frames that arrive by this directed link are delivered. */
    lb_time since;        /* they have waited for the link */
    lb_activity_id cause; /* of that, and then of their arrival */
} lb_burst;

typedef struct {
    void *context;
    /* The train has reached a switch by `directed_link`. Answer with lb_links_route, once for each
     * copy. */
    void (*route)(void *context, lb_train *train, uint32_t directed_link, lb_packet *packet);
    /* Whether the host at the end of `directed_link` will pass the packet on. It then gets single
     * frames. */
    bool (*is_in_transit)(void *context, uint32_t directed_link, const lb_packet *packet);
    /* What the host passes on is to be sent with the tracker `onward`, which may be NULL. */
    void (*deliver)(void *context, uint32_t directed_link, lb_packet *packet, lb_path_cost cost,
                    lb_delivery_tracker *onward, lb_time now);
    /* For each frame that arrives on a watched link. */
    void (*observe)(void *context, uint32_t directed_link, const lb_packet *packet, unsigned frame,
                    lb_time now);
} lb_links_io;

lb_links *lb_links_new(const lb_topology *topology, lb_event_queue *event_queue,
                       lb_link_counters *counters, lb_recorder *recorder, const lb_links_io *io);
void lb_links_free(lb_links *links);

/* Frames that are already queued keep their times. A link that is down loses those too. */
void lb_links_change(lb_links *links, size_t link, lb_link_parameters there,
                     lb_link_parameters back, bool down);
void lb_links_watch(lb_links *links, size_t link, bool watched);
const lb_link_parameters *lb_links_parameters(const lb_links *links, uint32_t directed_link);

lb_recorder *lb_links_recorder(const lb_links *links);

/* When the directed link's queue will be empty. */
lb_time lb_links_free_at(const lb_links *links, uint32_t directed_link);

/* When the last frame arrived on any link, or LB_NEVER while one is on a link or waits for it. */
lb_time lb_links_busy_until(const lb_links *links);

/* A sender begins a train, sends its frames in order, and ends it. `tracker` may be NULL. A NIC
 * has a queue of its own, so its frames do not count against the link's. */
lb_train *lb_links_begin(lb_links *links, uint32_t directed_link, lb_packet *packet,
                         lb_path_cost so_far, lb_delivery_tracker *tracker, lb_time now);
void lb_train_send(lb_train *train, unsigned frame, lb_time now);
void lb_train_end(lb_train *train, lb_time now);

/* Sends the frames from `first` to before `end`. The burst's tracker ends at a later event, or at
 * once if all are lost. */
void lb_links_send_burst(lb_links *links, uint32_t directed_link, lb_packet *packet, unsigned first,
                         unsigned end, lb_burst *burst, lb_time now);

/* For a sender of bursts: counts bytes that wait in its own queues, and hands the host at the end
 * of a directed link those frames of a packet that have come. */
void lb_links_add_backlog(lb_links *links, uint32_t directed_link, int64_t bytes);
void lb_links_deliver(const lb_links *links, uint32_t directed_link, lb_packet *packet,
                      uint64_t frames, lb_path_cost cost, lb_delivery_tracker *onward, lb_time now);

bool lb_links_is_down(const lb_links *links, uint32_t directed_link);

void lb_links_route(lb_links *links, lb_train *train, uint32_t directed_link, lb_packet *packet);
