/* Looks into a rank's process from outside, through /proc and the virtual clock: at its pending
 * signals and its threads for deadlock detection, and at its sockets for draining. */
#pragma once

#include <stdbool.h>
#include <sys/socket.h>

#include "common/abi/request_page.h"

/* A process is read with its user's rights, because root in a container may not trace it. */
typedef struct ucred lb_rank_process;

/* Whether the process that now has that id runs as that user. */
bool lb_process_is_its_users(const lb_rank_process *process);

/* Whether a signal is pending that a stopped process would act on. */
bool lb_process_is_signalled(const lb_rank_process *process);

typedef struct {
    bool busy;           /* a thread could act by itself */
    pid_t reader;        /* one that waits for standard input, or 0 */
    lb_time reads_until; /* when a timer interrupts that, or LB_NEVER */
    uint64_t calls;      /* changes when a thread has gone on to another system call */
} lb_thread_summary;

/* Sums up the program's threads, except MPI's own and the one that has answered the probe. */
lb_thread_summary lb_process_threads(const lb_rank_process *process, const lb_request_page *page,
                                     const lb_probe_answer *answer);

/* Adds the inodes of its sockets to an array that lb_grown has made. */
void lb_process_sockets(const lb_rank_process *process, ino_t **inodes, size_t *count);
