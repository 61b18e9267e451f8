/* What the lead of a spread cluster does beyond an ordinary `run` (orders.h). */
#pragma once

#include "testbed/cluster/start.h"
#include "testbed/spread/orders.h"

typedef struct {
    lb_lead_orders orders;
    lb_secret secret;
    int command;   /* a socket, until the workers have their orders */
    lb_gate *gate; /* until they have joined */
} lb_lead_part;

/* Before the start: divides the hosts, notes that in the spec, and has the workers begin. */
bool lb_lead_part_divide(lb_lead_part *lead, lb_cluster_spec *spec, lb_error *error);

/* After it: waits until each worker has built its part, and hands its connection to init. */
bool lb_lead_part_join(lb_lead_part *lead, const lb_signals *signals, lb_started *started,
                       lb_error *error);
