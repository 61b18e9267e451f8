#include "clock/keeper/links.h"

#include <stdlib.h>
#include <sys/param.h>

#include "common/memory.h"

#define WHOLE_TRAIN UINT32_MAX /* in place of a frame's number: hand the packet to the host */
#define MAX_CROSSINGS 1024     /* Flows added by hand can make a loop. */

typedef struct {
    lb_time time;
    lb_train *train;
    uint32_t frame;
} arrival;

typedef struct {
    lb_event event; /* the first arrival */
    lb_links *links;
    uint32_t number, host; /* at its end, if there is one */
    bool ends_at_host, down, watched;
    lb_link_parameters parameters;
    double byte_time, queue_time; /* nanoseconds; both 0 on an unlimited link */
    lb_time free_at;
    double free_fraction; /* of a nanosecond more, so that rounding does not add up */
    lb_time busy_since;   /* when a frame last found it idle */
    lb_time last_arrival;
    uint64_t backlog; /* bytes that wait in the sender's own queue */
    uint64_t random;
    lb_link_counters *counters;
    arrival *ring; /* the frames in flight, in order of time; `room` is a power of two */
    size_t first, end, room;
} directed_link_state;

/* It lives while it has holds: one for its feeder, which is the sender or the train before it, and
 * one for each of its entries in the directed link's ring buffer. */
struct lb_train {
    directed_link_state *directed_link;
    lb_packet *packet;
    lb_delivery_tracker *tracker;
    lb_burst *burst;            /* that the tracker belongs to, or NULL */
    lb_train *onward, *sibling; /* what the switch at the far end made of it */
    lb_path_cost cost;
    uint64_t arrived; /* frames, which the host at the far end has yet to get */
    unsigned holds, crossings;
    bool is_routed, is_in_transit;

    /* For the critical path. A train's last frame is late by this link's doing from `held_since`
     * on: since the sender queued the train, or since the last of its frames that found the link
     * idle, or as note_wait says. Before that it was the feeder's doing, or once that has ended,
     * the cause's. */
    lb_time held_since;
    lb_train *feeder;
    lb_activity_id cause;
};

struct lb_links {
    lb_event_queue *event_queue;
    lb_links_io io;
    lb_recorder *recorder;
    uint32_t frame_size;
    size_t directed_link_count;
    directed_link_state directed_links[];
};

/* Evenly from 0 up to 1 (SplitMix64). */
static double draw(directed_link_state *on)
{
    uint64_t mixed = (on->random += 0x9e3779b97f4a7c15U);
    mixed = (mixed ^ (mixed >> 30)) * 0xbf58476d1ce4e5b9U;
    mixed = (mixed ^ (mixed >> 27)) * 0x94d049bb133111ebU;
    return (double)((mixed ^ (mixed >> 31)) >> 11) * 0x1p-53;
}

static void expect(directed_link_state *on, arrival next)
{
    if (on->end - on->first == on->room) {
        size_t room = MAX(2 * on->room, 64);
        arrival *ring = lb_calloc(room, sizeof *ring);
        for (size_t i = on->first; i < on->end; i++)
            ring[i & (room - 1)] = on->ring[i & (on->room - 1)];
        free(on->ring);
        on->ring = ring;
        on->room = room;
    }
    next.train->holds++;
    on->ring[on->end++ & (on->room - 1)] = next;
    if (!on->event.position)
        lb_event_queue_set(on->links->event_queue, &on->event, next.time);
}

static void lose(const lb_train *train, unsigned frames)
{
    train->directed_link->counters->drops += frames;
    if (train->tracker)
        train->tracker->lost_on = train->directed_link->number;
}

/* The link to blame for a frame that the node at the end of `on` has not passed on. Routes avoid a
 * link that is down, so such frames never reach it. */
static uint32_t dead_end_after(const directed_link_state *on)
{
    const directed_link_state *all = on->links->directed_links;
    uint32_t blamed = on->number;
    for (uint32_t number = 0; number < on->links->directed_link_count; number++) {
        if (all[number].down && all[number ^ 1].host == on->host)
            return number;
        blamed = all[number].down ? number : blamed;
    }
    return blamed;
}

static lb_activity_id record_crossing(const lb_train *train)
{
    const directed_link_state *on = train->directed_link;
    if (!lb_recorder_is_on(on->links->recorder))
        return 0;
    return lb_recorder_crossing(on->links->recorder, on->number, train->packet, train->held_since,
                                train->feeder ? record_crossing(train->feeder) : train->cause);
}

