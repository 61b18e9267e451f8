#include "testbed/init/server.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/pidfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/files.h"
#include "common/ipc/channel.h"
#include "common/memory.h"
#include "common/process.h"
#include "testbed/init/daemon_specifications.h"
#include "testbed/init/devices.h"
#include "testbed/init/kernel_counters.h"
#include "testbed/init/spawn.h"
#include "testbed/init/timekeeper.h"

/* After `down`, the time for the command of `run` to end and for its report to be written. */
#define RUN_ENDING_TIME (8 * LB_SECOND)

typedef struct {
    lb_server *server;
    lb_init_client *client;
    lb_fd_message message;
    lb_error error;
} request;

/* A client that cannot be reached is dropped when its socket is next read. */
static bool reply(const lb_init_client *client, json_t *body, int fd)
{
    lb_error ignored;
    json_object_set_new(body, "ok", json_true());
    lb_fd_message_send(client->fd, body, &fd, fd >= 0, &ignored);
    return true;
}

static json_t *stopped_daemons(const lb_daemons *daemons)
{
    json_t *stopped = json_array();
    for (size_t i = 0; i < daemons->count; i++) {
        const lb_daemon *daemon = &daemons->all[i];
        if (!daemon->pid && !daemon->once)
            json_array_append_new(stopped, json_pack("{ss sb}", "name", daemon->name, "given_up",
                                                     daemon->due == LB_NEVER));
    }
    return stopped;
}

/* `run` writes its own, also when `down` ends it. */
static json_t *for_down(const lb_cluster_spec *spec, const char *path)
{
    return path && !spec->command ? lb_bytes_to_json(path) : NULL;
}

static json_t *placement_of(const lb_cluster_spec *spec)
{
    json_t *names = json_array();
    uint32_t *hosts = lb_plan_slots(spec->topology, &spec->plan);
    for (uint32_t rank = 0; rank < spec->topology->host_count * spec->topology->slots; rank++)
        json_array_append_new(names, json_string(spec->topology->nodes[hosts[rank]].name));
    free(hosts);
    return names;
}

/* A plan file has no traffic from which to plan again, so its circuits suit only its placement. */
static json_t *planned_for(const lb_cluster_spec *spec)
{
    const lb_plan *plan = &spec->plan;
    bool tied = plan->traffic.count == 0 && plan->method != LB_PLAN_STATIC &&
                plan->steering.circuit_count > 0;
    json_t *names = json_array();
    for (uint32_t rank = 0; tied && rank < plan->ranks; rank++)
        json_array_append_new(names, json_string(spec->topology->nodes[plan->hosts[rank]].name));
    return names;
}

static bool on_describe(request *asked)
{
    const lb_cluster_spec *spec = asked->server->spec;
    return reply(
        asked->client,
        json_pack(
            "{ss ss sf sb so s[II] sI sI ss so so so* so* so}", "topology", spec->topology->name,
            "datapath", lb_datapath_name(spec->datapath), "dilation", spec->dilation, "strict",
            spec->strict, "start", lb_evidence_json(&asked->server->start), "owner",
            (json_int_t)spec->owner.uid, (json_int_t)spec->owner.gid, "ready_since",
            (json_int_t)asked->server->ready_since, "circuits", (json_int_t)spec->circuits, "plan",
            lb_method_name(spec->plan.method), "placement", placement_of(spec), "planned_for",
            planned_for(spec), "report", for_down(spec, spec->report), "profile",
            for_down(spec, spec->profile), "stopped", stopped_daemons(&asked->server->daemons)),
        -1);
}

static bool on_process(request *asked)
{
    const lb_daemon *daemon =
        lb_daemons_find(&asked->server->daemons, lb_json_text(asked->message.body, "daemon"));
    int process = daemon && daemon->pid ? pidfd_open(daemon->pid, 0) : -1;
    reply(asked->client, json_object(), process);
    lb_close(&process);
    return true;
}

static bool is_built(request *asked)
{
    return asked->server->nodes || lb_fail(&asked->error, "the cluster is still starting");
}

static bool on_management(request *asked)
{
    json_t *links =
        lb_management_links(asked->server->spec->topology, &asked->server->head, &asked->error);
    return links && reply(asked->client, json_pack("{so}", "links", links), -1);
}

static bool ask_status(request *asked, lb_keeper_status *status)
{
    return lb_timekeeper_ask(asked->server->timekeeper, (lb_keeper_request){LB_KEEPER_STATUS}, NULL,
                             0, status, &asked->error);
}

