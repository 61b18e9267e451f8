/* `up --group`: reads the option, and refuses what could not keep a class's jobs apart. */
#pragma once

#include "testbed/init/init.h"

/* `group` is a name or a number, or NULL for none. The spec must have its topology, owner and
 * outputs. */
bool lb_choose_class(const char *group, lb_cluster_spec *spec, lb_error *error);