/* A frame that queues for a link would have queued there had it come sooner, as far back as the
 * link has been busy. So its wait for the link before is this one's doing too, unless that one is
 * slower and needs longer for the whole packet than this queue lasts. */
static void note_wait(lb_train *train, lb_time now)
{
    directed_link_state *on = train->directed_link;
    const lb_train *feeder = train->feeder;
    if (on->free_at <= now + 1)
        on->busy_since = train->held_since = now;
    else if (on->byte_time >= feeder->directed_link->byte_time ||
             (double)(on->free_at - now) >= train->packet->size * feeder->directed_link->byte_time)
        train->held_since = MIN(train->held_since, MAX(on->busy_since, feeder->held_since));
    else
        train->held_since = MIN(train->held_since, now);
}

static void enter(lb_train *train, unsigned frame, bool may_overflow, lb_time now)
{
    directed_link_state *on = train->directed_link;
    uint32_t size = lb_packet_frame_size(train->packet, frame);
    if (train->feeder)
        note_wait(train, now);
    if (on->free_at < now) {
        on->free_at = now;
        on->free_fraction = 0;
    }
    double length = on->free_fraction + size * on->byte_time;
    if (on->down || (may_overflow && on->byte_time > 0 &&
                     (double)(on->free_at - now) + length > on->queue_time + 1)) {
        lose(train, 1);
        return;
    }
    if (lb_recorder_is_on(on->links->recorder) && on->byte_time > 0)
        lb_recorder_frame(on->links->recorder, on->number, on->free_at, (lb_time)length,
                          on->backlog + (uint64_t)((double)(on->free_at - now) / on->byte_time));
    on->free_at += (lb_time)length;
    on->free_fraction = length - (double)(lb_time)length;
    if (on->parameters.loss > 0 && draw(on) < on->parameters.loss) {
        lose(train, 1);
        return;
    }
    on->counters->bytes += size;
    on->counters->packets++;
    lb_time time = on->free_at + (on->free_fraction >= 0.5) + on->parameters.delay;
    if (on->parameters.jitter)
        time += (lb_time)((2 * draw(on) - 1) * (double)on->parameters.jitter);
    on->counters->last_arrival = on->last_arrival = MAX(on->last_arrival, time);
    if (on->ends_at_host && !on->watched && !train->is_in_transit)
        train->arrived |= UINT64_C(1) << frame; /* Only the last frame's time will matter. */
    else
        expect(on, (arrival){on->last_arrival, train, frame});
}

static void end_train_of(lb_delivery_tracker *tracker, lb_time now)
{
    if (tracker && --tracker->trains == 0)
        tracker->ended(tracker, now);
}

static void drop_hold(lb_train *train, lb_time now)
{
    if (--train->holds > 0)
        return;
    directed_link_state *on = train->directed_link;
    if (train->arrived) {
        expect(on, (arrival){on->last_arrival = MAX(on->last_arrival, now), train, WHOLE_TRAIN});
        return;
    }
    for (lb_train *next = train->onward, *after = NULL; next; next = after) {
        after = next->sibling;
        next->cause = record_crossing(train);
        next->feeder = NULL;
        drop_hold(next, now);
    }
    end_train_of(train->tracker, now);
    on->counters->trains--;
    lb_packet_release(train->packet);
    free(train);
}

/* One frame of a tracked packet, beyond a host that has passed it on. */
typedef struct {
    lb_delivery_tracker own, *whole;
    uint64_t frame;
    const directed_link_state *came_by;
} further_leg;

#define NOT_LOST UINT32_MAX

static void on_leg_ended(lb_delivery_tracker *own, lb_time now)
{
    further_leg *leg = LB_CONTAINER(own, further_leg, own);
    if (!own->delivered)
        leg->whole->lost_on =
            own->lost_on == NOT_LOST ? dead_end_after(leg->came_by) : own->lost_on;
    leg->whole->delivered |= own->delivered ? leg->frame : 0;
    end_train_of(leg->whole, now);
    free(leg);
}

static lb_delivery_tracker *begin_leg(const lb_train *train, uint64_t frame)
{
    further_leg *leg = lb_malloc(sizeof *leg);
    *leg = (further_leg){{.trains = 1, .lost_on = NOT_LOST, .ended = on_leg_ended},
                         train->tracker,
                         frame,
                         train->directed_link};
    train->tracker->trains++;
    return &leg->own;
}

