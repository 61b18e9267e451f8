/* Measurements by datagrams. A host gets each at the instant of its arrival, and no TCP stands
 * between the link and the result, so a few are enough. Times are emulated seconds. */
#pragma once

#include "testbed/check/probes.h"
#include "testbed/check/suite.h"

#define LB_DATAGRAM_HEADERS 42
#define LB_MIN_FRAME 64

typedef struct {
    double sent, arrived;
} lb_passage;

typedef struct {
    lb_course course;
    uint32_t count;
    double first, period;
    lb_passage *passages; /* of those that arrived */
    size_t passage_count;
} lb_series;

typedef struct lb_trial {
    char name[96];
    uint32_t frame; /* bytes of each datagram on the wire */
    lb_series *series;
    size_t count;
    uint32_t way;   /* whose rate is on trial */
    double seconds; /* by which all should have arrived */
    void (*judge)(const lb_topology *topology, const struct lb_trial *trial, lb_suite *suite);
} lb_trial;

typedef struct {
    lb_trial *items;
    size_t count;
} lb_trials;

void lb_trial_add(lb_trial *trial, lb_series series);
void lb_trials_add(lb_trials *trials, lb_trial trial);

/* A full frame, unless a link of this rate would be long in sending it. */
uint32_t lb_trial_frame(const lb_topology *topology, double rate);

/* Makes them, side by side where they share no way, has each judged, and frees them. */
void lb_trials_make(lb_probes *probes, lb_trials *trials, lb_suite *suite);
