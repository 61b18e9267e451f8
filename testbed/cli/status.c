#include <arpa/inet.h>
#include <string.h>

#include "common/ipc/fd_message.h"
#include "common/process.h"
#include "testbed/cli/verbs.h"
#include "testbed/cluster/cluster.h"
#include "testbed/cluster/down_links.h"
#include "testbed/init/daemon_specifications.h"
#include "testbed/init/timekeeper.h"

#define TIMEOUT (5 * LB_SECOND)

static json_t *clock_of(const lb_cluster *cluster)
{
    lb_error ignored;
    lb_evidence start;
    json_t *reply =
        lb_fd_message_call(cluster->socket, json_pack("{ss}", "op", "clock"), NULL, &ignored);
    json_t *clock =
        reply && lb_cluster_ready_since(cluster) && lb_cluster_start(cluster, &start, &ignored)
            ? json_pack("{sf sO sO}", "seconds",
                        (double)(lb_json_integer(reply, "now") - start.now) / LB_SECOND, "turns",
                        json_object_get(reply, "turns"), "switch_questions",
                        json_object_get(reply, "switch_questions"))
            : NULL;
    json_decref(reply);
    return clock;
}

static json_t *pid_of(const lb_cluster *cluster, const char *daemon)
{
    pid_t pid = lb_cluster_pid(cluster, daemon);
    return pid ? json_integer(pid) : json_null();
}

static void add_to_hosts(json_t *hosts, const lb_cluster *cluster)
{
    const lb_topology *topology = cluster->topology;
    for (uint32_t host = 0; host < topology->host_count; host++) {
        json_t *addresses = json_array();
        for (uint32_t port = 0; port < topology->optical.ports; port++) {
            uint32_t address = lb_topology_optical_link(topology, host, port)->lower.address;
            json_array_append_new(addresses,
                                  json_string(inet_ntoa((struct in_addr){htonl(address)})));
        }
        json_object_set_new(json_array_get(hosts, host), "optical_addresses", addresses);
        if (topology->awg.node != LB_NO_NODE)
            json_object_set_new(
                json_array_get(hosts, host), "board_pid",
                pid_of(cluster, lb_path_of(LB_BOARD_DAEMON, topology->nodes[host].name).text));
    }
}

static bool switch_is(const json_t *control, const char *name, const char *quality)
{
    const json_t *switches = json_object_get(control, "switches");
    for (size_t i = 0; i < json_array_size(switches); i++)
        if (strcmp(lb_json_text(json_array_get(switches, i), "name"), name) == 0)
            return json_is_true(json_object_get(json_array_get(switches, i), quality));
    return false;
}

static void add_switch_states(json_t *switches, const lb_cluster *cluster, const json_t *control)
{
    lb_path folder = lb_state_path(cluster->name, LB_STATE_SWITCHES);
    for (size_t i = 0; i < json_array_size(switches); i++) {
        const char *name = lb_json_text(json_array_get(switches, i), "name");
        json_object_update_new(
            json_array_get(switches, i),
            json_pack("{sb sb ss so}", "connected", switch_is(control, name, "connected"),
                      "programmed", switch_is(control, name, "programmed"), "management_socket",
                      lb_path_of("%s/%s.mgmt", folder.text, name).text, "pid",
                      pid_of(cluster, lb_path_of(LB_SWITCH_DAEMON, name).text)));
    }
}

static const char *state_of(const lb_cluster *cluster, const json_t *control)
{
    if (!lb_cluster_ready_since(cluster))
        return "starting";
    const json_t *stopped = json_object_get(cluster->description, "stopped");
    for (size_t i = 0; i < json_array_size(stopped); i++)
        if (json_is_true(json_object_get(json_array_get(stopped, i), "given_up")))
            return "failed";
    bool ready = json_array_size(stopped) == 0 && json_is_true(json_object_get(control, "ready"));
    return ready ? "ready" : "waiting";
}

