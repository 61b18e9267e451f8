/* What /proc and the clock tell of a rank's process. */
#pragma once

#include <stdbool.h>
#include <sys/socket.h>

#include "common/abi/request_page.h"

/* It is looked at with its user's rights, as a container's root may not trace. */
typedef struct ucred lb_process;

/* Whether a signal waits that a stopped process would act on. */
bool lb_process_is_signalled(const lb_process *process);

typedef struct {
    bool busy;           /* a thread could act by itself */
    pid_t reader;        /* one that waits for standard input, or 0 */
    lb_time reads_until; /* when a timer interrupts that, or LB_NEVER */
    uint64_t calls;      /* changes when a thread has gone on to another system call */
} lb_thread_list;

/* Looks at the program's threads but for the one that has answered, if one has. */
lb_thread_list lb_process_threads(const lb_process *process, const lb_slots *page,
                                  const lb_answer *answer);

/* Adds the inodes of its sockets to an array that lb_grown has made. */
void lb_process_sockets(const lb_process *process, ino_t **inodes, size_t *count);
