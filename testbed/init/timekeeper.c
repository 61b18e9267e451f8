#include "testbed/init/timekeeper.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>

#include "common/abi/state_folder.h"
#include "common/process.h"
#include "common/text.h"
#include "testbed/init/class.h"
#include "testbed/init/devices.h"

#define ANSWER_TIMEOUT (60 * LB_SECOND) /* It may itself be waiting for a switch. */

static void add_command(const lb_cluster_spec *spec, lb_strv *argv)
{
    lb_path folder = lb_state_path(spec->name, "");
    if (lb_is_worker(&spec->machines)) {
        lb_strv_add(argv, "%s", lb_installed(LB_PRIVATE_DIR "/lambdabed-worker-timekeeper").text);
        lb_strv_add(argv, "%s", folder.text);
        return;
    }
    lb_strv_add(argv, "%s", lb_installed(LB_PRIVATE_DIR "/lambdabed-timekeeper").text);
    lb_strv_add(argv, "--state=%s", folder.text);
    lb_strv_add(argv, "--dilation=%.17g", spec->dilation);
    if (spec->no_flow_cache)
        lb_strv_add(argv, "--no-flow-cache");
    lb_class_add_option(spec, argv);
}

int lb_timekeeper_add(lb_supervisor *supervisor, const lb_cluster_spec *spec, lb_error *error)
{
    _Static_assert(LB_KEEPER_CONTROL_FD == LB_DAEMON_FIRST_FD, "where it looks for them");
    int ends[2];
    int listener = lb_state_listen(spec->name, LB_STATE_CLOCK_SOCKET,
                                   SOCK_SEQPACKET | SOCK_NONBLOCK, spec->owner.uid, error);
    if (listener < 0)
        return -1;
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0) {
        lb_fail(error, "cannot make a socket: %s", strerror(errno));
        return -1;
    }
    lb_daemon *daemon = lb_supervisor_add(supervisor, LB_TIMEKEEPER_DAEMON);
    daemon->fds[daemon->fd_count++] = ends[1];
    daemon->fds[daemon->fd_count++] = listener;
    daemon->is_vital = true;
    add_command(spec, &daemon->argv);
    lb_supervisor_start_due(supervisor, lb_now());
    lb_close(&ends[1]); /* so that its death ends a wait for its answer */
    return ends[0];
}

/* The serial number tells this request's answer from a late answer to an earlier one. */
bool lb_timekeeper_ask(int timekeeper, lb_keeper_request request, const int *fds, size_t count,
                       lb_keeper_status *status, lb_error *error)
{
    static uint64_t serial;
    request.serial = ++serial;
    bool sent = lb_packet_send(timekeeper, &request, sizeof request, fds, count);
    for (lb_time deadline = lb_now() + ANSWER_TIMEOUT; sent;) {
        if (!poll(&(struct pollfd){timekeeper, POLLIN, 0}, 1, lb_poll_timeout(lb_now(), deadline)))
            return lb_fail(error, "the timekeeper does not answer; has it been stopped?");
        sent = recv(timekeeper, status, sizeof *status, 0) == sizeof *status;
        if (sent && status->serial == request.serial)
            return true;
    }
    return lb_fail(error, "the timekeeper has ended, and with it the cluster");
}

bool lb_timekeeper_attach(int timekeeper, const lb_cluster_spec *spec, const lb_namespaces *nodes,
                          lb_error *error)
{
    const lb_topology *topology = spec->topology;
    bool attached = true;
    for (uint32_t directed = 0; directed < 2 * topology->link_count && attached; directed++) {
        const lb_link_end *end = lb_directed_link_source(topology, directed);
        if (!lb_is_here(&spec->machines, end->node))
            continue;
        int tap = lb_devices_open_tap(nodes[end->node].network, end->interface,
                                      end->node < topology->host_count, error);
        attached = tap >= 0 &&
                   (end->node >= topology->host_count ||
                    lb_devices_state_speed(nodes[end->node].network, end->interface,
                                           lb_directed_link_parameters(topology, directed)->rate,
                                           error)) &&
                   lb_timekeeper_ask(
                       timekeeper, (lb_keeper_request){LB_KEEPER_ATTACH, .directed_link = directed},
                       &tap, 1, &(lb_keeper_status){0}, error);
        lb_close(&tap);
    }
    return attached;
}

bool lb_timekeeper_join(int timekeeper, const lb_cluster_spec *spec, const lb_namespaces *head,
                        uint32_t machine, int socket, lb_error *error)
{
    bool is_worker = lb_is_worker(&spec->machines);
    int fds[] = {
        socket,
        lb_devices_open_tap(head->network, lb_sprintf(LB_TUNNEL, machine).text, true, error), -1};
    bool joined =
        fds[1] >= 0 &&
        (!is_worker ||
         (fds[2] = lb_state_listen(spec->name, LB_STATE_CONTROL_SOCKET, SOCK_STREAM | SOCK_NONBLOCK,
                                   spec->owner.uid, error)) >= 0) &&
        lb_timekeeper_ask(timekeeper, (lb_keeper_request){LB_KEEPER_JOIN, .machine = machine}, fds,
                          2 + is_worker, &(lb_keeper_status){0}, error);
    lb_close(&fds[1]);
    lb_close(&fds[2]);
    return joined;
}
