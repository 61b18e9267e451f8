#include "testbed/init/requests.h"

#include <assert.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/pidfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/abi/state_folder.h"
#include "common/files.h"
#include "common/log.h"
#include "common/membership.h"
#include "common/memory.h"
#include "scheduler/history.h"
#include "testbed/init/class.h"
#include "testbed/init/daemon_specifications.h"
#include "testbed/init/devices.h"
#include "testbed/init/kernel_counters.h"
#include "testbed/init/protocol.h"
#include "testbed/init/spawn.h"
#include "testbed/init/timekeeper.h"
#include "testbed/init/tracing.h"
#include "testbed/spread/remote_command.h"
#include "testbed/spread/worker_calls.h"
#include "topologies/model/events.h"

/* After `down`, the time for the command of `run` to end and for its report to be written. */
#define RUN_SHUTDOWN_TIMEOUT (8 * LB_SECOND)

/* One request, while it is being handled. */
typedef struct {
    lb_init_state *state;
    lb_init_client *client;
    lb_init_request request;
    const int *fds; /* that came with it */
    size_t fd_count;
    lb_error *error;
} exchange;

/* A client that cannot be reached is dropped when its socket is next read. */
static bool send_ok(const lb_init_client *client, json_t *body, int fd)
{
    json_object_set_new(body, "ok", json_true());
    lb_fd_message_send(client->fd, body, &fd, fd >= 0, &(lb_error){0});
    return true;
}

static bool reply(const exchange *call, const lb_init_reply *content, int fd)
{
    return send_ok(call->client, lb_init_reply_encode(call->request.operation, content), fd);
}

void lb_init_reply_exit(const lb_init_client *client, int status)
{
    send_ok(client, lb_init_reply_encode(LB_INIT_SPAWN, &(lb_init_reply){.exit = {status}}), -1);
}

static lb_init_stopped_daemon *stopped_daemons(const lb_supervisor *supervisor, size_t *count)
{
    lb_init_stopped_daemon *stopped = lb_calloc(supervisor->count, sizeof *stopped);
    *count = 0;
    for (size_t i = 0; i < supervisor->count; i++) {
        const lb_daemon *daemon = &supervisor->daemons[i];
        if (!daemon->pid && !daemon->once)
            stopped[(*count)++] = (lb_init_stopped_daemon){daemon->name, daemon->due == LB_NEVER};
    }
    return stopped;
}

static const char **names_of(const lb_topology *topology, const uint32_t *hosts, size_t count)
{
    const char **names = lb_calloc(count, sizeof *names);
    for (size_t i = 0; i < count; i++)
        names[i] = topology->nodes[hosts[i]].name;
    return names;
}

/* A plan file has no traffic from which to plan again, so its circuits suit only its placement. */
static bool depends_on_placement(const lb_plan *plan)
{
    return plan->traffic.count == 0 && !lb_planner_of(plan->method)->uses_standing &&
           (plan->splits.circuit_count > 0 || plan->routes.count > 0 ||
            plan->splits.schedule.slices > 0);
}

static bool on_describe(exchange *call)
{
    const lb_cluster_spec *spec = call->state->spec;
    uint32_t owner[] = {spec->owner.uid, spec->owner.gid};
    uint32_t *hosts = lb_plan_slots(spec->topology, &spec->plan);
    size_t slots = (size_t)spec->topology->host_count * spec->topology->slots;
    size_t planned = depends_on_placement(&spec->plan) ? spec->plan.ranks : 0;
    bool has_outputs = !spec->command && !call->client->is_member;
    lb_init_description description = {
        .topology = spec->topology->name,
        .datapath = lb_datapath_name(spec->datapath),
        .plan = lb_plan_name(&spec->plan),
        .dilation = spec->dilation,
        .strict = spec->strict,
        .circuits = spec->circuits,
        .owner = owner,
        .owner_count = LB_COUNT(owner),
        .is_class = spec->is_class,
        .is_member = call->client->is_member,
        .ready_since = call->state->ready_since,
        .start = lb_evidence_json(&call->state->start),
        .placement = names_of(spec->topology, hosts, slots),
        .placement_count = slots,
        .planned_for = names_of(spec->topology, spec->plan.hosts, planned),
        .planned_for_count = planned,
        /* `run` writes its own, also when `down` ends it. */
        .report = has_outputs ? spec->report : NULL,
        .profile = has_outputs ? spec->profile : NULL,
        .trace = has_outputs ? spec->trace : NULL,
    };
    description.stopped = stopped_daemons(&call->state->supervisor, &description.stopped_count);
    reply(call, &(lb_init_reply){.description = description}, -1);
    json_decref(description.start);
    free(description.placement);
    free(description.planned_for);
    free(description.stopped);
    free(hosts);
    return true;
}

