/* The `cpu` section of a file. Private to topologies/. */
#pragma once

#include "topologies/model/yaml/keys.h"
#include "topologies/model/topology.h"

typedef struct {
    lb_cpu settings;
    const lb_value *hosts; /* read once the hosts are known */
} lb_cpu_draft;

#define LB_CPU_EXAMPLE "{speed: 1, overhead: 1us}"
#define LB_CPU_KEY_COUNT 3

extern const lb_key lb_cpu_keys[LB_CPU_KEY_COUNT];

/* Gives each host its speed. */
bool lb_cpu_apply(lb_topology *topology, const lb_cpu_draft *cpu, lb_error *error);
