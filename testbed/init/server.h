/* The requests that init answers:
 *   describe    -> "owner": [uid, gid], "ready_since" (real; 0 while starting), "start": the
 *                  evidence at that time, "circuits", "plan",
 *                  "dilation", "datapath", "strict", "placement", "report", "profile",
 *                  "planned_for": the hosts of the ranks that a plan file is tied to, and
 *                  "stopped": the daemons that are not running, each with "name" and "given_up"
 *   process     "daemon": NAME -> a pidfd of it, if it is running
 *   management  -> "links": the counters of the management network
 *   clock       -> "now", in emulated time
 *   evidence    -> what lb_evidence_json gives
 *   link        "name" and "settings", both optional: changes that link -> what
 * lb_link_settings_json gives, with only that link if one was named capture     "name" -> a stream
 * of that link's frames, as in clock/control.h schedule    starts the gang scheduler, unless it
 * runs spawn       "host" and what testbed/init/spawn.h takes -> "status", once the command has
 * ended signal      "number": for this client's command; no reply down        no reply; init ends,
 * after the command of `run` if there is one start       on the lifeline, once the network works.
 * Starts the command of `run`, and replies like "spawn"; or else replies at once. With "detach",
 * init outlives the lifeline. A client's command is killed when its connection closes. */
#pragma once

#include "testbed/init/head_ranks.h"
#include "testbed/init/init.h"
#include "testbed/init/link_settings.h"
#include "testbed/init/supervisor.h"
#include "testbed/report/evidence.h"

typedef struct {
    int fd;        /* -1 once it has gone */
    pid_t command; /* 0 unless one is running */
} lb_init_client;

typedef struct {
    const lb_cluster_spec *spec;
    lb_namespaces head;
    lb_namespaces *nodes; /* follows the topology's nodes; NULL until they are built */
    lb_link_settings *wires;
    lb_head_watch head_watch;
    int timekeeper; /* a socket */
    lb_daemons daemons;
    lb_init_client *clients; /* the first is the lifeline */
    size_t client_count;
    int gate; /* holds back the command of `run`, or -1 */
    lb_time ready_since;
    lb_evidence start;
    bool detached;
    lb_time stop_at; /* when init ends: LB_NEVER until it is asked to */
} lb_server;

void lb_server_add_client(lb_server *server, int fd, pid_t command);

/* Answers a client whose socket is readable, or drops it if it has gone. */
void lb_server_serve(lb_server *server, size_t index);

/* Tells the client whose command this was, if any. */
void lb_server_command_ended(lb_server *server, pid_t pid, int wait_status);

/* Takes clients that have gone off the list. */
void lb_server_tidy(lb_server *server);