static bool on_process(exchange *call)
{
    const lb_daemon *daemon =
        lb_supervisor_find(&call->state->supervisor, call->request.process.daemon);
    int process = daemon && daemon->pid ? pidfd_open(daemon->pid, 0) : -1;
    reply(call, NULL, process);
    lb_close(&process);
    return true;
}

/* Releases the arrays. */
static bool reply_links(const exchange *call, lb_init_links links)
{
    lb_init_reply content = {.links = links};
    reply(call, &content, -1);
    lb_init_reply_clear(call->request.operation, &content);
    return true;
}

static bool on_management(exchange *call)
{
    json_t *links =
        lb_management_links(call->state->spec->topology, &call->state->head, call->error);
    if (links && lb_workers_count(call->state->spec, NULL, links, call->error))
        return reply_links(call, (lb_init_links){.links = links});
    json_decref(links);
    return false;
}

static bool ask_timekeeper(const exchange *call, lb_keeper_status *status)
{
    return lb_timekeeper_ask(call->state->timekeeper, (lb_keeper_request){LB_KEEPER_STATUS}, NULL,
                             0, status, call->error);
}

static bool on_clock(exchange *call)
{
    lb_keeper_status status;
    return ask_timekeeper(call, &status) &&
           reply(call,
                 &(lb_init_reply){.clock = {status.now, status.turns, status.switch_questions,
                                            status.busy_until}},
                 -1);
}

/* The client's user if that is a member of a class, or LB_NO_USER. */
static uid_t member_of(const exchange *call)
{
    return call->client->is_member ? call->client->user : LB_NO_USER;
}

static bool gather_evidence(const exchange *call, lb_evidence *evidence)
{
    lb_init_state *state = call->state;
    lb_keeper_status status;
    if (!ask_timekeeper(call, &status))
        return false;
    *evidence = (lb_evidence){.now = status.now,
                              .real_now = lb_now(),
                              .escapes = (long long)status.escapes,
                              .real_timeouts = (long long)status.real_timeouts,
                              .emulator_drops = (long long)status.emulator_drops,
                              .head_segments = lb_head_watch_segments(&state->head_watch)};
    memcpy(evidence->last_escape, status.last_escape, sizeof evidence->last_escape);
    if (call->client->is_member && status.last_escape_user != 0 &&
        status.last_escape_user != call->client->user)
        snprintf(evidence->last_escape, sizeof evidence->last_escape, "another user's program");
    return lb_add_kernel_evidence(state->spec->topology, &state->head, state->nodes, evidence,
                                  call->error) &&
           lb_workers_count(state->spec, evidence, NULL, call->error);
}

static bool on_evidence(exchange *call)
{
    lb_evidence evidence;
    return gather_evidence(call, &evidence) &&
           send_ok(call->client, lb_evidence_json(&evidence), -1);
}

