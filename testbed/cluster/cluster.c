#include "testbed/cluster/cluster.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/pidfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/ipc/channel.h"
#include "common/ipc/fd_message.h"
#include "common/membership.h"
#include "testbed/cluster/search.h"

enum {
    STARTING_POLL_MS = 100,
    STOP_TIMEOUT_MS = 12000,
    KILL_TIMEOUT_MS = 120000, /* the kernel takes its time over hundreds of namespaces */
};

static bool try_name(lb_cluster *cluster, lb_user user, const char *name)
{
    snprintf(cluster->name, sizeof cluster->name, "%s", name);
    cluster->socket = lb_search_connect(user, name);
    return cluster->socket >= 0;
}

static void explain_choice(lb_user user, const char *name, const lb_strv *up, lb_error *error)
{
    char *list = lb_strv_join(up->items, ", ");
    char *failure =
        name || up->count == 0 ? lb_search_failure(user, name ? name : LB_DEFAULT_CLUSTER) : NULL;
    if (failure)
        lb_fail(error, "%s", failure);
    else if (name && up->count > 0)
        lb_fail(error, "no cluster named '%s' is up; these are: %s", name, list);
    else if (name)
        lb_fail(error, "no cluster named '%s' is up; start it with `lambdabed up`", name);
    else if (up->count > 1)
        lb_bad_input(error, "several clusters are up; choose one with --name: %s", list);
    else
        lb_fail(error, "no cluster is up; start one with `lambdabed up FILE`");
    free(failure);
    free(list);
}

bool lb_cluster_connect(lb_cluster *cluster, const char *name, bool *absent, lb_error *error)
{
    *cluster = (lb_cluster){.socket = -1};
    *absent = false;
    const char *inside = getenv(LB_CLUSTER_VARIABLE);
    if (!name && inside && *inside)
        name = inside;
    lb_user user;
    if ((name && !lb_state_check_name(name, error)) || !lb_user_calling(&user, error))
        return false;
    if (try_name(cluster, user, name ? name : LB_DEFAULT_CLUSTER))
        return true;
    bool forbidden = errno == EACCES;
    lb_strv up = lb_search_all(user);
    bool found = !name && up.count == 1 && try_name(cluster, user, up.items[0]);
    if (!found && forbidden && (name || up.count == 0)) {
        lb_fail(error, "the cluster '%s' belongs to another user; use sudo, or start your own",
                cluster->name);
    } else if (!found) {
        explain_choice(user, name, &up, error);
        *absent = !error->bad_input;
    }
    lb_strv_clear(&up);
    return found;
}

static void forget_description(lb_cluster *cluster)
{
    lb_init_reply_clear(LB_INIT_DESCRIBE, &(lb_init_reply){.description = cluster->info});
    cluster->info = (lb_init_description){0};
}

static bool load_model(lb_cluster *cluster, lb_error *error)
{
    cluster->topology =
        lb_topology_load(lb_state_path(cluster->name, LB_STATE_TOPOLOGY).text, error);
    return cluster->topology &&
           lb_machines_load(lb_state_path(cluster->name, LB_STATE_MACHINES).text, cluster->topology,
                            &cluster->machines, error);
}

bool lb_cluster_describe(lb_cluster *cluster, lb_error *error)
{
    forget_description(cluster);
    lb_init_reply reply;
    if (!lb_init_call(cluster->socket, &(lb_init_request){.operation = LB_INIT_DESCRIBE}, &reply,
                      NULL, error))
        return false;
    cluster->info = reply.description;
    if (!cluster->topology && !load_model(cluster, error))
        return false;
    /* The copy has another file name, and the budget may have been replaced. */
    snprintf(cluster->topology->name, sizeof cluster->topology->name, "%s", cluster->info.topology);
    cluster->topology->optical.circuits = cluster->info.circuits;
    return true;
}

bool lb_cluster_check_owner(const lb_cluster *cluster, const char *action, lb_error *error)
{
    struct stat socket;
    bool is_class = stat(lb_state_path(cluster->name, LB_STATE_INIT_SOCKET).text, &socket) == 0 &&
                    socket.st_mode & S_IWGRP;
    return !is_class || !lb_is_member(geteuid(), socket.st_uid) || lb_refuse_member(action, error);
}

