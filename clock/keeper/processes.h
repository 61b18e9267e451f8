/* Follows the processes on the clock, which may die or be signalled at any time. It works out which
 * of them a signal reaches, and leaves what that does to their threads to its user. */
#pragma once

#include <sys/queue.h>
#include <sys/types.h>

#include "clock/keeper/keeper.h"

typedef struct lb_processes lb_processes;

/* One that has ended stays, since its watch must, and is used again. */
typedef struct lb_process {
    pid_t id, parent;
    pid_t rank;   /* the scheduled process group in which it or an ancestor has been, or 0 */
    uid_t member; /* of a class, or LB_NO_USER */
    LIST_HEAD(, lb_thread) threads; /* The user keeps this list. */
    LIST_ENTRY(lb_process) next;
    lb_watch death; /* a pidfd */
    lb_processes *all;
} lb_process;

typedef struct {
    void (*ended)(lb_process *process);
    void (*signalled)(lb_process *process, int number);
    void (*set_frozen)(lb_process *process, bool freezes);
} lb_process_events;

lb_processes *lb_processes_new(lb_keeper *keeper, const lb_process_events *events);

/* Begins to follow the process if it is new. NULL if it is gone. */
lb_process *lb_processes_add(lb_processes *all, pid_t id, pid_t parent);

/* The target is as for kill(), but 0 reaches nobody. */
void lb_process_follow_kill(const lb_process *sender, pid_t target, int number);

/* A daemon has signalled the process group of a rank, to schedule it. */
void lb_process_follow_switch(const lb_process *daemon, pid_t rank, int number);

/* Follows the SIGCHLD that the kernel sends when the process stops or ends. */
void lb_process_tell_parent(const lb_process *child);

/* (uid_t)-1 if it is gone. */
uid_t lb_user_of_process(pid_t id);
