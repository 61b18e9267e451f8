/* `lambdabed status`: puts together what init and the controller say. It also works on a cluster
 * that is still starting, or whose controller is silent. */
#include <arpa/inet.h>
#include <string.h>

#include "common/process.h"
#include "testbed/cli/verbs.h"
#include "testbed/cluster/down_links.h"
#include "testbed/cluster/planner_process.h"
#include "testbed/init/daemon_specifications.h"
#include "testbed/init/timekeeper.h"

typedef struct {
    const lb_cluster *cluster;
    lb_network_status network;
    json_t *down_links;
    const char *state;
    bool ready;
    lb_error planner; /* Its text is empty unless the planner has failed. */
    bool has_clock;   /* not during start-up */
    lb_init_clock clock;
    double seconds; /* emulated, since the cluster was ready */
} cluster_status;

static void read_clock(cluster_status *status)
{
    const lb_cluster *cluster = status->cluster;
    lb_init_request request = {.operation = LB_INIT_CLOCK};
    lb_init_reply reply;
    lb_evidence start;
    lb_error ignored;
    status->has_clock = lb_cluster_ready_since(cluster) &&
                        lb_init_call(cluster->socket, &request, &reply, NULL, &ignored) &&
                        lb_cluster_start(cluster, &start, &ignored);
    if (!status->has_clock)
        return;
    status->clock = reply.clock;
    status->seconds = (double)(reply.clock.now - start.now) / LB_SECOND;
}

static const char *state_of(const lb_init_description *info, const lb_network_status *network)
{
    if (!info->ready_since)
        return "starting";
    for (size_t i = 0; i < info->stopped_count; i++)
        if (info->stopped[i].given_up)
            return "failed";
    return info->stopped_count == 0 && network->ready ? "ready" : "waiting";
}

static cluster_status gather(const lb_cluster *cluster)
{
    cluster_status status = {.cluster = cluster, .network = lb_network_status_fetch(cluster)};
    status.down_links = lb_down_links(cluster, &status.network);
    status.state = state_of(&cluster->info, &status.network);
    if (lb_planner_has_failed(cluster->name, &status.planner))
        status.state = "failed";
    /* With a link down it still takes commands, so whoever waits for it may go on. */
    status.ready = strcmp(status.state, "ready") == 0;
    if (status.ready && json_array_size(status.down_links) > 0)
        status.state = "link-down";
    read_clock(&status);
    return status;
}

/* A switch that the controller does not list is neither connected nor programmed. */
static lb_network_switch find_switch(const lb_network_status *network, const char *name)
{
    for (size_t i = 0; i < network->switch_count; i++)
        if (strcmp(network->switches[i].name, name) == 0)
            return network->switches[i];
    return (lb_network_switch){0};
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
        char board[LB_DAEMON_NAME_SIZE];
        snprintf(board, sizeof board, LB_BOARD_DAEMON, topology->nodes[host].name);
        if (topology->awg.node != LB_NO_NODE)
            json_object_set_new(json_array_get(hosts, host), "board_pid", pid_of(cluster, board));
    }
}

static void add_to_switches(json_t *switches, const cluster_status *status)
{
    const lb_cluster *cluster = status->cluster;
    lb_path folder = lb_state_path(cluster->name, LB_STATE_SWITCHES);
    for (size_t i = 0; i < json_array_size(switches); i++) {
        const char *name = cluster->topology->nodes[cluster->topology->host_count + i].name;
        lb_network_switch one = find_switch(&status->network, name);
        char daemon[LB_DAEMON_NAME_SIZE];
        snprintf(daemon, sizeof daemon, LB_SWITCH_DAEMON, name);
        json_object_update_new(json_array_get(switches, i),
                               json_pack("{sb sb ss so}", "connected", one.connected, "programmed",
                                         one.programmed, "management_socket",
                                         lb_path_of("%s/%s.mgmt", folder.text, name).text, "pid",
                                         pid_of(cluster, daemon)));
    }
}

static json_t *stopped_json(const lb_init_description *info)
{
    json_t *stopped = json_array();
    for (size_t i = 0; i < info->stopped_count; i++)
        json_array_append_new(stopped, json_pack("{ss sb}", "name", info->stopped[i].name,
                                                 "given_up", info->stopped[i].given_up));
    return stopped;
}

static json_t *clock_json(const cluster_status *status)
{
    if (!status->has_clock)
        return json_null();
    return json_pack("{sf sI sI}", "seconds", status->seconds, "turns",
                     (json_int_t)status->clock.turns, "switch_questions",
                     (json_int_t)status->clock.switch_questions);
}

static json_t *controllers_count(const cluster_status *status, uint64_t count)
{
    return status->network.answered ? json_integer((json_int_t)count) : json_null();
}

