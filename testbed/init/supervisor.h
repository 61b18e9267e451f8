/* Keeps init's daemons running: it starts each when it is due, and again after it has died, as
 * restart.h allows. Each daemon gets a clean environment, and logs to logs/NAME.log in the state
 * folder. daemon_specifications.h says which daemons there are. */
#pragma once

#include <sys/types.h>

#include "common/strv.h"
#include "testbed/init/isolation.h"
#include "testbed/init/restart.h"

#define LB_DAEMON_FIRST_FD 3
#define LB_DAEMON_NAME_SIZE 40

typedef struct {
    char name[LB_DAEMON_NAME_SIZE];
    lb_strv argv;
    const lb_namespaces *node; /* NULL for the head node */
    int fds[3];                /* it finds these from LB_DAEMON_FIRST_FD on */
    size_t fd_count;
    char *after;      /* a file to wait for before starting it, or NULL */
    bool is_on_clock; /* Its computation takes no emulated time. */
    bool is_vital;    /* the cluster ends with it */
    bool once;        /* it is not started again */

    pid_t pid;   /* 0 while it is not running */
    lb_time due; /* when to start it: 0 at first, LB_NEVER once it has been given up */
    lb_restart restart;
} lb_daemon;

typedef struct {
    const char *cluster;
    lb_daemon *daemons;
    size_t count;
} lb_supervisor;

/* The result is to be filled in before the next call. */
lb_daemon *lb_supervisor_add(lb_supervisor *supervisor, const char *format, ...) LB_PRINTF(2, 3);
const lb_daemon *lb_supervisor_find(const lb_supervisor *supervisor, const char *name);

/* Starts those that are due, and returns when to call it again. */
lb_time lb_supervisor_start_due(lb_supervisor *supervisor, lb_time now);

/* If the process was a daemon: plans its next start, describes its end and returns it. */
const lb_daemon *lb_supervisor_note_exit(lb_supervisor *supervisor, pid_t pid, int wait_status,
                                         lb_error *description);
