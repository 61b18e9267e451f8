/* The links of a running cluster that are down. Init knows those that it took down, for `link` or
 * an event. The switches tell the controller of any other, such as one from Mininet's prompt. */
#pragma once

#include "common/text.h"
#include "testbed/cluster/network_status.h"

/* An array of their names, in the topology's order. */
json_t *lb_down_links(const lb_cluster *cluster, const lb_network_status *network);

/* The same, after asking the controller. */
json_t *lb_down_links_now(const lb_cluster *cluster);

bool lb_links_contain(const json_t *names, const char *name);

/* The names of one array that are in another, or with `inside` false, that are not. */
json_t *lb_links_select(const json_t *names, const json_t *others, bool inside);

/* "link h0-s0 is down", or "links h0-s0, h1-s0 are down". There must be a name. */
lb_text lb_down_links_text(const json_t *names);

/* For a command that has timed out or failed: logs the links that are down, if any are. */
void lb_down_links_announce(const lb_cluster *cluster);
