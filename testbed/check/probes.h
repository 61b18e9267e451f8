/* A probe on every host of a running cluster; testbed/check/probe/main.c has their requests. */
#pragma once

#include "common/ipc/channel.h"
#include "testbed/check/routes.h"
#include "testbed/cluster/cluster.h"

/* Emulated seconds that a probe waits for an answer, beyond what the network should take. */
#define LB_PROBE_TIMEOUT 0.5

typedef struct {
    pid_t pid;
    lb_channel *channel;
    json_t *hello;
} lb_probe;

typedef struct {
    const lb_cluster *cluster;
    const lb_topology *topology;
    lb_probe *all;   /* by host */
    uint32_t rounds; /* of datagrams so far */
} lb_probes;

/* Stop them afterwards, also on failure. */
bool lb_probes_start(lb_probes *probes, const lb_cluster *cluster, lb_error *error);
void lb_probes_stop(lb_probes *probes);

/* Releases the request. */
json_t *lb_probes_call(const lb_probes *probes, uint32_t host, json_t *request, lb_error *error);

/* Lets so much emulated time pass. */
bool lb_probes_pause(const lb_probes *probes, double seconds, lb_error *error);

/* Has each host's probe begin its request at one and the same instant. Returns their replies. */
json_t *lb_probes_call_together(const lb_probes *probes, json_t *requests, lb_error *error);

/* A transfer over TCP. */
typedef struct {
    lb_probe_route route;
    uint64_t bytes;
    uint32_t echoes;
    /* Its outcome, in emulated seconds: */
    char error[120]; /* or empty */
    double round_trip;
    double late_bytes, late_seconds; /* of about its second half */
} lb_tcp_transfer;

/* Makes them all at once, and returns when the network is idle again. */
void lb_probes_transfer(const lb_probes *probes, lb_tcp_transfer *transfers, size_t count);
