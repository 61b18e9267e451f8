/* When MPI starts and ends in a process. In Open MPI 4.1 that is at MPI_Init and MPI_Finalize.
 *
 * Open MPI 5 starts with a process's first session and ends with its last, where MPI_Init makes a
 * session too. It may then start again. It calls no hook for a session, so this module follows the
 * construction and destruction of their objects. Under 4.1 there are none, and nothing is called.
 *
 * Each plugin has a copy of its own. They are told in the order in which they began to watch. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

typedef struct {
    void (*opened)(void);       /* at the end of each MPI_Session_init; may be NULL */
    void (*last_closing)(void); /* before MPI is taken down, while messages still pass */
} lb_session_watcher;

/* Call while MPI starts, each time that it does. */
void lb_sessions_watch(lb_session_watcher watcher);

/* At the start of MPI_Finalize: whether MPI outlives it. */
bool lb_sessions_outlive_finalize(void);

/* Whether the process has come to the barrier at MPI's end, after which its peers may go. */
bool lb_sessions_are_ending(void);

/* A barrier among the job's ranks through the launcher, during which messages progress.
 * MPI_Finalize has one, but MPI_Session_finalize has none. */
void lb_sessions_await_all(void);

/* The thread that Open MPI has started before it opens any plugin, or 0. */
pid_t lb_sessions_early_thread(void);