/* Each unbroken run of the frames becomes one packet. */
void lb_links_deliver(const lb_links *links, uint32_t directed_link, lb_packet *packet,
                      uint64_t frames, lb_path_cost cost, lb_delivery_tracker *onward, lb_time now)
{
    for (unsigned first = 0, count = 0; first < packet->frames; first += count + 1) {
        for (count = 0; first + count < LB_MAX_TRAIN && frames >> (first + count) & 1;)
            count++;
        if (!count)
            continue;
        lb_packet *run = count == packet->frames ? lb_packet_retain(packet)
                                                 : lb_packet_cut(packet, first, count);
        links->io.deliver(links->io.context, directed_link, run, cost, onward, now);
        lb_packet_release(run);
    }
}

static void hand_over(lb_train *train, uint64_t frames, lb_time now)
{
    const lb_links *links = train->directed_link->links;
    if (train->burst) {
        if (train->directed_link->number != train->burst->last_link)
            return;
        train->tracker->delivered |= frames;
        train->burst->cause = record_crossing(train);
        return;
    }
    lb_delivery_tracker *onward = NULL;
    if (train->tracker && train->is_in_transit)
        onward = begin_leg(train, frames);
    else if (train->tracker)
        train->tracker->delivered |= frames;
    if (lb_recorder_is_on(links->recorder))
        lb_recorder_delivery(links->recorder, train->directed_link->host, record_crossing(train),
                             now);
    lb_links_deliver(links, train->directed_link->number, train->packet, frames, train->cost,
                     onward, now);
    end_train_of(onward, now);
}

static void forward(lb_train *train, unsigned frame, lb_time now)
{
    const lb_links_io *io = &train->directed_link->links->io;
    if (!train->is_routed && train->crossings < MAX_CROSSINGS)
        io->route(io->context, train, train->directed_link->number,
                  train->burst ? train->burst->label : train->packet);
    if (!train->is_routed && !train->onward && train->tracker)
        train->tracker->lost_on = dead_end_after(train->directed_link);
    train->is_routed = true;
    for (lb_train *next = train->onward; next; next = next->sibling)
        enter(next, frame, true, now);
}

static void land(directed_link_state *on, arrival next)
{
    lb_train *train = next.train;
    uint64_t frames = next.frame == WHOLE_TRAIN ? train->arrived : UINT64_C(1) << next.frame;
    train->arrived &= ~frames;
    if (on->down) {
        lose(train, (unsigned)__builtin_popcountll(frames));
        return;
    }
    if (on->watched && next.frame != WHOLE_TRAIN)
        on->links->io.observe(on->links->io.context, on->number, train->packet, next.frame,
                              next.time);
    if (next.frame == WHOLE_TRAIN || train->is_in_transit)
        hand_over(train, frames, next.time);
    else if (!on->ends_at_host)
        forward(train, next.frame, next.time);
    else
        train->arrived |= frames;
}

static void arrive(lb_event *event, lb_time now)
{
    directed_link_state *on = LB_CONTAINER(event, directed_link_state, event);
    arrival next = on->ring[on->first++ & (on->room - 1)];
    land(on, next);
    /* On a watched link each frame arrives by itself, but the host must not notice. */
    if (on->watched && next.train->arrived && next.train->holds == 1) {
        hand_over(next.train, next.train->arrived, now);
        next.train->arrived = 0;
    }
    drop_hold(next.train, now);
    lb_event_queue_set(on->links->event_queue, event,
                       on->first < on->end ? on->ring[on->first & (on->room - 1)].time : LB_NEVER);
}

static lb_train *new_train(lb_links *links, uint32_t directed_link, lb_packet *packet,
                           lb_path_cost so_far, lb_delivery_tracker *tracker)
{
    directed_link_state *on = &links->directed_links[directed_link];
    lb_train *train = lb_malloc(sizeof *train);
    *train = (lb_train){.directed_link = on,
                        .packet = lb_packet_retain(packet),
                        .tracker = tracker,
                        .cost = {so_far.latency + on->parameters.delay + on->parameters.jitter +
                                     (lb_time)(links->frame_size * on->byte_time),
                                 MAX(so_far.slowest_byte, on->byte_time)},
                        .holds = 1,
                        .held_since = LB_NEVER,
                        .is_in_transit =
                            on->ends_at_host &&
                            links->io.is_in_transit(links->io.context, directed_link, packet)};
    on->counters->trains++;
    if (tracker)
        tracker->trains++;
    return train;
}

lb_train *lb_links_begin(lb_links *links, uint32_t directed_link, lb_packet *packet,
                         lb_path_cost so_far, lb_delivery_tracker *tracker, lb_time now)
{
    lb_train *train = new_train(links, directed_link, packet, so_far, tracker);
    train->held_since = now;
    train->cause = packet->cause;
    train->directed_link->backlog += packet->size + (packet->frames - 1U) * packet->header;
    return train;
}

