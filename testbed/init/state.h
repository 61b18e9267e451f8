/* What init knows of its cluster and its clients. init.c builds it up, and requests.c acts on it.
 */
#pragma once

#include <sys/queue.h>

#include "testbed/init/head_ranks.h"
#include "testbed/init/init.h"
#include "testbed/init/link_settings.h"
#include "testbed/init/supervisor.h"
#include "testbed/report/evidence.h"

typedef struct lb_init_client {
    struct lb_init_state *state;
    int fd;          /* -1 once the lifeline has closed */
    pid_t command;   /* 0 unless one is running */
    bool is_on_head; /* that command */
    bool traces;
    uid_t user;
    bool is_member; /* of a class */
    struct event *readable;
    LIST_ENTRY(lb_init_client) entry;
} lb_init_client;

typedef struct lb_init_state {
    const lb_cluster_spec *spec;
    struct event_base *base;
    lb_namespaces head;
    lb_namespaces *nodes;    /* follows the topology's nodes; NULL until they are built */
    lb_link_settings *links; /* likewise */
    lb_head_watch head_watch;
    int timekeeper; /* a socket */
    int spool;      /* -1 unless a trace is being recorded */
    lb_supervisor supervisor;
    LIST_HEAD(, lb_init_client) clients;
    lb_init_client *lifeline; /* It stays among the clients after it has closed. */
    int gate;                 /* holds back the command of `run`, or -1 */
    lb_time ready_since;      /* 0 until LB_INIT_START */
    lb_evidence start;        /* at that time */
    bool detached;
    lb_time stop_at; /* when init ends: LB_NEVER until it is asked to */
} lb_init_state;
