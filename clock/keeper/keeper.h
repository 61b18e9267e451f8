/* What the timekeeper's parts that do I/O have in common: the clock, and one epoll set. */
#pragma once

#include "clock/control.h"
#include "clock/keeper/event_queue.h"
#include "clock/keeper/packet.h"
#include "clock/keeper/recorder.h"
#include "clock/real_time.h"
#include "topologies/model/counters.h"
#include "topologies/model/machines.h"

typedef struct {
    const lb_topology *topology;
    lb_machines machines;
    lb_clock_page *page;
    struct lb_part *parts; /* a list */
    lb_time now;
    lb_event_queue event_queue;
    lb_link_counters *counters;
    lb_recorder *recorder;
    int watches; /* The first part's programs get it, so its tags cannot be trusted. */
    struct lb_watch **watch_of; /* by descriptor: the last that had it, or NULL */
    size_t watch_count;
    bool must_look; /* Something was done that may have made a descriptor ready. */
} lb_keeper;

/* A descriptor of the timekeeper's own. It is embedded in what it is about, and never freed. */
typedef struct lb_watch {
    int fd; /* -1 once it is closed */
    void (*ready)(struct lb_watch *watch);
} lb_watch;

/* Only the edges of `events` are told, so `ready` has to take all there is. */
void lb_keeper_watch(lb_keeper *keeper, lb_watch *watch, uint32_t events);

/* Calls the watch that a tag from the epoll set names, if it names one. */
void lb_keeper_dispatch(const lb_keeper *keeper, uint64_t tag);

/* Reads one packet from a TAP; NULL once there is none. */
lb_packet *lb_tap_read(int fd, lb_link_counters *counters);

/* Counts a packet whose writing to a TAP has failed with that error. */
void lb_tap_count_refusal(const lb_packet *packet, int cause, lb_link_counters *counters);
