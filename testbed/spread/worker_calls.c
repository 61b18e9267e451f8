#include "testbed/spread/worker_calls.h"

#include <arpa/inet.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "common/files.h"
#include "common/memory.h"

// clang-format off
const lb_record_type lb_worker_counters_type = LB_RECORD_TYPE(lb_worker_counters,
    LB_FIELD(lb_worker_counters, memory_shortages),
    LB_FIELD(lb_worker_counters, emulator_drops),
    LB_FIELD(lb_worker_counters, management));

const lb_record_type lb_worker_speed_type = LB_RECORD_TYPE(lb_worker_speed,
    LB_FIELD(lb_worker_speed, directed_link),
    LB_FIELD(lb_worker_speed, rate));
// clang-format on

/* Init waits for these answers, and would not notice meanwhile that the timekeepers have ended. The
 * connection of a command lasts long, and ends with init. */
int lb_worker_ask(const lb_cluster_spec *spec, uint32_t machine, lb_peer_kind kind, json_t *content,
                  lb_error *error)
{
    struct in_addr address = {htonl(lb_worker_address(machine))};
    int socket = lb_peer_connect(inet_ntoa(address), LB_WORKER_PORT, &spec->secret,
                                 kind != LB_PEER_SPAWN, -1, error);
    if (socket >= 0 && !lb_peer_send_json(socket, kind, json_incref(content))) {
        lb_fail(error, "%s", strerror(errno));
        lb_close(&socket);
    }
    json_decref(content);
    if (socket < 0)
        lb_machine_blame(spec->machines.items[machine].name, error);
    return socket;
}

static bool take_counters(const lb_cluster_spec *spec, uint32_t machine, int socket,
                          lb_evidence *evidence, json_t *management, lb_error *error)
{
    lb_peer_message answer;
    lb_worker_counters counted = {0};
    bool ok = lb_peer_receive(socket, &answer, error) &&
              lb_peer_decode(&answer, &lb_worker_counters_type, &counted, error);
    free(answer.bytes);
    if (!ok)
        return lb_machine_blame(spec->machines.items[machine].name, error);
    if (evidence) {
        evidence->memory_shortages += counted.memory_shortages;
        evidence->emulator_drops += counted.emulator_drops;
    }
    for (uint32_t host = 0; host < json_array_size(management); host++)
        if (lb_machine_of(&spec->machines, host) == machine)
            json_array_set(management, host, json_array_get(counted.management, host));
    lb_record_clear(&lb_worker_counters_type, &counted);
    return true;
}

/* All are asked before any is heard, so that they count side by side. */
bool lb_workers_count(const lb_cluster_spec *spec, lb_evidence *evidence, json_t *management,
                      lb_error *error)
{
    int *sockets = lb_calloc(spec->machines.count + 1, sizeof *sockets);
    uint32_t asked = 1;
    bool ok = true;
    for (; asked < spec->machines.count && ok; asked++) {
        sockets[asked] = lb_worker_ask(spec, asked, LB_PEER_COUNTERS, json_object(), error);
        ok = sockets[asked] >= 0;
    }
    for (uint32_t machine = 1; machine < asked; machine++) {
        ok = ok && take_counters(spec, machine, sockets[machine], evidence, management, error);
        lb_close(&sockets[machine]);
    }
    free(sockets);
    return ok;
}

bool lb_worker_state_speed(const lb_cluster_spec *spec, lb_worker_speed speed, lb_error *error)
{
    uint32_t machine = lb_machine_of(
        &spec->machines, lb_directed_link_source(spec->topology, speed.directed_link)->node);
    int socket = lb_worker_ask(spec, machine, LB_PEER_SPEED,
                               lb_record_encode(&lb_worker_speed_type, &speed), error);
    lb_peer_message answer = {0};
    bool done = socket >= 0 && (lb_peer_receive(socket, &answer, error) ||
                                lb_machine_blame(spec->machines.items[machine].name, error));
    free(answer.bytes);
    lb_close(&socket);
    return done;
}
