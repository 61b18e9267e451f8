/* The section `cpu`: how fast the hosts compute, and what a message costs them. Private to
 * topologies/. */
#pragma once

#include "topologies/model/topology.h"
#include "topologies/model/yaml/keys.h"

#define LB_CPU_EXAMPLE "{speed: 1, overhead: 1us}"

extern const lb_section lb_cpu_section;

/* Gives each host its speed. The map may be NULL; `sections` is as for lb_section_read_among. */
bool lb_cpu_read(lb_topology *topology, const lb_value *map, const lb_section *const *sections,
                 lb_error *error);
