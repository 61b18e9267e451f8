#include "common/process.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/log.h"
#include "common/memory.h"
#include "common/printable.h"

int lb_exit_status(int wait_status)
{
    return WIFSIGNALED(wait_status) ? LB_EXIT_SIGNAL + WTERMSIG(wait_status)
                                    : WEXITSTATUS(wait_status);
}

void lb_error_print(const lb_error *error)
{
    lb_error rest = *error;
    char *lines = rest.text;
    char shown[sizeof rest.text];
    lb_log("%s", lb_printable(strsep(&lines, "\n"), shown, sizeof shown));
    while (lines)
        fprintf(stderr, "    %s\n", lb_printable(strsep(&lines, "\n"), shown, sizeof shown));
}

bool lb_fail_also(bool ok_so_far, lb_error *error, const lb_error *later)
{
    if (!ok_so_far)
        lb_error_print(error);
    *error = *later;
    return false;
}

void lb_execute(char *const *argv)
{
    execvp(argv[0], argv);
    bool missing = errno == ENOENT;
    lb_error error;
    lb_fail(&error, "cannot run '%s': %s", LB_SHOWN_PATH(argv[0]),
            missing && !strchr(argv[0], '/') ? "no such command on PATH" : strerror(errno));
    lb_error_print(&error);
    _exit(missing ? LB_EXIT_NOT_FOUND : LB_EXIT_CANNOT_RUN);
}

void lb_give_up(const lb_error *error)
{
    lb_error_print(error);
    _exit(LB_EXIT_OWN_FAILURE);
}

void lb_start_afresh(void)
{
    setsid();
    for (int number = 1; number < NSIG; number++)
        signal(number, SIG_DFL);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

bool lb_place_descriptors(const int *fds, const int *numbers, size_t count, lb_error *error)
{
    /* One's place may be taken by another, so all of them first move out of the way. */
    int above = 0;
    for (size_t i = 0; i < count; i++)
        above = numbers[i] >= above ? numbers[i] + 1 : above;
    int *moved = lb_calloc(count, sizeof *moved);
    for (size_t i = 0; i < count; i++)
        moved[i] = fcntl(fds[i], F_DUPFD_CLOEXEC, above);
    bool placed = true;
    for (size_t i = 0; i < count && placed; i++)
        placed = dup2(moved[i], numbers[i]) >= 0 ||
                 lb_fail(error, "cannot pass on descriptor %d: %s", numbers[i], strerror(errno));
    free(moved);
    return placed;
}
