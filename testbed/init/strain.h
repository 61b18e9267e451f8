/* How much of a stretch of real time the emulated network lost to the machine. No I/O.
 * docs/fidelity.md gives the reasoning. */
#pragma once

#include <stddef.h>

/* One direction of a link over the stretch, in seconds of sending at the link's real rate. All are
 * 0 where the rate is unlimited. */
typedef struct {
    double sent;
    double queued; /* at the beginning */
    double frame;  /* which is counted only once it has been sent whole */
} lb_link_work;

/* Seconds by which a shaper fell short of sending what waited for it. */
double lb_shaper_lag(lb_link_work work, double seconds);

/* The kernel's datapath over the stretch. */
typedef struct {
    double interrupts; /* seconds that the whole machine spent in software interrupts */
    double packets;    /* that switches took in */
    double sent;       /* seconds of sending, of all hosts' links together */
} lb_kernel_work;

/* Seconds of forwarding that the links' own sending time did not hide. */
double lb_kernel_lag(lb_kernel_work work);

/* Delays of parts that work side by side. They may add up along a chain of messages, but those of
 * many parts mostly overlap. */
typedef struct {
    double sum, most;
} lb_delays;

void lb_delays_add(lb_delays *delays, double delay);
double lb_delays_effect(lb_delays delays);