static bool on_clock(request *asked)
{
    lb_keeper_status status;
    return ask_status(asked, &status) &&
           reply(asked->client,
                 json_pack("{sI sI sI}", "now", (json_int_t)status.now, "turns",
                           (json_int_t)status.turns, "switch_questions",
                           (json_int_t)status.switch_questions),
                 -1);
}

static bool gather_evidence(request *asked, lb_evidence *evidence)
{
    lb_server *server = asked->server;
    lb_keeper_status status;
    if (!is_built(asked) || !ask_status(asked, &status))
        return false;
    *evidence = (lb_evidence){.now = status.now,
                              .real_now = lb_now(),
                              .escapes = (long long)status.escapes,
                              .real_timeouts = (long long)status.real_timeouts,
                              .emulator_drops = (long long)status.emulator_drops,
                              .head_segments = lb_head_watch_segments(&server->head_watch)};
    memcpy(evidence->last_escape, status.last_escape, sizeof evidence->last_escape);
    return lb_add_kernel_evidence(server->spec->topology, &server->head, server->nodes, evidence,
                                  &asked->error);
}

static bool on_evidence(request *asked)
{
    lb_evidence evidence;
    return gather_evidence(asked, &evidence) &&
           reply(asked->client, lb_evidence_json(&evidence), -1);
}

static bool on_link(request *asked)
{
    lb_server *server = asked->server;
    const char *name = lb_json_text(asked->message.body, "name");
    json_t *settings = json_object_get(asked->message.body, "settings");
    size_t link = 0;
    if (!is_built(asked))
        return false;
    if (!*name)
        return reply(asked->client, lb_link_settings_json(server->wires), -1);
    return lb_topology_link(server->spec->topology, name, &link, &asked->error) &&
           (json_object_size(settings) == 0 ||
            lb_link_settings_change(server->wires, link, settings, &asked->error)) &&
           reply(asked->client,
                 json_pack("{s[o]}", "links", lb_link_settings_link_json(server->wires, link)), -1);
}

/* A management link is the kernel's, so its frames come from a packet socket at each end. Returns
 * how many sockets there are, or -1. */
static int find_sources(request *asked, size_t *link, int *sockets)
{
    const lb_server *server = asked->server;
    const lb_topology *topology = server->spec->topology;
    const char *name = lb_json_text(asked->message.body, "name");
    for (uint32_t host = 0; host < topology->host_count; host++) {
        const char *own = topology->nodes[host].name;
        if (strcasecmp(name, lb_path_of("%s-" LB_HEAD_NAME, own).text) != 0)
            continue;
        sockets[0] = lb_devices_listen(server->head.network, own, &asked->error);
        sockets[1] = lb_devices_listen(server->nodes[host].network, "mgmt0", &asked->error);
        return sockets[0] < 0 || sockets[1] < 0 ? -1 : 2;
    }
    return lb_topology_link(topology, name, link, &asked->error) ? 0 : -1;
}

static bool on_capture(request *asked)
{
    int fds[] = {-1, -1, -1, -1}; /* the reader's end, the timekeeper's, and the sources */
    size_t link = 0;
    int sources = is_built(asked) ? find_sources(asked, &link, &fds[2]) : -1;
    bool sent =
        sources >= 0 &&
        (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, fds) == 0 ||
         lb_fail(&asked->error, "cannot make a socket: %s", strerror(errno))) &&
        lb_timekeeper_ask(asked->server->timekeeper,
                          (lb_keeper_request){LB_KEEPER_CAPTURE, .way = 2 * (uint32_t)link},
                          &fds[1], 1 + (size_t)sources, &(lb_keeper_status){0}, &asked->error) &&
        reply(asked->client, json_object(), fds[0]);
    for (size_t i = 0; i < LB_COUNT(fds); i++)
        lb_close(&fds[i]);
    return sent;
}

static bool on_schedule(request *asked)
{
    lb_server *server = asked->server;
    return is_built(asked) &&
           lb_add_scheduler(&server->daemons, server->spec, server->nodes, &asked->error) &&
           reply(asked->client, json_object(), -1);
}

static const lb_namespaces *find_node(const lb_server *server, const char *name, lb_error *error)
{
    uint32_t host = 0;
    if (strcmp(name, LB_HEAD_NAME) == 0)
        return &server->head;
    return lb_topology_host(server->spec->topology, name, &host, error) ? &server->nodes[host]
                                                                        : NULL;
}