static bool on_link(exchange *call)
{
    const lb_init_link *wanted = &call->request.link;
    lb_link_settings *links = call->state->links;
    size_t link = 0;
    if (!wanted->name)
        return reply_links(call, lb_link_settings_all(links));
    if (call->client->is_member && !lb_init_link_change_is_empty(&wanted->settings))
        return lb_refuse_member("change a link", call->error);
    return lb_topology_link(call->state->spec->topology, wanted->name, &link, call->error) &&
           (lb_init_link_change_is_empty(&wanted->settings) ||
            lb_link_settings_change(links, link, &wanted->settings, call->error)) &&
           reply_links(call, lb_link_settings_one(links, link));
}

static bool on_switch(exchange *call)
{
    const lb_init_switch *wanted = &call->request.switch_change;
    lb_link_settings *links = call->state->links;
    uint32_t node = 0;
    return lb_topology_switch(call->state->spec->topology, wanted->name, &node, call->error) &&
           lb_link_settings_change_switch(links, node, wanted->down, call->error) &&
           reply_links(call, lb_link_settings_of_node(links, node));
}

static bool on_traffic(exchange *call)
{
    const lb_topology *topology = call->state->spec->topology;
    uint32_t event = call->request.traffic.event;
    if (event >= topology->event_count || topology->events[event].action != LB_ACTION_TRAFFIC)
        return lb_bad_input(call->error, "event %u starts no traffic", event);
    lb_event_traffic wanted = topology->events[event].traffic;
    lb_keeper_request request = {LB_KEEPER_TRAFFIC, .traffic = {wanted.hosts.a, wanted.hosts.b,
                                                                wanted.rate, wanted.duration}};
    return lb_timekeeper_ask(call->state->timekeeper, request, NULL, 0, &(lb_keeper_status){0},
                             call->error) &&
           reply(call, NULL, -1);
}

/* A management link is the kernel's, so its frames come from a packet socket at each end. Returns
 * how many sockets there are, or -1. */
static int find_sources(const exchange *call, size_t *link, int *sockets)
{
    const lb_init_state *state = call->state;
    const lb_topology *topology = state->spec->topology;
    const char *name = call->request.capture.name;
    for (uint32_t host = 0; host < topology->host_count; host++) {
        const char *host_name = topology->nodes[host].name;
        size_t length = strlen(host_name);
        if (strncasecmp(name, host_name, length) != 0 ||
            strcasecmp(name + length, "-" LB_HEAD_NAME) != 0)
            continue;
        if (!lb_is_here(&state->spec->machines, host)) {
            lb_fail(call->error,
                    "%s is on another machine, so its management link cannot be captured; choose a "
                    "host of the first machine",
                    host_name);
            return -1;
        }
        sockets[0] = lb_devices_listen(state->head.network, host_name, call->error);
        sockets[1] = lb_devices_listen(state->nodes[host].network, "mgmt0", call->error);
        return sockets[0] < 0 || sockets[1] < 0 ? -1 : 2;
    }
    return lb_topology_link(topology, name, link, call->error) ? 0 : -1;
}

static bool on_capture(exchange *call)
{
    int fds[] = {-1, -1, -1, -1}; /* the reader's end, the timekeeper's, and the sources */
    size_t link = 0;
    int sources = find_sources(call, &link, &fds[2]);
    bool sent = sources >= 0 &&
                (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, fds) == 0 ||
                 lb_fail(call->error, "cannot make a socket: %s", strerror(errno))) &&
                lb_timekeeper_ask(
                    call->state->timekeeper,
                    (lb_keeper_request){LB_KEEPER_CAPTURE, .directed_link = 2 * (uint32_t)link},
                    &fds[1], 1 + (size_t)sources, &(lb_keeper_status){0}, call->error) &&
                reply(call, NULL, fds[0]);
    for (size_t i = 0; i < LB_COUNT(fds); i++)
        lb_close(&fds[i]);
    return sent;
}

