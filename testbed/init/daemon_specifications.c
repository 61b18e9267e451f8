#include "testbed/init/daemon_specifications.h"

#include <arpa/inet.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "clock/page.h"
#include "common/abi/state_folder.h"
#include "common/memory.h"
#include "common/process.h"
#include "controller/optical/state_file.h"
#include "controller/planner/plan_file.h"
#include "scheduler/rank/hold.h"
#include "testbed/init/class.h"
#include "testbed/init/timekeeper.h"
#include "transport/awg/client/protocol.h"

/* Releases the content. */
static bool write_json(const char *path, json_t *content, lb_error *error)
{
    int failed = json_dump_file(content, path, 0);
    json_decref(content);
    return !failed || lb_fail(error, "cannot write %s: %s", path, strerror(errno));
}

static json_t *machines_json(const lb_cluster_spec *spec)
{
    json_t *machines = spec->machines.count ? lb_machines_json(&spec->machines) : json_array();
    for (uint32_t machine = 0; machine < spec->machines.count; machine++)
        json_object_update_new(
            json_array_get(machines, machine),
            json_pack("{ss so}", "address",
                      inet_ntoa((struct in_addr){htonl(lb_worker_address(machine))}), "tunnel",
                      json_sprintf(LB_TUNNEL, machine)));
    return machines;
}

bool lb_add_driver(lb_supervisor *supervisor, const lb_cluster_spec *spec, int channel,
                   lb_error *error)
{
    lb_path specification = lb_state_path(spec->name, LB_STATE_PRIVATE "/network.json");
    json_t *content =
        json_pack("{so so ss ss ss ss ss}", "topology", lb_topology_json(spec->topology), "routes",
                  lb_topology_routes_json(spec->topology), "clock_library",
                  lb_state_path(spec->name, LB_CLOCK_LIBRARY).text, "datapath",
                  lb_datapath_name(spec->datapath), "private",
                  lb_state_path(spec->name, LB_STATE_PRIVATE).text, "openflow",
                  lb_state_path(spec->name, LB_STATE_OPENFLOW_SOCKET).text, "shell",
                  lb_state_path(spec->name, LB_STATE_SHELL_SOCKET).text);
    json_object_set_new(content, "progress",
                        json_string(lb_state_path(spec->name, LB_STATE_PROGRESS).text));
    json_object_set_new(content, "first_seeded_port",
                        spec->topology->is_ecmp ? json_integer(LB_FIRST_SEEDED_PORT) : json_null());
    json_object_set_new(content, "machines", machines_json(spec));
    json_object_set_new(content, "own_machine", json_integer(spec->machines.own));
    if (!write_json(specification.text, content, error))
        return false;
    lb_daemon *driver = lb_supervisor_add(supervisor, LB_DRIVER_DAEMON);
    lb_path program = lb_installed(LB_PRIVATE_DIR "/python");
    lb_strv_extend(&driver->argv, (char *[]){LB_PYTHON, "-IB", program.text, NULL});
    lb_strv_add(&driver->argv, "--specification=%s", specification.text);
    lb_strv_add(&driver->argv, "--channel-fd=%d", LB_DAEMON_FIRST_FD);
    driver->fds[driver->fd_count++] = channel;
    driver->once = true;
    return true;
}

/* Only the controller has to read it. */
static bool pass_traffic(const lb_cluster_spec *spec, lb_strv *argv, lb_error *error)
{
    lb_traffic traffic = spec->plan.traffic;
    if (traffic.count == 0)
        return true;
    lb_path path = lb_state_path(spec->name, LB_STATE_TRAFFIC);
    lb_strv_add(argv, "--traffic=%s", path.text);
    char *text = lb_traffic_csv(&traffic);
    mode_t saved_mask = umask(0077);
    bool written = lb_file_write(path.text, text, strlen(text), error);
    umask(saved_mask);
    free(text);
    return written;
}

