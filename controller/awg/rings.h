/* The rings on the AWG: those that the user wants, and those that the working hosts make of
 * them. Each host has one laser, so the wanted rings are disjoint cycles. A host that has failed
 * keeps its place, and its predecessor skips it. This module does no I/O. */
#pragma once

#include "topologies/model/topology.h"

#define LB_RINGS_HINT "\"rings\" must be lists of hosts, such as [[\"h0\", \"h1\"]]"

typedef struct {
    const lb_topology *topology;
    uint32_t next[LB_AWG_MAX_HOSTS]; /* as wanted; LB_NO_NODE for a host in no ring */
    bool failed[LB_AWG_MAX_HOSTS];   /* its board is gone, or its link is down */
} lb_rings;

/* One ring of all hosts, in order. */
lb_rings lb_rings_of(const lb_topology *topology);

/* Where these fail, nothing has changed. `lists` is an array of arrays of hosts' names. A host
 * joins behind `after`, or for LB_NO_NODE behind the nearest lower host that is in a ring. */
bool lb_rings_set(lb_rings *rings, const json_t *lists, lb_error *error);
bool lb_rings_leave(lb_rings *rings, uint32_t host, lb_error *error);
bool lb_rings_join(lb_rings *rings, uint32_t host, uint32_t after, lb_error *error);

/* The host that gets this one's light, or LB_NO_NODE if its laser is off. */
uint32_t lb_rings_successor(const lb_rings *rings, uint32_t host);
uint32_t lb_rings_wavelength(const lb_rings *rings, uint32_t host); /* of a laser that is on */

/* The names in a host's working ring, from the lowest on; none if its laser is off. */
json_t *lb_rings_ring_json(const lb_rings *rings, uint32_t host);

/* An array of all working rings, or of all wanted ones. */
json_t *lb_rings_json(const lb_rings *rings);
json_t *lb_rings_wanted_json(const lb_rings *rings);
