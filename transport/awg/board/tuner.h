/* A board's connection to the controller, which says how to tune its laser. Without a controller
 * the last tuning stays. */
#pragma once

#include "topologies/model/topology.h"
#include "transport/awg/ring/ring.h"

#include "common/ipc/channel.h"

/* Start from {.path, .topology, .host}. */
typedef struct {
    const char *path;
    const lb_topology *topology;
    uint32_t host;
    lb_channel *channel;
    lb_time retry_at;
    uint64_t reported;
} lb_tuner;

/* Connects if it has to, and reports the epoch in which the ring became whole. Returns when to call
 * it again. */
lb_time lb_tuner_update(lb_tuner *tuner, uint64_t settled, lb_time now);

int lb_tuner_fd(const lb_tuner *tuner); /* or -1 */

/* Returns whether there was another tuning. */
bool lb_tuner_next(lb_tuner *tuner, lb_tuning *tuning, uint32_t *wavelength);