bool lb_add_controller(lb_supervisor *supervisor, const lb_cluster_spec *spec, lb_error *error)
{
    int openflow =
        lb_state_listen(spec->name, LB_STATE_OPENFLOW_SOCKET, SOCK_STREAM, geteuid(), error);
    if (openflow < 0)
        return false;
    int control =
        lb_state_listen(spec->name, LB_STATE_CONTROL_SOCKET, SOCK_STREAM, spec->owner.uid, error);
    if (control < 0)
        return false;
    lb_daemon *controller = lb_supervisor_add(supervisor, LB_CONTROLLER_DAEMON);
    controller->fds[controller->fd_count++] = openflow;
    controller->fds[controller->fd_count++] = control;
    lb_path program = lb_installed(LB_PRIVATE_DIR "/lambdabed-controller");
    lb_path topology = lb_state_path(spec->name, LB_STATE_TOPOLOGY);
    lb_path state = lb_state_path(spec->name, LB_STATE_CIRCUITS);
    lb_strv *argv = &controller->argv;
    lb_strv_extend(argv, (char *[]){program.text, "--topology", topology.text, "--state",
                                    state.text, "--plan", (char *)lb_method_name(spec->plan.method),
                                    "--openflow-fd", "3", "--control-fd", "4", NULL});
    lb_strv_add(argv, "--counters=%s", lb_state_path(spec->name, LB_STATE_COUNTERS).text);
    lb_strv_add(argv, "--link-log=%s", lb_state_path(spec->name, LB_STATE_LINK_LOG).text);
    lb_strv_add(argv, "--namespaces=%s", lb_state_path(spec->name, LB_STATE_NAMESPACES).text);
    lb_class_add_option(spec, argv);
    controller->is_on_clock = true;
    if (spec->circuits != spec->topology->optical.circuits) {
        lb_strv_add(argv, "--circuits");
        lb_strv_add(argv, "%u", spec->circuits);
    }
    if (spec->planner.channel) {
        lb_strv_add(argv, "--planner-fd=%zu", LB_DAEMON_FIRST_FD + controller->fd_count);
        lb_strv_add(argv, "--planner-failure=%s",
                    lb_state_path(spec->name, LB_STATE_PLANNER_FAILURE).text);
        controller->fds[controller->fd_count++] = lb_channel_fd(spec->planner.channel);
    }
    if (!spec->plan_is_stored)
        return true;
    lb_path plan = lb_state_path(spec->name, LB_STATE_PLAN);
    lb_strv_add(argv, "--plan-file=%s", plan.text);
    return write_json(plan.text, lb_plan_json(spec->topology, &spec->plan), error) &&
           lb_state_save_routes(state.text, spec->topology, &spec->plan.routes, error) &&
           pass_traffic(spec, argv, error);
}

static lb_daemon *as_switch_daemon(lb_daemon *daemon, char *program, const lb_namespaces *node)
{
    daemon->node = node;
    lb_strv_extend(&daemon->argv, (char *[]){program, "-vsyslog:off", "-vconsole:warn", NULL});
    lb_strv_add(&daemon->argv, "--unixctl=%s.ctl", daemon->name);
    return daemon;
}

static lb_daemon *add_switch(lb_supervisor *supervisor, const char *name, const lb_namespaces *node)
{
    lb_path socket = lb_path_of("%s/%s.db.sock",
                                lb_state_path(supervisor->cluster, LB_STATE_SWITCHES).text, name);
    lb_daemon *database =
        as_switch_daemon(lb_supervisor_add(supervisor, "%s-ovsdb", name), "ovsdb-server", node);
    lb_strv_add(&database->argv, "--remote=punix:%s", socket.text);
    lb_strv_add(&database->argv, "%s/%s.db",
                lb_state_path(supervisor->cluster, LB_STATE_PRIVATE).text, name);

    lb_daemon *datapath = as_switch_daemon(lb_supervisor_add(supervisor, LB_SWITCH_DAEMON, name),
                                           "ovs-vswitchd", node);
    lb_strv_add(&datapath->argv, "unix:%s", socket.text);
    datapath->after = lb_strdup(socket.text); /* a failed connection would cost it a second */
    return datapath;
}

void lb_add_switches(lb_supervisor *supervisor, const lb_cluster_spec *spec,
                     const lb_namespaces *nodes)
{
    for (size_t i = spec->topology->host_count; i < spec->topology->node_count; i++) {
        lb_daemon *daemon = add_switch(supervisor, spec->topology->nodes[i].name, &nodes[i]);
        if (spec->datapath == LB_DATAPATH_USERSPACE)
            lb_strv_add(&daemon->argv, "--disable-system");
    }
}

bool lb_add_boards(lb_supervisor *supervisor, const lb_cluster_spec *spec,
                   const lb_namespaces *nodes, lb_error *error)
{
    _Static_assert(LB_BOARD_LISTENER_FD == LB_DAEMON_FIRST_FD, "where a board looks for it");
    const lb_topology *topology = spec->topology;
    for (uint32_t host = 0; host < topology->host_count && topology->awg.node != LB_NO_NODE;
         host++) {
        char *name = topology->nodes[host].name;
        lb_daemon *board = lb_supervisor_add(supervisor, LB_BOARD_DAEMON, name);
        board->node = &nodes[host];
        board->is_on_clock = true;
        board->fd_count = 1;
        board->fds[0] = lb_state_listen(spec->name, lb_path_of(LB_STATE_BOARDS "/%s", name).text,
                                        SOCK_SEQPACKET | SOCK_NONBLOCK, spec->owner.uid, error);
        if (board->fds[0] < 0)
            return false;
        lb_strv_extend(&board->argv,
                       (char *[]){lb_installed(LB_PRIVATE_DIR "/lambdabed-board").text,
                                  lb_state_path(spec->name, LB_STATE_TOPOLOGY).text, name,
                                  lb_state_path(spec->name, LB_STATE_CONTROL_SOCKET).text, NULL});
    }
    return true;
}

