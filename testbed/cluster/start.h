/* Brings a cluster up: forks its init, and polls the controller until every switch is programmed.
 * The socket to that init is the lifeline: init ends when it closes, unless it was told to detach.
 */
#pragma once

#include "common/signals.h"
#include "testbed/cluster/cluster.h"
#include "testbed/init/init.h"

typedef struct {
    lb_cluster cluster; /* its socket is the lifeline */
    pid_t init;
    int interrupted_by; /* the signal that ended start-up, or 0 */
} lb_started;

/* Returns once the network carries traffic; then init expects LB_INIT_START. After a failure or a
 * signal, nothing is left. */
bool lb_start(const lb_cluster_spec *spec, const lb_signals *signals, lb_started *started,
              lb_error *error);

/* Reads a signal, if one has come. Fails, and notes it, if that is one to end on. */
bool lb_started_take_signal(lb_started *started, const lb_signals *signals, lb_error *error);

/* Cuts the lifeline and waits until all is gone. Returns whether init ended in good order. */
bool lb_started_end(lb_started *started);
