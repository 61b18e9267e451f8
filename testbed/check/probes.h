/* A probe on every host of a running cluster; testbed/probe/main.c has their requests. */
#pragma once

#include "common/channel.h"
#include "testbed/cluster.h"

/* Real seconds that a probe waits for an answer, beyond what the network should take. */
#define LB_PROBE_PATIENCE 5.0

typedef struct {
    pid_t pid;
    lb_channel *channel;
    json_t *hello;
} lb_probe;

typedef struct {
    const lb_cluster *cluster;
    const lb_topology *topology;
    double dilation;
    lb_probe *all; /* by host */
} lb_probes;

/* Stop them afterwards, also on failure. */
bool lb_probes_start(lb_probes *probes, const lb_cluster *cluster, lb_error *error);
void lb_probes_stop(lb_probes *probes);

/* Releases the request. */
json_t *lb_probes_call(const lb_probes *probes, uint32_t host, json_t *request, lb_error *error);

/* What a way through the network does to a packet. */
typedef struct {
    double rate;   /* of its slowest link, in bits a second; INFINITY if there is no limit */
    double delay;  /* seconds, at most */
    bool impaired; /* by anything that keeps TCP from filling it at once */
    bool rough;    /* by more than an even delay, so that TCP may never fill it */
} lb_way_cost;
lb_way_cost lb_way_cost_of(const lb_topology *topology, const lb_journey *way);

typedef struct {
    uint32_t from, to;
    uint32_t from_address, to_address;
    lb_journey way;
    uint64_t bytes;
    uint32_t echoes;
    /* Its outcome, in emulated seconds: */
    char error[120]; /* or empty */
    double began, half, ended, round_trip;
} lb_flow_test;

/* On the packet network, with no bytes yet. */
lb_flow_test lb_flow_between(const lb_topology *topology, uint32_t from, uint32_t to);

/* On the direct links beside a tree. Its way is empty if they do not lead there. */
lb_flow_test lb_flow_direct(const lb_topology *topology, uint32_t from, uint32_t to);

/* Bits on the wire for so many bytes of TCP's. */
double lb_flow_bits(const lb_topology *topology, uint64_t bytes);

/* Makes them all at once. */
void lb_probes_transfer(const lb_probes *probes, lb_flow_test *flows, size_t count);
