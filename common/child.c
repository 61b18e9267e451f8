#include "common/child.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/files.h"
#include "common/memory.h"
#include "common/process.h"

static pid_t start(const lb_strv *arguments, const int fds[3], lb_child_preparation *prepare,
                   void *context, lb_error *error)
{
    fflush(NULL);
    pid_t parent = getpid();
    pid_t pid = fork();
    if (pid < 0)
        lb_fail(error, "cannot start a process: %s", strerror(errno));
    if (pid != 0)
        return pid;
    lb_strv argv = {0};
    lb_strv_add(&argv, "%s", lb_installed("bin/lambdabed").text);
    lb_strv_extend(&argv, arguments->items);
    dup2(fds[0] >= 0 ? fds[0] : open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    for (int number = STDOUT_FILENO; number <= STDERR_FILENO; number++)
        if (fds[number] >= 0)
            dup2(fds[number], number);
    if (prepare && !prepare(context, error))
        lb_give_up(error);
    prctl(PR_SET_PDEATHSIG, SIGTERM); /* A preparation that changes ids would undo this. */
    if (getppid() != parent)
        _exit(LB_EXIT_OWN_FAILURE);
    lb_execute(argv.items);
}

pid_t lb_child_start(const lb_strv *arguments, const int fds[3], lb_error *error)
{
    return start(arguments, fds, NULL, NULL, error);
}

int lb_child_wait(pid_t pid)
{
    int status = 0;
    while (waitpid(pid, &status, 0) < 0 && errno == EINTR)
        continue;
    return lb_exit_status(status);
}

static char *read_back(int fd)
{
    off_t size = MAX(lseek(fd, 0, SEEK_END), 0);
    size_t kept = (size_t)MIN(size, LB_MAX_OUTPUT);
    char *text = lb_calloc(kept + 1, 1);
    for (ssize_t got = pread(fd, text, kept, size - (off_t)kept); got > 0; got--)
        if (!text[got - 1])
            text[got - 1] = ' ';
    lb_close(&fd);
    return text;
}

static int new_capture(void)
{
    int fd = memfd_create("output", MFD_CLOEXEC);
    fcntl(fd, F_SETFL, O_APPEND);
    return fd;
}

bool lb_child_begin(const lb_strv *arguments, lb_child_preparation *prepare, void *context,
                    lb_child *child, lb_error *error)
{
    *child = (lb_child){-1, new_capture(), new_capture()};
    const int fds[] = {-1, child->output, child->errors};
    signal(SIGCHLD, SIG_DFL);
    if (child->output < 0 || child->errors < 0)
        lb_fail(error, "cannot keep a command's output: %s", strerror(errno));
    else
        child->pid = start(arguments, fds, prepare, context, error);
    if (child->pid < 0) {
        lb_close(&child->output);
        lb_close(&child->errors);
    }
    return child->pid > 0;
}

lb_child_result lb_child_end(lb_child *child, int status)
{
    lb_child_result result = {status, read_back(child->output), read_back(child->errors)};
    *child = (lb_child){-1, -1, -1};
    return result;
}

bool lb_child_run(const lb_strv *arguments, lb_child_result *result, lb_error *error)
{
    lb_child child;
    bool begun = lb_child_begin(arguments, NULL, NULL, &child, error);
    *result = lb_child_end(&child, begun ? lb_child_wait(child.pid) : LB_EXIT_OWN_FAILURE);
    return begun;
}

int lb_child_file(const char *content, size_t size)
{
    int fd = memfd_create("file", 0);
    if (fd >= 0 && !lb_write_all(fd, content, size))
        lb_close(&fd);
    return fd;
}

bool lb_child_report(const lb_strv *arguments, char *const *command, lb_child_result *result,
                     json_t **report, lb_error *error)
{
    int file = lb_child_file("", 0);
    lb_path path = lb_path_of("/dev/fd/%d", file);
    lb_strv all = {0};
    lb_strv_extend(&all, arguments->items);
    lb_strv_extend(&all, (char *[]){"--report", path.text, "--", NULL});
    lb_strv_extend(&all, command);
    bool ran = lb_child_run(&all, result, error);
    *report = json_load_file(path.text, 0, NULL);
    lb_close(&file);
    lb_strv_clear(&all);
    return ran;
}

void lb_child_clear(lb_child_result *result)
{
    free(result->output);
    free(result->errors);
    *result = (lb_child_result){0};
}

const char *lb_last_lines(const char *text, unsigned lines)
{
    const char *at = text + strlen(text);
    at -= at > text;
    while (at > text && (at[-1] != '\n' || --lines > 0))
        at--;
    return at;
}
