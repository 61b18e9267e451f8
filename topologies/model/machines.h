/* The machines over which a cluster is spread, and which of them has which node.
 *
 * The first machine is the lead. It has the head node, all switches and some hosts. The others are
 * workers, which have only hosts. A cluster that is not spread has an lb_machines of {0}. */
#pragma once

#include "common/record.h"
#include "common/strv.h"
#include "topologies/model/topology.h"

#define LB_LEAD 0

typedef struct {
    char *name;
    uint32_t cores;
    double speed; /* of a core, against one of the lead's */
    lb_strv hosts;
} lb_machine;

typedef struct {
    lb_machine *items;
    size_t count;
    uint32_t own;      /* the one on which this process runs */
    uint32_t *of_node; /* by node; NULL until the machines are indexed */
} lb_machines;

/* It leaves out `of_node`. */
extern const lb_record_type lb_machines_type;

/* Fills in `of_node`. */
bool lb_machines_index(lb_machines *machines, const lb_topology *topology, lb_error *error);

/* Loads them, and indexes them unless `topology` is NULL. Where there is no such file, the cluster
 * is not spread. */
bool lb_machines_load(const char *path, const lb_topology *topology, lb_machines *machines,
                      lb_error *error);

/* An array with each one's name, cores, speed and hosts; or NULL if there are none. */
json_t *lb_machines_json(const lb_machines *machines);

void lb_machines_clear(lb_machines *machines);

/* Refuses a feature by its name, if there are several. */
bool lb_machines_require_one(const lb_machines *machines, const char *what, lb_error *error);

/* Puts a machine's name ahead of the error's text. Returns false. */
bool lb_machine_blame(const char *name, lb_error *error);

/* False also for a run on a single node of Slurm's, which has only a lead. */
static inline bool lb_has_workers(const lb_machines *machines)
{
    return machines->count > 1;
}

static inline bool lb_is_worker(const lb_machines *machines)
{
    return machines->own != LB_LEAD;
}

static inline uint32_t lb_machine_of(const lb_machines *machines, size_t node)
{
    return machines->of_node ? machines->of_node[node] : LB_LEAD;
}

static inline bool lb_is_here(const lb_machines *machines, size_t node)
{
    return lb_machine_of(machines, node) == machines->own;
}

/* Where the head node reaches a worker on the management network, in host byte order. */
static inline uint32_t lb_worker_address(uint32_t machine)
{
    return LB_MANAGEMENT_NETWORK + 0x8000 + machine;
}
