#include "testbed/spread/worker_service.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/ipc/loop.h"
#include "common/log.h"
#include "common/membership.h"
#include "testbed/init/devices.h"
#include "testbed/init/kernel_counters.h"
#include "testbed/spread/remote_command.h"
#include "testbed/spread/worker_calls.h"

/* The child ends after its one request, so none of these frees what it has decoded. */

static bool spawn(const lb_init_state *state, int socket, const lb_peer_message *message,
                  lb_error *error)
{
    static lb_init_request request;
    uint32_t host = 0;
    return lb_init_request_decode(json_loads(message->bytes, 0, NULL), &request, error) &&
           lb_topology_host(state->spec->topology, request.spawn.host, &host, error) &&
           lb_remote_serve((lb_spawning){.spec = state->spec,
                                         .request = &request.spawn,
                                         .node = &state->nodes[host],
                                         .is_on_clock = true,
                                         .member = LB_NO_USER},
                           socket, error);
}

static bool send_counters(const lb_init_state *state, int socket, lb_error *error)
{
    const lb_topology *topology = state->spec->topology;
    lb_evidence evidence = {0};
    json_t *management = lb_management_links(topology, &state->head, error);
    if (!management ||
        !lb_add_kernel_evidence(topology, &state->head, state->nodes, &evidence, error))
        return false;
    lb_worker_counters counted = {evidence.memory_shortages, evidence.emulator_drops, management};
    lb_peer_send_json(socket, LB_PEER_COUNTERS,
                      lb_record_encode(&lb_worker_counters_type, &counted));
    return true;
}

static bool state_speed(const lb_init_state *state, int socket, const lb_peer_message *message,
                        lb_error *error)
{
    lb_worker_speed speed = {0};
    if (!lb_peer_decode(message, &lb_worker_speed_type, &speed, error))
        return false;
    const lb_link_end *end = lb_directed_link_source(state->spec->topology, speed.directed_link);
    if (!lb_devices_state_speed(state->nodes[end->node].network, end->interface, speed.rate, error))
        return false;
    lb_peer_send(socket, LB_PEER_SPEED, NULL, 0);
    return true;
}

static bool send_spool(const lb_init_state *state, int socket, lb_error *error)
{
    static char chunk[LB_CHUNK_SIZE];
    for (off_t place = 0;; place += (off_t)sizeof chunk) {
        ssize_t size = pread(state->spool, chunk, sizeof chunk, place);
        if (size < 0)
            return lb_fail(error, "cannot read the recording: %s", strerror(errno));
        if (!lb_peer_send(socket, LB_PEER_SPOOL, chunk, (size_t)size) || size == 0)
            return true;
    }
}

static bool answer(const lb_init_state *state, int socket, const lb_peer_message *request,
                   lb_error *error)
{
    switch (request->kind) {
    case LB_PEER_SPAWN:
        return spawn(state, socket, request, error);
    case LB_PEER_COUNTERS:
        return send_counters(state, socket, error);
    case LB_PEER_SPEED:
        return state_speed(state, socket, request, error);
    case LB_PEER_SPOOL:
        return send_spool(state, socket, error);
    default:
        return lb_fail(error, "its init does not know the request");
    }
}

static void on_accepted(void *context, int socket)
{
    const lb_init_state *state = context;
    pid_t pid = fork();
    if (pid < 0)
        lb_log("cannot start a process: %s", strerror(errno));
    if (pid != 0) {
        close(socket);
        return;
    }
    lb_peer_message request;
    lb_error error;
    fcntl(socket, F_SETFL, 0);
    if (lb_peer_admit(socket, &state->spec->secret) && lb_peer_receive(socket, &request, &error) &&
        !answer(state, socket, &request, &error))
        lb_peer_send(socket, LB_PEER_FAILURE, error.text, strlen(error.text));
    _exit(0);
}

bool lb_worker_service_start(lb_init_state *state, lb_error *error)
{
    int listener =
        lb_peer_listen((lb_port_range){LB_WORKER_PORT, LB_WORKER_PORT}, &(uint16_t){0}, error);
    return listener >= 0 && lb_ipc_listener_new(state->base, listener, on_accepted, state);
}
