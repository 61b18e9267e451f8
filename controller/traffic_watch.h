/* Reads the timekeeper's count of the bytes between hosts once in each period, for as long as bytes
 * go between leaves. The periods begin with the traffic, and not with the cluster, so runs repeat.
 */
#pragma once

#include <event2/event.h>

#include "topologies/model/counters.h"

typedef struct {
    void (*sent)(void *context, lb_host_pair hosts, uint64_t bytes);
    void (*period_over)(void *context); /* after a period for which `sent` was called */
    void (*fell_silent)(void *context);
    void *context;
} lb_traffic_observer;

typedef struct lb_traffic_watch lb_traffic_watch;

/* `bytes` is from lb_counters_traffic, and `path` is that of the counters. */
lb_traffic_watch *lb_traffic_watch_new(struct event_base *base, const lb_topology *topology,
                                       const uint64_t *bytes, const char *path, lb_time period,
                                       lb_traffic_observer observer, lb_error *error);
void lb_traffic_watch_free(lb_traffic_watch *watch);

/* What has been sent so far is not reported. */
void lb_traffic_watch_forget(lb_traffic_watch *watch);