static bool on_trace(exchange *call)
{
    lb_keeper_status status;
    if (lb_has_workers(&call->state->spec->machines) && !call->state->spec->trace)
        return lb_fail(
            call->error,
            "a cluster on several machines is traced only from its start; give --trace to `run`");
    call->client->traces = true;
    return lb_tracing_begin(call->state, call->error) &&
           lb_timekeeper_ask(call->state->timekeeper,
                             (lb_keeper_request){.operation = LB_KEEPER_FLUSH}, NULL, 0, &status,
                             call->error) &&
           reply(call, &(lb_init_reply){.trace = {status.now, status.is_spool_full}},
                 call->state->spool);
}

static bool on_schedule(exchange *call)
{
    lb_init_state *state = call->state;
    return lb_machines_require_one(&state->spec->machines,
                                   "the scheduler, which also starts the debugger's jobs,",
                                   call->error) &&
           lb_add_scheduler(&state->supervisor, state->spec, state->nodes, call->error) &&
           reply(call, NULL, -1);
}

static bool on_history(exchange *call)
{
    json_t *schedule = lb_history_read(lb_state_path(call->state->spec->name, LB_STATE_GANG).text,
                                       call->request.history.since, member_of(call));
    reply(call, &(lb_init_reply){.schedule = {schedule}}, -1);
    json_decref(schedule);
    return true;
}

static bool on_spawn(exchange *call)
{
    const lb_init_state *state = call->state;
    const lb_init_spawn *spawn = &call->request.spawn;
    bool on_host = strcmp(spawn->host, LB_HEAD_NAME) != 0;
    uint32_t host = 0;
    if (call->client->command)
        return lb_bad_input(call->error, "a connection runs one command at a time");
    if (on_host && !lb_topology_host(state->spec->topology, spawn->host, &host, call->error))
        return false;
    lb_spawning spawning = {.spec = state->spec,
                            .request = spawn,
                            .client = call->client->fd,
                            .fds = call->fds,
                            .fd_count = call->fd_count,
                            .node = on_host ? &state->nodes[host] : &state->head,
                            .is_on_clock = on_host,
                            .member = member_of(call)};
    uint32_t machine = on_host ? lb_machine_of(&state->spec->machines, host) : LB_LEAD;
    pid_t pid = machine == LB_LEAD ? lb_spawn(&spawning, call->error)
                                   : lb_remote_spawn(&spawning, machine, call->error);
    call->client->command = pid > 0 ? pid : 0;
    call->client->is_on_head = !on_host;
    return pid > 0;
}

static bool on_signal(exchange *call)
{
    lb_spawn_signal(call->client->command, call->request.signal.number);
    return true;
}

static bool on_down(exchange *call)
{
    lb_init_state *state = call->state;
    bool running = state->spec->command && state->ready_since;
    lb_info("the cluster is to go down");
    if (running)
        lb_spawn_signal(state->lifeline->command, SIGTERM);
    if (state->stop_at == LB_NEVER)
        state->stop_at = running ? lb_now() + RUN_SHUTDOWN_TIMEOUT : 0;
    return true;
}

static bool on_start(exchange *call)
{
    lb_init_state *state = call->state;
    if (call->client != state->lifeline || state->ready_since)
        return lb_bad_input(call->error, "only the command that starts a cluster may say so");
    if (!gather_evidence(call, &state->start))
        return false;
    if (state->spec->is_class &&
        (!lb_class_divide_network(state->spec, &state->head, state->nodes, call->error) ||
         !lb_add_scheduler(&state->supervisor, state->spec, state->nodes, call->error) ||
         !lb_class_open(state->spec, call->error)))
        return false;
    lb_info("the cluster is ready");
    state->ready_since = lb_now();
    state->detached = call->request.start.detach;
    if (state->gate < 0)
        return reply(call, NULL, -1);
    bool opened = lb_write_all(state->gate, "g", 1);
    lb_close(&state->gate);
    return opened || lb_fail(call->error, "the command was killed before it could start");
}

