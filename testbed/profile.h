/* The command's side of --profile: a file that ranks append to, and the CSV made of it. */
#pragma once

#include "testbed/user.h"
#include "topologies/topology.h"

bool lb_profile_start(const char *collection, const lb_topology *topology, lb_error *error);
bool lb_profile_save(const char *collection, const char *path, lb_user writer, lb_error *error);
