#include "testbed/init/spawn.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/abi/state_folder.h"
#include "common/files.h"
#include "common/process.h"
#include "testbed/cluster/environment.h"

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

static bool enter_folder(const json_t *request, lb_error *error)
{
    char *folder = lb_bytes_from_json(json_object_get(request, "folder"));
    bool entered = chdir(folder) == 0 ||
                   lb_fail(error, "cannot enter %s in the cluster: %s", folder, strerror(errno));
    free(folder);
    return entered;
}

/* Root enters the folder first, as sudo leaves a user in one that they could not reach again. */
static bool become_client(int client, bool is_root, lb_user named, const json_t *request,
                          lb_error *error)
{
    if (is_root && named.uid != 0)
        return enter_folder(request, error) && lb_user_become(named, error);
    return lb_user_become_peer(client, error) && enter_folder(request, error);
}

/* `ulimit -s unlimited` has to reach the ranks. No hard limit ends up above init's own. */
static void apply_limits(const json_t *limits)
{
    for (size_t resource = 0; resource < json_array_size(limits); resource++) {
        json_int_t soft = 0;
        json_int_t hard = 0;
        struct rlimit limit;
        if (json_unpack(json_array_get(limits, resource), "[II]", &soft, &hard) != 0 ||
            getrlimit((int)resource, &limit) < 0)
            continue;
        limit.rlim_max = (rlim_t)hard < limit.rlim_max ? (rlim_t)hard : limit.rlim_max;
        limit.rlim_cur = (rlim_t)soft < limit.rlim_max ? (rlim_t)soft : limit.rlim_max;
        setrlimit((int)resource, &limit);
    }
}

static noreturn void run_request(int client, bool is_root, lb_user named,
                                 const lb_fd_message *request, const lb_namespaces *node,
                                 const char *clocked)
{
    const json_t *body = request->body;
    int numbers[LB_FD_MESSAGE_MAX_FDS];
    for (size_t i = 0; i < request->fd_count; i++) {
        const json_t *number = json_array_get(json_object_get(body, "descriptors"), i);
        numbers[i] = (int)(json_integer_value(number) & INT32_MAX >> 1);
        if (numbers[i] == STDERR_FILENO)
            dup2(request->fds[i], STDERR_FILENO);
    }
    lb_start_afresh();
    lb_error error;
    if (!lb_namespaces_enter(node, &error) ||
        !become_client(client, is_root, named, body, &error) ||
        !lb_place_descriptors(request->fds, numbers, request->fd_count, &error))
        lb_give_up(&error);
    if (json_is_true(json_object_get(body, "terminal")))
        ioctl(STDIN_FILENO, TIOCSCTTY, 0);
    umask((mode_t)lb_json_integer(body, "umask"));
    lb_strv argv = lb_strv_from_json(json_object_get(body, "argv"));
    environ = lb_strv_from_json(json_object_get(body, "environment")).items;
    apply_limits(json_object_get(body, "limits"));
    lb_strv line = {0};
    if (clocked) {
        lb_enter_clock(clocked);
        lb_strv_add(&line, "%s", lb_state_path(clocked, LB_EXEC_PROGRAM).text);
    }
    lb_strv_extend(&line, argv.items);
    lb_execute(line.items);
}

pid_t lb_spawn(int client, const lb_fd_message *request, const lb_namespaces *node, uid_t owner,
               const char *clocked, lb_error *error)
{
    struct ucred peer;
    if (getsockopt(client, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) < 0 ||
        json_array_size(json_object_get(request->body, "argv")) == 0) {
        lb_bad_input(error, "the request names no command");
        return -1;
    }
    lb_user named = {(uid_t)lb_json_integer(request->body, "uid"),
                     (gid_t)lb_json_integer(request->body, "gid")};
    if (peer.uid == 0 && named.uid != 0 && named.uid != owner) {
        lb_fail(error, "the cluster belongs to user %u, not to user %u; start one of your own",
                owner, named.uid);
        return -1;
    }
    pid_t pid = fork_command(error);
    if (pid == 0)
        run_request(client, peer.uid == 0, named, request, node, clocked);
    return pid;
}
