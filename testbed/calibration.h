/* Choosing a dilation that this machine can keep up with. */
#pragma once

#include "topologies/topology.h"

typedef struct {
    double cores;
    double frame_seconds; /* of CPU time, for one frame over one link */
} lb_machine;

/* Takes about 20 ms. */
bool lb_calibrate(uint32_t mtu, lb_machine *machine, lb_error *error);

/* Enough for all hosts to compute, or to send over the tree, at once; or for one circuit. */
double lb_dilation_for(const lb_topology *topology, lb_machine machine);

/* The next of 1, 2, 3, 5, 10, 20, 30, 50, ..., up to LB_MAX_DILATION. */
double lb_round_dilation(double least);