static json_t *gather(const lb_cluster *cluster)
{
    lb_error ignored; /* A silent controller is a state to show. */
    json_t *control =
        lb_cluster_control(cluster, json_pack("{ss}", "op", "status"), TIMEOUT, &ignored);
    json_t *model = lb_topology_json(cluster->topology);
    json_t *hosts = json_object_get(model, "hosts");
    json_t *switches = json_object_get(model, "switches");
    add_to_hosts(hosts, cluster);
    add_switch_states(switches, cluster, control);
    const char *state = state_of(cluster, control);
    json_t *down = lb_down_links(cluster, control);
    /* It still takes commands, so whoever waits for it, or checks its health, may go on. */
    bool ready = strcmp(state, "ready") == 0;
    state = ready && json_array_size(down) > 0 ? "link-down" : state;
    json_t *status = json_pack(
        "{ss sf sb ss ss ss ss sO? sO? sI ss ss s{so so so} sO sO sO so so?}", "name",
        cluster->name, "dilation", lb_cluster_dilation(cluster), "ready", ready, "state", state,
        "topology", cluster->topology->name, "datapath",
        lb_json_text(cluster->description, "datapath"), "plan",
        lb_json_text(cluster->description, "plan"), "plan_changes",
        json_object_get(control, "plan_changes"), "circuits", json_object_get(control, "circuits"),
        "budget", (json_int_t)cluster->topology->optical.circuits, "control_socket",
        lb_state_path(cluster->name, LB_STATE_CONTROL_SOCKET).text, "logs",
        lb_state_path(cluster->name, LB_STATE_LOGS).text, "pids", "init", pid_of(cluster, NULL),
        "controller", pid_of(cluster, LB_CONTROLLER_DAEMON), "timekeeper",
        pid_of(cluster, LB_TIMEKEEPER_DAEMON), "stopped",
        json_object_get(cluster->description, "stopped"), "hosts", hosts, "switches", switches,
        "down_links", down, "clock", clock_of(cluster));
    json_decref(model);
    json_decref(control);
    return status;
}

static void print_troubles(const json_t *status)
{
    size_t index = 0;
    const json_t *one = NULL;
    json_array_foreach (json_object_get(status, "down_links"), index, one)
        printf("trouble   link %s is down\n", json_string_value(one));
    json_array_foreach (json_object_get(status, "switches"), index, one)
        if (!json_is_true(json_object_get(one, "programmed")))
            printf("trouble   switch %s is not programmed\n", lb_json_text(one, "name"));
    json_array_foreach (json_object_get(status, "stopped"), index, one)
        printf("trouble   %s %s\n", lb_json_text(one, "name"),
               json_is_true(json_object_get(one, "given_up"))
                   ? "kept dying and was given up; see its log"
                   : "is about to be started");
}

static void print_status(const json_t *status)
{
    printf("cluster   %s: %s\n", lb_json_text(status, "name"), lb_json_text(status, "state"));
    printf("topology  %s\n", lb_json_text(status, "topology"));
    if (json_is_object(json_object_get(status, "clock")))
        printf("clock     %.3f emulated seconds since the start\n",
               lb_json_number(json_object_get(status, "clock"), "seconds"));
    if (lb_json_number(status, "dilation") > 1)
        printf("dilation  %g\n", lb_json_number(status, "dilation"));
    printf("hosts     h0 to h%zu\n", json_array_size(json_object_get(status, "hosts")) - 1);
    printf("switches  %zu, on the %s datapath\n",
           json_array_size(json_object_get(status, "switches")), lb_json_text(status, "datapath"));
    if (lb_json_integer(status, "budget") && json_is_integer(json_object_get(status, "circuits")))
        printf("circuits  %lld of %lld, under the plan %s\n", lb_json_integer(status, "circuits"),
               lb_json_integer(status, "budget"), lb_json_text(status, "plan"));
    printf("logs      %s\n", lb_json_text(status, "logs"));
    print_troubles(status);
}

static bool show_status(const lb_arguments *arguments, int *exit_status, lb_error *error)
{
    lb_cluster cluster;
    bool absent = false;
    bool found = lb_cluster_connect(&cluster, arguments->options[LB_OPTION_NAME], &absent, error) &&
                 lb_cluster_describe(&cluster, error);
    if (found) {
        json_t *status = gather(&cluster);
        (arguments->options[LB_OPTION_JSON] ? lb_print_json : print_status)(status);
        *exit_status = json_is_true(json_object_get(status, "ready")) ? 0 : LB_EXIT_FAILURE;
        json_decref(status);
    }
    lb_cluster_close(&cluster);
    return found;
}

const lb_verb lb_verb_status = {
    .name = "status",
    .usage = "[OPTIONS]",
    .summary = "Describe a cluster, and succeed only if it is ready",
    .example = "lambdabed status --json",
    .options = LB_TAKES(NAME) | LB_TAKES(JSON),
    .act = show_status,
};