static bool on_join(exchange *call)
{
    const lb_init_state *state = call->state;
    if (call->client != state->lifeline || state->ready_since || call->fd_count != 1)
        return lb_bad_input(call->error, "only the command that starts a cluster may add machines");
    return lb_timekeeper_join(state->timekeeper, state->spec, &state->head,
                              call->request.machine.number, call->fds[0], call->error) &&
           reply(call, NULL, -1);
}

static bool on_worker_spool(exchange *call)
{
    const lb_cluster_spec *spec = call->state->spec;
    uint32_t machine = call->request.machine.number;
    if (machine == LB_LEAD || machine >= spec->machines.count)
        return lb_bad_input(call->error, "machine %u is no worker", machine);
    int socket = lb_worker_ask(spec, machine, LB_PEER_SPOOL, json_object(), call->error);
    bool asked = socket >= 0 && reply(call, NULL, socket);
    lb_close(&socket);
    return asked;
}

static const struct {
    bool (*handle)(exchange *call);
    bool needs_nodes;          /* It is refused until the driver has built them. */
    const char *owners_action; /* what members of a class are refused; NULL if it is open to them */
} handlers[LB_INIT_OPERATION_COUNT] = {
    [LB_INIT_DESCRIBE] = {on_describe, false, NULL},
    [LB_INIT_PROCESS] = {on_process, false, NULL},
    [LB_INIT_MANAGEMENT] = {on_management, false, NULL},
    [LB_INIT_CLOCK] = {on_clock, false, NULL},
    [LB_INIT_EVIDENCE] = {on_evidence, true, NULL},
    [LB_INIT_LINK] = {on_link, true, NULL},
    [LB_INIT_SWITCH] = {on_switch, true, "change a switch"},
    [LB_INIT_TRAFFIC] = {on_traffic, true, "start traffic"},
    [LB_INIT_CAPTURE] = {on_capture, true, "capture packets"},
    [LB_INIT_TRACE] = {on_trace, true, "record a trace"},
    [LB_INIT_SCHEDULE] = {on_schedule, true, NULL},
    [LB_INIT_HISTORY] = {on_history, false, NULL},
    [LB_INIT_SPAWN] = {on_spawn, true, NULL},
    [LB_INIT_SIGNAL] = {on_signal, false, NULL},
    [LB_INIT_DOWN] = {on_down, false, "take it down"},
    [LB_INIT_START] = {on_start, true, "start it"},
    [LB_INIT_JOIN] = {on_join, true, "start it"},
    [LB_INIT_WORKER_SPOOL] = {on_worker_spool, true, "record a trace"},
};

static bool check_rights(const exchange *call)
{
    const char *refused = handlers[call->request.operation].owners_action;
    const lb_machines *machines = &call->state->spec->machines;
    if (lb_is_worker(machines) && call->client != call->state->lifeline &&
        call->request.operation != LB_INIT_DOWN)
        return lb_fail(call->error,
                       "this machine has only some hosts of the cluster; give the command on the "
                       "head node, which is on %s",
                       machines->items[LB_LEAD].name);
    if (!call->client->is_member)
        return true;
    return refused ? lb_refuse_member(refused, call->error)
                   : lb_class_admit(call->state->spec, call->client->user, call->error);
}

bool lb_init_handle(lb_init_client *client, const lb_fd_message *message, lb_error *error)
{
    exchange call = {.state = client->state,
                     .client = client,
                     .fds = message->fds,
                     .fd_count = message->fd_count,
                     .error = error};
    if (!lb_init_request_decode(message->body, &call.request, error))
        return false;
    lb_init_operation operation = call.request.operation;
    assert(handlers[operation].handle);
    lb_debug("client %d asks for %s", client->fd, lb_init_operation_name(operation));
    bool done = handlers[operation].needs_nodes && !call.state->nodes
                    ? lb_fail(error, "the cluster is still starting")
                    : check_rights(&call) && handlers[operation].handle(&call);
    lb_init_request_clear(&call.request);
    return done;
}
