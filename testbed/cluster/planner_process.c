#include "testbed/cluster/planner_process.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/abi/state_folder.h"
#include "common/child.h"
#include "common/printable.h"
#include "common/process.h"
#include "common/user.h"
#include "controller/planner/user_planner.h"

#define SOCKET_FD 3 /* where the runner looks for it */

static bool is_readable_file(const char *path, lb_error *error)
{
    struct stat status;
    if (faccessat(AT_FDCWD, path, R_OK, AT_EACCESS) < 0 || stat(path, &status) < 0)
        return lb_bad_input(error, "cannot read the planner %s: %s", LB_SHOWN_PATH(path),
                            strerror(errno));
    return S_ISREG(status.st_mode) ||
           lb_bad_input(error, "the planner %s is no regular file", LB_SHOWN_PATH(path));
}

bool lb_planner_file_check(const char *path, lb_error *error)
{
    return lb_input_begin(error) && lb_input_end(path, is_readable_file(path, error), error);
}

/* With a fixed seed of hashing, a set of names has the same order in every run. */
static noreturn void become_runner(const char *path, lb_user user, int socket)
{
    lb_error error;
    lb_start_afresh();
    const int fds[] = {open("/dev/null", O_RDONLY | O_CLOEXEC), STDERR_FILENO, socket};
    lb_user_set_variables(user, "/");
    setenv("PYTHONHASHSEED", "0", true);
    if (!lb_place_descriptors(fds, (int[]){STDIN_FILENO, STDOUT_FILENO, SOCKET_FD}, 3, &error) ||
        !lb_user_become(user, &error))
        lb_give_up(&error);
    closefrom(SOCKET_FD + 1);
    lb_execute((char *[]){LB_PYTHON, "-BPu",
                          lb_installed(LB_PYTHON_PACKAGE "/planning/start.py").text, (char *)path,
                          NULL});
}

static bool tell(const lb_planner_process *process, json_t *request, lb_error *error)
{
    json_t *reply = lb_user_planner_call(process->channel, request, error);
    json_decref(reply);
    return reply;
}

bool lb_planner_process_start(const char *path, const lb_topology *topology, lb_time timeout,
                              lb_planner_process *process, lb_error *error)
{
    lb_user user;
    int ends[2];
    *process = (lb_planner_process){0};
    if (!lb_planner_file_check(path, error) || !lb_user_calling(&user, error))
        return false;
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return lb_fail(error, "cannot make a socket: %s", strerror(errno));
    fflush(NULL);
    pid_t pid = fork();
    if (pid == 0)
        become_runner(path, user, ends[1]);
    bool started = pid > 0 || lb_fail(error, "cannot start Python: %s", strerror(errno));
    close(ends[1]);
    *process = (lb_planner_process){lb_channel_adopt(ends[0], "the planner's process"), pid};
    if (started && tell(process,
                        json_pack("{ss so sI}", "op", "load", "topology",
                                  lb_topology_json(topology), "timeout_ns", (json_int_t)timeout),
                        error))
        return true;
    lb_planner_process_end(process);
    return false;
}

bool lb_planner_process_detach(lb_planner_process *process, const char *cluster, lb_error *error)
{
    process->pid = 0;
    return !process->channel || tell(process,
                                     json_pack("{ss ss}", "op", "log", "path",
                                               lb_state_path(cluster, LB_STATE_PLANNER_LOG).text),
                                     error);
}

void lb_planner_process_end(lb_planner_process *process)
{
    lb_channel_close(process->channel);
    if (process->pid > 0)
        lb_child_wait(process->pid);
    *process = (lb_planner_process){0};
}

bool lb_planner_has_failed(const char *cluster, lb_error *failure)
{
    json_t *note = json_load_file(lb_state_path(cluster, LB_STATE_PLANNER_FAILURE).text, 0, NULL);
    bool has_failed = note && !lb_reply_ok(note, failure);
    if (has_failed)
        lb_fail(failure, "the planner failed: %s", failure->text);
    json_decref(note);
    return has_failed;
}
