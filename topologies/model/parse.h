/* The top level of a topology file. Private to topologies/; topology.h declares the parser. */
#pragma once

#include "topologies/model/yaml/keys.h"

/* The general keys, and then those of each kind of network. The caller frees the array. */
lb_key *lb_topology_keys(size_t *count);
