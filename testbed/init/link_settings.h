/* The links' settings while a cluster is up, and the record of their changes. The timekeeper
 * applies the settings; init keeps them, since it alone can also take a switch's port down. */
#pragma once

#include "testbed/init/init.h"
#include "testbed/init/isolation.h"
#include "testbed/init/protocol.h"

typedef struct lb_link_settings lb_link_settings;

/* `nodes` follows the topology's nodes. */
lb_link_settings *lb_link_settings_new(const lb_cluster_spec *spec, const lb_namespaces *nodes,
                                       int timekeeper);

/* The change has taken effect when it returns. One that is refused changes nothing. */
bool lb_link_settings_change(lb_link_settings *settings, size_t index,
                             const lb_init_link_change *change, lb_error *error);

/* A link is down while it, or a switch at either end, has been taken down. All of the switch's
 * links change at one instant. */
bool lb_link_settings_change_switch(lb_link_settings *settings, uint32_t node, bool down,
                                    lb_error *error);

/* The caller owns the arrays. A link is {"name", "kind", "up", "description"}, and what
 * lb_link_parameters_add_json adds; if its directions differ, "back" has the same for the one
 * from its upper end. A change is a link with the emulated time that it was made "at".
 */
lb_init_links lb_link_settings_one(const lb_link_settings *settings, size_t index);
lb_init_links lb_link_settings_of_node(const lb_link_settings *settings, uint32_t node);
lb_init_links lb_link_settings_all(const lb_link_settings *settings);
