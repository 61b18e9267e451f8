/* What the kinds of network build a topology with. Private to topologies/.
 *
 * Adding a node or a link may move the array that holds them. */
#pragma once

#include "topologies/model/topology.h"
#include "topologies/model/yaml/document.h"

#define LB_MAX_ROUTED_LINKS 16384 /* of `links` or a `shape` */

/* The hosts come before all other nodes. */
void lb_topology_add_hosts(lb_topology *topology, uint32_t count);

/* Returns its index. It serves `host_count` hosts from `first_host` on. */
uint32_t lb_topology_add_switch(lb_topology *topology, lb_node_kind kind, const char *name,
                                uint32_t first_host, uint32_t host_count);

/* It is named after its two ends. */
lb_link *lb_topology_add_link(lb_topology *topology, lb_link_kind kind,
                              lb_link_parameters parameters, lb_link_end lower, lb_link_end upper);

/* Joins any two nodes on their next free ports, in the network that topology->routing describes.
 * `there` applies from a to b, and `back` from b to a. */
void lb_topology_join(lb_topology *topology, uint32_t a, uint32_t b, lb_link_parameters there,
                      lb_link_parameters back);

/* Takes the links so far as the packet network, and finds its leaves. Each host must have a link.
 */
void lb_topology_end_packet_network(lb_topology *topology);

lb_link_end lb_switch_end(uint32_t node, uint32_t port);

/* A NIC whose name is the prefix and the number. With a network of 0 it has no address. */
lb_link_end lb_host_end(uint32_t host, const char *prefix, uint32_t nic, uint32_t network);

/* As lb_link_parameters_check, with the place in the file in front of an error. */
bool lb_check_link_at(const lb_topology *topology, const lb_link_parameters *parameters,
                      const lb_value *place, lb_error *error);
