/* The exit statuses that all our programs share, printing an error before an exit, and what a
 * child does between fork and exec. */
#pragma once

#include <stddef.h>
#include <stdnoreturn.h>

#include "common/error.h"

enum {
    LB_EXIT_FAILURE = 1,
    LB_EXIT_BAD_INPUT = 2,
    /* Verbs that return a command's status use these instead. */
    LB_EXIT_DEGRADED = 123,
    LB_EXIT_TIMEOUT = 124,
    LB_EXIT_OWN_FAILURE = 125,
    LB_EXIT_CANNOT_RUN = 126,
    LB_EXIT_NOT_FOUND = 127,
    LB_EXIT_SIGNAL = 128,
};

/* Where the cluster's own daemons and tools are looked for, whatever the user's PATH. */
#define LB_SYSTEM_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
/* Mininet is installed for the system's Python, which need not be the first on PATH. */
#define LB_PYTHON "/usr/bin/python3"

/* A status from waitpid as a shell would give it. */
int lb_exit_status(int wait_status);

/* Prints the error, with any control characters that it quotes made harmless. */
void lb_error_print(const lb_error *error);

/* For steps that are all tried, such as saving several outputs. A later failure takes the place of
 * *error, which is printed first if it holds an earlier one, so that none is hidden. Gives false.
 */
bool lb_fail_also(bool ok_so_far, lb_error *error, const lb_error *later);

/* For a child: runs the program, or says why not and exits with 126 or 127. */
noreturn void lb_execute(char *const *argv);

/* For a child: prints the error and exits with 125. */
noreturn void lb_give_up(const lb_error *error);

/* For a child: a session of its own, with no signal blocked or ignored. */
void lb_start_afresh(void);

/* For a child: makes fds[i] descriptor numbers[i], to be inherited. */
bool lb_place_descriptors(const int *fds, const int *numbers, size_t count, lb_error *error);
