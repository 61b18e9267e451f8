/* A running cluster, as a command sees it: finding it by its name, asking its init and its
 * controller, and stopping it. */
#pragma once

#include <jansson.h>

#include "common/abi/state_folder.h"
#include "common/clock.h"
#include "common/user.h"
#include "testbed/init/protocol.h"
#include "testbed/report/evidence.h"
#include "topologies/model/machines.h"

typedef struct {
    char name[LB_MAX_CLUSTER_NAME + 1];
    int socket;               /* to its init; see testbed/init/protocol.h */
    lb_init_description info; /* init's latest answer to LB_INIT_DESCRIBE */
    lb_topology *topology;    /* with the budget of circuits that is in force */
    lb_machines machines;
} lb_cluster;

/* The cluster that a verb means: the one named, or else the one that it runs in, "default", or the
 * only one of this user's that is up. Sets *absent when it fails because there is none. */
bool lb_cluster_connect(lb_cluster *cluster, const char *name, bool *absent, lb_error *error);

/* Fetches the description and the topology. */
bool lb_cluster_describe(lb_cluster *cluster, lb_error *error);

/* Fails, as lb_refuse_member does, if this user is a member of the cluster's class. It spares a
 * command the wait for init's own refusal, and does not wait for init either. */
bool lb_cluster_check_owner(const lb_cluster *cluster, const char *action, lb_error *error);

/* Connects and describes, and waits for a cluster that is still starting. */
bool lb_cluster_open(lb_cluster *cluster, const char *name, lb_error *error);
void lb_cluster_close(lb_cluster *cluster);

/* When start-up finished, in real time; 0 until then. */
lb_time lb_cluster_ready_since(const lb_cluster *cluster);

/* The evidence at that time, and now. Only the first is quick. */
bool lb_cluster_start(const lb_cluster *cluster, lb_evidence *evidence, lb_error *error);
bool lb_cluster_evidence(const lb_cluster *cluster, lb_evidence *evidence, lb_error *error);

double lb_cluster_dilation(const lb_cluster *cluster);
lb_user lb_cluster_owner(const lb_cluster *cluster);

/* The process id of a daemon, or of init for NULL, as this process sees it; 0 if it sees none. */
pid_t lb_cluster_pid(const lb_cluster *cluster, const char *daemon);

/* Sends the controller a request, which it releases, and waits that long for the reply. */
json_t *lb_cluster_control(const lb_cluster *cluster, json_t *request, lb_time timeout,
                           lb_error *error);

/* Returns when all of the cluster has gone. Kills an init that does not respond. */
bool lb_cluster_stop(lb_cluster *cluster, lb_error *error);
