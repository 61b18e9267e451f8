/* One switch's answers, kept for as long as its flows and groups stay as they are. It does no I/O.
 *
 * Like Open vSwitch's own cache, it is keyed by the fields that the table looks at. It works only
 * for tables of the kind that the controller writes, whose flows match on the port, the VLAN tag
 * and the IPv4 destination and protocol, and send to one port or to one of the controller's groups.
 * With a group, the key is all that its hash covers, and so an answer holds for one connection.
 * With any other flow or group, nothing is cached. */
#pragma once

#include "clock/keeper/packet.h"
#include "controller/openflow/messages.h"

#define LB_DROPPED 0 /* in place of a port */

/* Starts as {0}, and then caches nothing. */
typedef struct {
    struct lb_cached *entries;
    size_t count, room;
    bool is_usable, matches_port, is_by_connection;
} lb_flow_cache;

/* Empties it, for the switch of which these are the flow statistics and group descriptions. */
void lb_flow_cache_reset(lb_flow_cache *cache, lb_bytes flows, lb_bytes groups);
void lb_flow_cache_clear(lb_flow_cache *cache);

bool lb_flow_cache_find(const lb_flow_cache *cache, uint32_t in_port, const lb_packet *packet,
                        uint32_t *out_port);
void lb_flow_cache_store(lb_flow_cache *cache, uint32_t in_port, const lb_packet *packet,
                         uint32_t out_port);
