/* The switches and links of each kind of `shape`. Private to topologies/. */
#pragma once

#include "topologies/model/topology.h"

typedef struct {
    uint64_t hosts, switches, links;
} lb_shape_size;

typedef struct {
    const char *name;
    const char *required, *optional; /* its keys for sizes, each between spaces */
    const char *example;

    /* Fills in the sizes that the file may leave out, and counts what `wire` would make. */
    lb_shape_size (*measure)(lb_shape *shape);

    /* Adds the switches and links of topology->shape to the hosts. */
    void (*wire)(lb_topology *topology, lb_link_parameters host_link, lb_link_parameters uplink);
} lb_shape_wiring;

#define LB_SHAPE_KINDS (LB_SHAPE_DRAGONFLY + 1)

/* By kind; the row of LB_SHAPE_NONE is empty. */
extern const lb_shape_wiring lb_shape_wirings[LB_SHAPE_KINDS];
