/* A cluster is one process: PID 1 of its own PID, mount, network, UTS and IPC namespaces, and
 * without root of a user namespace too. When it ends, however that happens, the kernel removes all
 * the rest.
 *
 * Init speaks common/ipc/fd_message.h on the lifeline to the command that started it, and on its
 * socket. It ends when the lifeline closes. Unasked, it sends there one reply once the daemons have
 * been started, and an error if it fails. Its requests are in testbed/init/protocol.h. */
#pragma once

#include <signal.h>
#include <stdnoreturn.h>

#include "common/user.h"
#include "controller/planner/plan.h"
#include "scheduler/protocol.h"
#include "testbed/cluster/datapath.h"
#include "testbed/cluster/planner_process.h"
#include "testbed/spread/peer.h"
#include "topologies/model/machines.h"

#define LB_HEAD_NAME "head"

typedef struct {
    const char *name;
    const lb_topology *topology;
    lb_user owner;
    gid_t group;
    bool is_class; /* Its scheduler is open to `group`. */
    bool rootless; /* It is in a user namespace, where the owner is the only user. */
    double dilation;
    lb_datapath datapath;
    bool strict, no_flow_cache;
    lb_gang_settings scheduling;
    uint32_t circuits;
    lb_plan plan;
    bool plan_is_stored;                  /* Otherwise `plan` has only a method. */
    lb_planner_process planner;           /* a user's live planner */
    const char *report, *profile, *trace; /* paths, absolute ones for `down` to write to; or NULL */
    char *const *command;                 /* what `run` runs, or NULL */
    sigset_t signal_mask;                 /* the command's */
    bool takes_all_hosts;                 /* It is known to start a rank on each. */
    lb_machines machines;
    lb_secret secret; /* of connections between them */
} lb_cluster_spec;

/* To be called in the first process of a new PID namespace. */
noreturn void lb_init_main(const lb_cluster_spec *spec, int lifeline);
