#include "testbed/init/spawn.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/abi/state_folder.h"
#include "common/files.h"
#include "common/ipc/fd_message.h"
#include "common/log.h"
#include "common/membership.h"
#include "common/process.h"
#include "testbed/cluster/capacity.h"
#include "testbed/cluster/environment.h"
#include "testbed/init/class.h"

#define MAX_DESCRIPTOR ((uint32_t)INT32_MAX / 2) /* so that sums of such numbers fit an int */

static pid_t fork_command(lb_error *error)
{
    pid_t pid = fork();
    if (pid < 0)
        lb_fail(error, "cannot start a process: %s", strerror(errno));
    return pid;
}

static noreturn void run_after_gate(const lb_cluster_spec *spec, int gate)
{
    char byte = 0;
    if (read(gate, &byte, 1) != 1)
        _exit(LB_EXIT_OWN_FAILURE);
    lb_allow_connections(spec->topology);
    lb_enter_environment(spec->name, spec->owner);
    lb_error error;
    if (!lb_user_become(spec->owner, &error))
        lb_give_up(&error);
    sigprocmask(SIG_SETMASK, &spec->signal_mask, NULL);
    lb_execute(spec->command);
}

pid_t lb_spawn_gated(const lb_cluster_spec *spec, int *gate, lb_error *error)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0) {
        lb_fail(error, "cannot make a pipe: %s", strerror(errno));
        return -1;
    }
    pid_t pid = fork_command(error);
    if (pid == 0)
        run_after_gate(spec, ends[0]);
    close(ends[0]);
    *gate = ends[1];
    return pid;
}

static bool enter_folder(const char *folder, lb_error *error)
{
    return chdir(folder) == 0 ||
           lb_fail(error, "cannot enter %s in the cluster: %s", folder, strerror(errno));
}

/* Root enters the folder first, as sudo leaves a user in one that they could not reach again. */
static bool become_client(const lb_spawning *spawning, bool is_root, lb_error *error)
{
    const lb_init_spawn *request = spawning->request;
    if (spawning->spec->rootless)
        return lb_user_become(spawning->spec->owner, error) && enter_folder(request->folder, error);
    if (is_root && request->uid != 0)
        return enter_folder(request->folder, error) &&
               lb_user_become((lb_user){request->uid, request->gid}, error);
    return lb_user_become_peer(spawning->client, error) && enter_folder(request->folder, error);
}

/* `ulimit -s unlimited` has to reach the ranks. No hard limit ends up above init's own. */
static void apply_limits(const lb_init_spawn *request)
{
    for (size_t resource = 0; resource < request->limit_count; resource++) {
        struct rlimit limit;
        if (getrlimit((int)resource, &limit) < 0)
            continue;
        limit.rlim_max = MIN((rlim_t)request->limits[resource].hard, limit.rlim_max);
        limit.rlim_cur = MIN((rlim_t)request->limits[resource].soft, limit.rlim_max);
        setrlimit((int)resource, &limit);
    }
}

/* The log levels with which the cluster was started hold for a command that has none of its own. */
static void adopt_environment(const lb_init_spawn *request)
{
    const char *levels = getenv(LB_LOG_VARIABLE);
    environ = request->environment;
    if (levels)
        setenv(LB_LOG_VARIABLE, levels, false);
}

static noreturn void run_request(const lb_spawning *spawning, bool is_root)
{
    const lb_init_spawn *request = spawning->request;
    int numbers[LB_FD_MESSAGE_MAX_FDS];
    for (size_t i = 0; i < spawning->fd_count; i++) {
        numbers[i] = (int)MIN(request->descriptors[i], MAX_DESCRIPTOR);
        if (numbers[i] == STDERR_FILENO) /* so that the client sees a failure of the next steps */
            dup2(spawning->fds[i], STDERR_FILENO);
    }
    lb_start_afresh();
    lb_error error;
    if (!lb_namespaces_enter(spawning->node, &error) ||
        (spawning->member != LB_NO_USER &&
         !lb_class_confine(spawning->spec, spawning->member, &error)) ||
        !become_client(spawning, is_root, &error) ||
        !lb_place_descriptors(spawning->fds, numbers, spawning->fd_count, &error))
        lb_give_up(&error);
    if (request->terminal)
        ioctl(STDIN_FILENO, TIOCSCTTY, 0);
    umask(request->umask);
    adopt_environment(request);
    apply_limits(request);
    lb_allow_connections(spawning->spec->topology);
    lb_strv argv = {0};
    if (spawning->is_on_clock) {
        lb_enter_clock(spawning->spec->name);
        lb_strv_add(&argv, "%s", lb_state_path(spawning->spec->name, LB_EXEC_PROGRAM).text);
    }
    lb_strv_extend(&argv, request->argv);
    lb_execute(argv.items);
}

static bool check_request(const lb_spawning *spawning, bool *is_root, lb_error *error)
{
    const lb_init_spawn *request = spawning->request;
    uid_t owner = spawning->spec->owner.uid;
    struct ucred peer;
    if (getsockopt(spawning->client, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) < 0)
        return lb_fail(error, "cannot tell who asks: %s", strerror(errno));
    *is_root = peer.uid == 0;
    if (spawning->member != LB_NO_USER &&
        !lb_class_check_spawn(spawning->spec, spawning->member, request, error))
        return false;
    if (request->argc == 0)
        return lb_bad_input(error, "the request names no command");
    if (request->descriptor_count != spawning->fd_count)
        return lb_bad_input(error, "the request lists %zu descriptors, and %zu came with it",
                            request->descriptor_count, spawning->fd_count);
    return !*is_root || request->uid == 0 || request->uid == owner ||
           lb_fail(error, "the cluster belongs to user %u, not to user %u; start one of your own",
                   owner, request->uid);
}

pid_t lb_spawn(const lb_spawning *spawning, lb_error *error)
{
    bool is_root = false;
    pid_t pid = check_request(spawning, &is_root, error) ? fork_command(error) : -1;
    if (pid == 0)
        run_request(spawning, is_root);
    if (pid > 0)
        lb_debug("command %d runs on %s", pid, spawning->request->host);
    return pid;
}

/* The command of `run` leads no process group, nor does one that has only just been forked. */
void lb_spawn_signal(pid_t command, int number)
{
    if (command && kill(-command, number) < 0)
        kill(command, number);
}
