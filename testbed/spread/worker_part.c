#include "testbed/spread/worker_part.h"

#include <poll.h>
#include <string.h>

#include "common/ipc/channel.h"
#include "common/ipc/fd_message.h"
#include "common/memory.h"
#include "testbed/cluster/start.h"
#include "testbed/init/isolation.h"
#include "testbed/spread/message.h"

static bool join(const lb_worker_orders *orders, const lb_cluster_spec *spec,
                 const lb_signals *signals, const lb_started *started, lb_error *error)
{
    int lead = lb_peer_connect(orders->lead_address, (uint16_t)orders->lead_port, &spec->secret,
                               true, signals->fd, error);
    if (lead < 0)
        return lb_fail(error, "%s; the nodes must be able to connect to each other", error->text);
    lb_peer_send_number(lead, LB_PEER_JOIN, (int)spec->machines.own);
    bool joined = lb_init_join(started->cluster.socket, LB_LEAD, lead, error);
    lb_close(&lead);
    return joined;
}

/* Init speaks only if it fails. */
static bool await_end(const lb_signals *signals, lb_started *started, lb_error *error)
{
    struct pollfd watched[] = {{started->cluster.socket, POLLIN, 0}, {signals->fd, POLLIN, 0}};
    while (poll(watched, LB_COUNT(watched), -1) < 0 || !watched[0].revents)
        if (!lb_started_take_signal(started, signals, error))
            return lb_fail(error, "it was told to end, by signal %d", started->interrupted_by);
    lb_fd_message message;
    bool is_well = !lb_fd_message_receive(started->cluster.socket, 0, &message, error) ||
                   lb_reply_ok(message.body, error);
    lb_fd_message_clear(&message);
    return is_well;
}

static bool serve(const lb_worker_orders *orders, const lb_cluster_spec *spec, lb_error *error)
{
    lb_signals signals = lb_signals_watch();
    lb_started started;
    if (!lb_start(spec, &signals, &started, error))
        return false;
    bool is_well =
        join(orders, spec, &signals, &started, error) && await_end(&signals, &started, error);
    bool in_order = lb_started_end(&started);
    return is_well && (in_order || lb_fail(error, "its part of the cluster was killed"));
}

/* Of the outputs, only the lead's paths are written to. */
bool lb_worker_part_run(lb_worker_orders *orders, const lb_secret *secret, lb_error *error)
{
    lb_topology *topology = lb_topology_parse(orders->topology_name, orders->topology_source,
                                              strlen(orders->topology_source), error);
    if (!topology)
        return false;
    snprintf(topology->name, sizeof topology->name, "%s", orders->topology_name);
    lb_cluster_spec spec = {.name = orders->cluster,
                            .topology = topology,
                            .datapath = LB_DATAPATH_USERSPACE,
                            .plan.method = orders->plan_method,
                            .profile = orders->profiles ? "" : NULL,
                            .trace = orders->traces ? "" : NULL,
                            .takes_all_hosts = orders->takes_all_hosts,
                            .machines = orders->machines,
                            .secret = *secret};
    lb_state_root_use(orders->state_root);
    bool ok = lb_user_calling(&spec.owner, error) && lb_state_root_prepare(error) &&
              lb_machines_index(&spec.machines, topology, error);
    spec.rootless = lb_is_rootless(spec.owner);
    ok = ok && serve(orders, &spec, error);
    lb_machines_clear(&spec.machines);
    lb_topology_free(topology);
    return ok;
}