void lb_train_send(lb_train *train, unsigned frame, lb_time now)
{
    train->directed_link->backlog -= lb_packet_frame_size(train->packet, frame);
    enter(train, frame, false, now);
}

void lb_train_end(lb_train *train, lb_time now)
{
    drop_hold(train, now);
}

void lb_links_send_burst(lb_links *links, uint32_t directed_link, lb_packet *packet, unsigned first,
                         unsigned end, lb_burst *burst, lb_time now)
{
    lb_train *train = new_train(links, directed_link, packet, (lb_path_cost){0}, &burst->tracker);
    train->burst = burst;
    train->held_since = burst->since;
    train->cause = burst->cause;
    for (unsigned frame = first; frame < end; frame++)
        enter(train, frame, false, now);
    drop_hold(train, now);
}

void lb_links_add_backlog(lb_links *links, uint32_t directed_link, int64_t bytes)
{
    links->directed_links[directed_link].backlog += (uint64_t)bytes;
}

bool lb_links_is_down(const lb_links *links, uint32_t directed_link)
{
    return links->directed_links[directed_link].down;
}

void lb_links_route(lb_links *links, lb_train *train, uint32_t directed_link, lb_packet *packet)
{
    lb_train *next = new_train(links, directed_link, train->burst ? train->packet : packet,
                               train->cost, train->tracker);
    next->burst = train->burst;
    next->is_in_transit &= !train->burst;
    next->feeder = train;
    next->crossings = train->crossings + 1;
    next->sibling = train->onward;
    train->onward = next;
}

void lb_links_change(lb_links *links, size_t link, lb_link_parameters there,
                     lb_link_parameters back, bool down)
{
    for (size_t side = 0; side < 2; side++) {
        directed_link_state *on = &links->directed_links[2 * link + side];
        lb_link_parameters parameters = side ? back : there;
        on->parameters = parameters;
        on->down = down;
        on->byte_time = lb_link_byte_time(&parameters);
        on->queue_time = (double)lb_link_parameters_queue(&parameters) * on->byte_time;
    }
}

void lb_links_watch(lb_links *links, size_t link, bool watched)
{
    links->directed_links[2 * link].watched = links->directed_links[2 * link + 1].watched = watched;
}

const lb_link_parameters *lb_links_parameters(const lb_links *links, uint32_t directed_link)
{
    return &links->directed_links[directed_link].parameters;
}

lb_recorder *lb_links_recorder(const lb_links *links)
{
    return links->recorder;
}

lb_time lb_links_busy_until(const lb_links *links)
{
    lb_time until = 0;
    for (size_t number = 0; number < links->directed_link_count; number++) {
        const directed_link_state *on = &links->directed_links[number];
        until = MAX(until, on->counters->trains || on->backlog ? LB_NEVER : on->last_arrival);
    }
    return until;
}

lb_time lb_links_free_at(const lb_links *links, uint32_t directed_link)
{
    return links->directed_links[directed_link].free_at;
}

lb_links *lb_links_new(const lb_topology *topology, lb_event_queue *event_queue,
                       lb_link_counters *counters, lb_recorder *recorder, const lb_links_io *io)
{
    size_t count = 2 * topology->link_count;
    lb_links *links = lb_calloc(1, sizeof *links + count * sizeof(directed_link_state));
    *links = (lb_links){event_queue, *io, recorder, topology->mtu + LB_ETHERNET_HEADER, count};
    for (uint32_t number = 0; number < count; number++) {
        directed_link_state *on = &links->directed_links[number];
        uint32_t end = lb_directed_link_source(topology, number ^ 1)->node;
        *on = (directed_link_state){
            .event = {.rank = lb_event_rank(LB_EVENT_ARRIVAL, number, 0), .happen = arrive},
            .links = links,
            .number = number,
            .host = end,
            .ends_at_host = end < topology->host_count,
            .random = (uint64_t)topology->seed << 32 | number,
            .counters = &counters[number]};
        on->random = (uint64_t)(draw(on) * 0x1p63);
    }
    for (size_t link = 0; link < topology->link_count; link++)
        lb_links_change(
            links, link,
            lb_link_timed_parameters(topology->links[link].kind, topology->links[link].parameters),
            lb_link_timed_parameters(topology->links[link].kind, topology->links[link].back),
            false);
    return links;
}

void lb_links_free(lb_links *links)
{
    for (size_t number = 0; number < links->directed_link_count; number++)
        free(links->directed_links[number].ring);
    free(links);
}
