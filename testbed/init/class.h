/* A class: a cluster whose scheduler is open to a group. This is init's part, which lets the
 * members in and keeps their commands apart. docs/scheduler-internals.md gives the whole design. */
#pragma once

#include "common/strv.h"
#include "testbed/init/init.h"
#include "testbed/init/isolation.h"
#include "testbed/init/protocol.h"

/* The owner, or LB_NO_USER unless the cluster is a class's, as common/membership.h takes it. */
uid_t lb_class_owner(const lb_cluster_spec *spec);

/* In a class, tells a daemon who the owner is. */
void lb_class_add_option(const lb_cluster_spec *spec, lb_strv *argv);

/* Has the kernel keep different users' sockets apart, on the head node and on all hosts. */
bool lb_class_divide_network(const lb_cluster_spec *spec, const lb_namespaces *head,
                             const lb_namespaces *nodes, lb_error *error);

/* Closes what members must not see, and then opens the state folder and the sockets to the group.
 * The scheduler's sockets must exist. */
bool lb_class_open(const lb_cluster_spec *spec, lb_error *error);

/* Makes the member's logs, unless they exist. */
bool lb_class_admit(const lb_cluster_spec *spec, uid_t member, lb_error *error);

/* A member's command must belong to a job of theirs that the scheduler has placed on that host. */
bool lb_class_check_spawn(const lb_cluster_spec *spec, uid_t member, const lb_init_spawn *request,
                          lb_error *error);

/* For a child that is on its node and still root. Gives it the member's logs, and its own shared
 * memory and session folders, which go when its last process does. */
bool lb_class_confine(const lb_cluster_spec *spec, uid_t member, lb_error *error);

/* Kills all of the member's processes in the cluster. Those outside are out of its reach. */
void lb_class_kill_processes(uid_t member);