static bool on_spawn(request *asked)
{
    if (asked->client->command)
        return lb_bad_input(&asked->error, "a connection runs one command at a time");
    if (!is_built(asked))
        return false;
    const lb_namespaces *node =
        find_node(asked->server, lb_json_text(asked->message.body, "host"), &asked->error);
    pid_t pid =
        node ? lb_spawn(asked->client->fd, &asked->message, node, asked->server->spec->owner.uid,
                        node == &asked->server->head ? NULL : asked->server->spec->name,
                        &asked->error)
             : -1;
    asked->client->command = pid > 0 ? pid : 0;
    return pid > 0;
}

/* The command of `run` leads no process group, nor does one that has only just been forked. */
static void signal_command(const lb_init_client *client, int number)
{
    if (client->command && kill(-client->command, number) < 0)
        kill(client->command, number);
}

static bool on_signal(request *asked)
{
    signal_command(asked->client, (int)lb_json_integer(asked->message.body, "number"));
    return true;
}

static bool on_down(request *asked)
{
    lb_server *server = asked->server;
    bool running = server->spec->command && server->ready_since;
    if (running)
        signal_command(&server->clients[0], SIGTERM);
    if (server->stop_at == LB_NEVER)
        server->stop_at = running ? lb_now() + RUN_ENDING_TIME : 0;
    return true;
}

static bool on_start(request *asked)
{
    lb_server *server = asked->server;
    if (asked->client != &server->clients[0] || server->ready_since)
        return lb_bad_input(&asked->error, "only the command that starts a cluster may say so");
    if (!gather_evidence(asked, &server->start))
        return false;
    server->ready_since = lb_now();
    server->detached = json_is_true(json_object_get(asked->message.body, "detach"));
    if (server->gate < 0)
        return reply(asked->client, json_object(), -1);
    bool opened = lb_write_all(server->gate, "g", 1);
    lb_close(&server->gate);
    return opened || lb_fail(&asked->error, "the command was killed before it could start");
}

static const struct {
    const char *op;
    bool (*handle)(request *asked);
} handlers[] = {
    {"describe", on_describe}, {"process", on_process}, {"management", on_management},
    {"clock", on_clock},       {"spawn", on_spawn},     {"signal", on_signal},
    {"down", on_down},         {"start", on_start},     {"link", on_link},
    {"evidence", on_evidence}, {"capture", on_capture}, {"schedule", on_schedule},
};

static bool dispatch(request *asked)
{
    for (size_t i = 0; i < LB_COUNT(handlers); i++)
        if (strcmp(handlers[i].op, lb_json_text(asked->message.body, "op")) == 0)
            return handlers[i].handle(asked);
    return lb_fail(&asked->error, "another version of lambdabed started the cluster; use that one");
}

void lb_server_add_client(lb_server *server, int fd, pid_t command)
{
    server->clients = lb_realloc(server->clients, server->client_count + 1, sizeof(lb_init_client));
    server->clients[server->client_count++] = (lb_init_client){.fd = fd, .command = command};
}

void lb_server_serve(lb_server *server, size_t index)
{
    request asked = {.server = server, .client = &server->clients[index]};
    if (!lb_fd_message_receive(asked.client->fd, 0, &asked.message, &asked.error)) {
        signal_command(asked.client, SIGKILL);
        lb_close(&asked.client->fd);
        if (index == 0 && !server->detached)
            server->stop_at = 0;
        return;
    }
    if (!dispatch(&asked))
        lb_fd_message_send(asked.client->fd, lb_reply_from_error(&asked.error), NULL, 0,
                           &asked.error);
    lb_fd_message_clear(&asked.message);
}

void lb_server_command_ended(lb_server *server, pid_t pid, int wait_status)
{
    for (size_t i = 0; i < server->client_count; i++) {
        if (server->clients[i].command != pid)
            continue;
        server->clients[i].command = 0;
        reply(&server->clients[i], json_pack("{si}", "status", lb_exit_status(wait_status)), -1);
    }
}

void lb_server_tidy(lb_server *server)
{
    size_t kept = 1;
    for (size_t i = 1; i < server->client_count; i++)
        if (server->clients[i].fd >= 0)
            server->clients[kept++] = server->clients[i];
    server->client_count = kept;
}
