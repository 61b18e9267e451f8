/* How much of a stretch of real time the emulated network lost to the machine. No I/O.
 * docs/fidelity.md gives the reasoning. */
#pragma once

#include <stddef.h>

/* One direction of a link over the stretch, in seconds of sending at the link's real rate. Both are
 * 0 where the rate is unlimited. */
typedef struct {
    double sent;
    double queued; /* at the beginning */
} lb_link_work;

/* Seconds by which a shaper fell short of sending what waited for it. */
double lb_shaper_lag(lb_link_work work, double seconds);

/* A switch over the stretch, in seconds. */
typedef struct {
    double busy;      /* its daemon ran, or waited for a core */
    double link;      /* the most that one of its links sent, both directions together */
    double direction; /* the most that one direction did */
} lb_switch_work;

void lb_switch_add_link(lb_switch_work *work, double one_way, double other_way);

/* Seconds of the daemon's work that its links' own sending time did not hide. */
double lb_switch_lag(lb_switch_work work, double seconds);

/* Delays of parts that work side by side. They may add up along a chain of messages, but those of
 * many parts mostly overlap. */
typedef struct {
    double sum, most;
} lb_delays;

void lb_delays_add(lb_delays *delays, double delay);
double lb_delays_effect(lb_delays delays);
