/* What `run --on slurm` and its tasks tell each other. There is one task on each machine.
 *   1. Each task connects to the command, and sends its arrival. The command checks that they
 *      share their folders, and has them time their cores again if those seem unequal.
 *   2. The command sends the lead its orders.
 *   3. The lead reads the input and cuts the topology. The command passes its orders for the
 *      workers on. Then all machines build their parts, and each worker connects to the lead.
 *   4. The command passes signals on. Each task ends with its status, and when the lead has ended
 *      or any task has failed, the command has the others killed. */
#pragma once

#include "testbed/spread/core_speed.h"
#include "topologies/model/machines.h"

#define LB_SPREAD_TASK_OPTION "--slurm-machine"
#define LB_SECRET_VARIABLE "LAMBDABED_SECRET"

typedef struct {
    char *version, *name, *step; /* The last is Slurm's JOB.STEP. */
    uint32_t number, count;      /* of this task, and of all */
    uint32_t cores;
    lb_core_timing timing;
} lb_task_arrival;

typedef struct {
    lb_strv command_line; /* the user's, whole */
    char *folder;
    lb_task_arrival *tasks; /* by number */
    size_t task_count;
} lb_lead_orders;

typedef struct {
    char *cluster, *state_root, *folder;
    char *topology_name, *topology_source;
    uint32_t plan_method;
    bool profiles, traces;
    bool takes_all_hosts; /* as lb_job_takes_all_hosts says */
    char *lead_address;
    uint32_t lead_port;
    lb_machines machines;
} lb_worker_orders;

extern const lb_record_type lb_core_timing_type, lb_task_arrival_type, lb_lead_orders_type,
    lb_worker_orders_type;