bool lb_cluster_open(lb_cluster *cluster, const char *name, lb_error *error)
{
    bool absent = false;
    if (!lb_cluster_connect(cluster, name, &absent, error))
        return false;
    while (lb_cluster_describe(cluster, error)) {
        if (lb_cluster_ready_since(cluster))
            return true;
        poll(NULL, 0, STARTING_POLL_MS);
    }
    return false;
}

void lb_cluster_close(lb_cluster *cluster)
{
    lb_close(&cluster->socket);
    forget_description(cluster);
    lb_machines_clear(&cluster->machines);
    if (cluster->topology)
        lb_topology_free(cluster->topology);
    *cluster = (lb_cluster){.socket = -1};
}

lb_time lb_cluster_ready_since(const lb_cluster *cluster)
{
    return cluster->info.ready_since;
}

bool lb_cluster_start(const lb_cluster *cluster, lb_evidence *evidence, lb_error *error)
{
    return lb_evidence_decode(cluster->info.start, evidence, error);
}

bool lb_cluster_evidence(const lb_cluster *cluster, lb_evidence *evidence, lb_error *error)
{
    json_t *request = lb_init_request_encode(&(lb_init_request){.operation = LB_INIT_EVIDENCE});
    json_t *reply = lb_fd_message_call(cluster->socket, request, NULL, error);
    bool decoded = reply && lb_evidence_decode(reply, evidence, error);
    json_decref(reply);
    return decoded;
}

double lb_cluster_dilation(const lb_cluster *cluster)
{
    return cluster->info.dilation;
}

lb_user lb_cluster_owner(const lb_cluster *cluster)
{
    const lb_init_description *info = &cluster->info;
    return info->owner_count == 2 ? (lb_user){info->owner[0], info->owner[1]} : (lb_user){0};
}

/* The kernel gives a pidfd's number in the PID namespace of whoever asks. */
static pid_t pid_of(int process)
{
    FILE *info = fopen(lb_path_of("/proc/self/fdinfo/%d", process).text, "re");
    if (!info)
        return 0;
    long pid = 0;
    for (char line[128]; fgets(line, sizeof line, info);)
        if (strncmp(line, "Pid:", 4) == 0)
            pid = strtol(line + 4, NULL, 10);
    fclose(info);
    return pid > 0 ? (pid_t)pid : 0;
}

pid_t lb_cluster_pid(const lb_cluster *cluster, const char *daemon)
{
    if (!daemon) {
        struct ucred peer = {0};
        getsockopt(cluster->socket, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer});
        return peer.pid;
    }
    int process = -1;
    lb_init_request request = {.operation = LB_INIT_PROCESS, .process = {daemon}};
    lb_init_call(cluster->socket, &request, NULL, &process, &(lb_error){0});
    pid_t pid = pid_of(process);
    lb_close(&process);
    return pid;
}

json_t *lb_cluster_control(const lb_cluster *cluster, json_t *request, lb_time timeout,
                           lb_error *error)
{
    lb_path path = lb_state_path(cluster->name, LB_STATE_CONTROL_SOCKET);
    lb_channel *channel = lb_channel_connect(path.text, error);
    if (!channel) {
        json_decref(request);
        return NULL;
    }
    lb_time deadline = timeout == LB_NEVER ? LB_NEVER : lb_now() + timeout;
    json_t *reply = lb_channel_call(channel, request, deadline, error);
    lb_channel_close(channel);
    json_object_del(reply, "ok");
    return reply;
}

static bool becomes_readable(int fd, int milliseconds)
{
    return poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, milliseconds) > 0;
}

bool lb_cluster_stop(lb_cluster *cluster, lb_error *error)
{
    /* PID 1 counts as ended only when all of its namespace has. Where it cannot be seen, as from
     * another cluster, the end of the connection has to do. */
    int init = pidfd_open(lb_cluster_pid(cluster, NULL), 0);
    int end = init >= 0 ? init : cluster->socket;
    lb_init_send(cluster->socket, &(lb_init_request){.operation = LB_INIT_DOWN}, error);
    bool gone =
        becomes_readable(end, STOP_TIMEOUT_MS) ||
        (pidfd_send_signal(init, SIGKILL, NULL, 0) == 0 && becomes_readable(end, KILL_TIMEOUT_MS));
    lb_close(&init);
    lb_state_sweep();
    return gone ||
           lb_fail(error, "the cluster '%s' does not end; try again as root", cluster->name);
}
