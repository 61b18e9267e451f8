/* Chooses a collective's schedule, and the steps that take circuits; or that it is better left to
 * Open MPI. It knows no MPI and does no I/O.
 *
 * The choice depends on nothing but the arguments, so ranks that pass the same ones agree. The
 * tree is judged by a bound that no algorithm can beat, and a schedule by an estimate that includes
 * every set-up. Circuits are therefore chosen only where they clearly win. */
#pragma once

#include "common/abi/leases.h"
#include "mpi-plugin/coll/schedule.h"

/* What a communicator can count on. */
typedef struct {
    const lb_lease_network *network;
    const uint32_t *members; /* the rank in the job of each of the communicator's */
    uint32_t ports, budget;
    uint64_t threshold; /* smaller messages take no circuit */
} lb_coll_resources;

typedef struct {
    bool pays;
    double tree_seconds, seconds; /* the bound, and the schedule's estimate */
    lb_schedule schedule;
    bool on_circuits[LB_MAX_STEPS];
    uint32_t depth; /* how many steps' circuits a rank wants at a time */
} lb_coll_plan;

lb_coll_plan lb_coll_plan_for(const lb_collective *call, const lb_coll_resources *resources);

/* Whether Open MPI's default allreduce groups its operands as the schedules do, so that the results
 * have the same bits. */
bool lb_coll_groups_alike(const lb_collective *call, bool commutes);