static void print_json(const cluster_status *status)
{
    const lb_cluster *cluster = status->cluster;
    const lb_init_description *info = &cluster->info;
    json_t *model = lb_topology_json(cluster->topology);
    json_t *hosts = json_object_get(model, "hosts");
    json_t *switches = json_object_get(model, "switches");
    add_to_hosts(hosts, cluster);
    add_to_switches(switches, status);
    json_t *json = json_pack(
        "{ss sf sb ss ss ss ss so so sI ss ss s{so so so} so sO sO sO so}", "name", cluster->name,
        "dilation", info->dilation, "ready", status->ready, "state", status->state, "topology",
        cluster->topology->name, "datapath", info->datapath, "plan", info->plan, "plan_changes",
        controllers_count(status, status->network.plan_changes), "circuits",
        controllers_count(status, status->network.circuits), "budget", (json_int_t)info->circuits,
        "control_socket", lb_state_path(cluster->name, LB_STATE_CONTROL_SOCKET).text, "logs",
        lb_state_path(cluster->name, LB_STATE_LOGS).text, "pids", "init", pid_of(cluster, NULL),
        "controller", pid_of(cluster, LB_CONTROLLER_DAEMON), "timekeeper",
        pid_of(cluster, LB_TIMEKEEPER_DAEMON), "stopped", stopped_json(info), "hosts", hosts,
        "switches", switches, "down_links", status->down_links, "clock", clock_json(status));
    json_object_set_new(json, "planner_error",
                        *status->planner.text ? lb_bytes_to_json(status->planner.text)
                                              : json_null());
    json_object_set_new(json, "schedule",
                        status->network.schedule ? json_string(status->network.schedule)
                                                 : json_null());
    json_object_update_new(json, json_pack("{ss sO?}", "routing",
                                           cluster->topology->is_ecmp ? "ecmp" : "destination",
                                           "avoided_links", status->network.avoided_links));
    lb_print_json(json);
    json_decref(json);
    json_decref(model);
}

static void print_troubles(const cluster_status *status)
{
    const lb_topology *topology = status->cluster->topology;
    const lb_init_description *info = &status->cluster->info;
    if (*status->planner.text)
        printf("trouble   %s\n", status->planner.text);
    for (size_t i = 0; i < json_array_size(status->down_links); i++) {
        const char *name = json_string_value(json_array_get(status->down_links, i));
        printf("trouble   link %s is down%s\n", name,
               lb_links_contain(status->network.avoided_links, name)
                   ? ", and routes avoid it where they can"
                   : "");
    }
    for (size_t node = topology->host_count; node < topology->node_count; node++)
        if (!find_switch(&status->network, topology->nodes[node].name).programmed)
            printf("trouble   switch %s is not programmed\n", topology->nodes[node].name);
    for (size_t i = 0; i < info->stopped_count; i++)
        printf("trouble   %s %s\n", info->stopped[i].name,
               info->stopped[i].given_up ? "kept dying and was given up; see its log"
                                         : "is about to be started");
}

static void print_text(const cluster_status *status)
{
    const lb_cluster *cluster = status->cluster;
    const lb_topology *topology = cluster->topology;
    const lb_init_description *info = &cluster->info;
    printf("cluster   %s: %s\n", cluster->name, status->state);
    printf("topology  %s\n", topology->name);
    if (status->has_clock)
        printf("clock     %.3f emulated seconds since the start\n", status->seconds);
    if (info->dilation > 1)
        printf("dilation  %g\n", info->dilation);
    printf("hosts     h0 to h%u\n", topology->host_count - 1);
    printf("switches  %zu, on the %s datapath\n",
           (size_t)topology->node_count - topology->host_count, info->datapath);
    if (status->network.schedule)
        printf("schedule  %s, under the plan %s\n", status->network.schedule, info->plan);
    else if (info->circuits && status->network.answered)
        printf("circuits  %llu of %u, under the plan %s\n",
               (unsigned long long)status->network.circuits, info->circuits, info->plan);
    printf("logs      %s\n", lb_state_path(cluster->name, LB_STATE_LOGS).text);
    print_troubles(status);
}

static bool show_status(const lb_arguments *arguments, int *exit_status, lb_error *error)
{
    lb_cluster cluster;
    bool absent = false;
    bool found = lb_cluster_connect(&cluster, arguments->options[LB_OPTION_NAME], &absent, error) &&
                 lb_cluster_describe(&cluster, error);
    if (found) {
        cluster_status status = gather(&cluster);
        (arguments->options[LB_OPTION_JSON] ? print_json : print_text)(&status);
        *exit_status = status.ready ? 0 : LB_EXIT_FAILURE;
        lb_network_status_clear(&status.network);
        json_decref(status.down_links);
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