static lb_daemon *as_gang_daemon(lb_daemon *daemon, const char *program, int listener)
{
    _Static_assert(LB_GANG_LISTENER_FD == LB_DAEMON_FIRST_FD, "where they look for it");
    daemon->is_on_clock = true;
    daemon->fds[daemon->fd_count++] = listener;
    lb_strv_add(&daemon->argv, "%s", lb_installed(program).text);
    return daemon;
}

static bool add_gang_daemon(lb_supervisor *supervisor, const lb_cluster_spec *spec, uint32_t host,
                            const lb_namespaces *node, lb_error *error)
{
    const char *name = spec->topology->nodes[host].name;
    char daemon_name[LB_DAEMON_NAME_SIZE];
    snprintf(daemon_name, sizeof daemon_name, LB_GANG_DAEMON, name);
    if (lb_supervisor_find(supervisor, daemon_name))
        return true;
    int listener = lb_state_listen(spec->name, lb_path_of(LB_STATE_GANG "/%s", name).text,
                                   SOCK_SEQPACKET | SOCK_NONBLOCK, spec->owner.uid, error);
    if (listener < 0)
        return false;
    lb_daemon *daemon = as_gang_daemon(lb_supervisor_add(supervisor, LB_GANG_DAEMON, name),
                                       LB_PRIVATE_DIR "/lambdabed-gang", listener);
    daemon->node = node;
    lb_strv_add(&daemon->argv, "--host=%u", host);
    lb_strv_add(&daemon->argv, "--scheduler=%s/" LB_SCHEDULER_SOCKET,
                lb_state_path(spec->name, LB_STATE_GANG).text);
    return true;
}

static bool add_head_scheduler(lb_supervisor *supervisor, const lb_cluster_spec *spec,
                               lb_error *error)
{
    lb_path folder = lb_state_path(spec->name, LB_STATE_GANG);
    mkdir(folder.text, 0755);
    if (!lb_state_link(spec->name, LB_RANK_PROGRAM, LB_PRIVATE_DIR "/" LB_RANK_PROGRAM, error) ||
        !lb_state_link(spec->name, LB_HOLD_LIBRARY, LB_PRIVATE_DIR "/" LB_HOLD_LIBRARY, error))
        return false;
    int listener = lb_state_listen(spec->name, LB_STATE_GANG "/" LB_SCHEDULER_SOCKET,
                                   SOCK_STREAM | SOCK_NONBLOCK, spec->owner.uid, error);
    if (listener < 0)
        return false;
    lb_strv *argv = &as_gang_daemon(lb_supervisor_add(supervisor, LB_SCHEDULER_DAEMON),
                                    LB_PRIVATE_DIR "/lambdabed-scheduler", listener)
                         ->argv;
    lb_strv_add(argv, "--topology=%s", lb_state_path(spec->name, LB_STATE_TOPOLOGY).text);
    lb_strv_add(argv, "--name=%s", spec->topology->name);
    lb_strv_add(argv, "--folder=%s", folder.text);
    lb_strv_add(argv, "--policy=%s", lb_policy_name(spec->scheduling.policy));
    lb_strv_add(argv, "--quantum=%lldns", (long long)spec->scheduling.quantum);
    lb_class_add_option(spec, argv);
    return true;
}

bool lb_add_scheduler(lb_supervisor *supervisor, const lb_cluster_spec *spec,
                      const lb_namespaces *nodes, lb_error *error)
{
    bool added = lb_supervisor_find(supervisor, LB_SCHEDULER_DAEMON) ||
                 add_head_scheduler(supervisor, spec, error);
    for (uint32_t host = 0; host < spec->topology->host_count && added; host++)
        added = add_gang_daemon(supervisor, spec, host, &nodes[host], error);
    return added;
}

void lb_add_events(lb_supervisor *supervisor, const lb_cluster_spec *spec)
{
    if (spec->topology->event_count == 0)
        return;
    lb_daemon *events = lb_supervisor_add(supervisor, "events");
    events->once = events->is_on_clock = true;
    lb_strv_add(&events->argv, "%s", lb_installed(LB_PRIVATE_DIR "/lambdabed-events").text);
    lb_strv_add(&events->argv, "--cluster=%s", spec->name);
}
