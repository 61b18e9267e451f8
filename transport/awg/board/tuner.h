/* A board's connection to the controller, which says how to tune its laser. Without a controller
 * the last tuning stays. */
#pragma once

#include "common/ipc/channel.h"
#include "topologies/model/topology.h"
#include "transport/awg/board/watch.h"
#include "transport/awg/ring/ring.h"

/* Start from {.path, .topology, .host, .round}. */
typedef struct {
    const char *path;
    const lb_topology *topology;
    uint32_t host;
    struct event *round;
    lb_channel *channel;   /* NULL while there is no connection */
    lb_board_watch *watch; /* likewise */
    lb_time retry_at;
    uint64_t reported;
} lb_tuner;

/* Connects if it has to, and reports the epoch in which the ring became whole. Returns when to call
 * it again. */
lb_time lb_tuner_update(lb_tuner *tuner, uint64_t settled, lb_time now);

bool lb_tuner_is_readable(lb_tuner *tuner);

/* Returns whether there was another tuning. */
bool lb_tuner_next(lb_tuner *tuner, lb_tuning *tuning, uint32_t *wavelength);
