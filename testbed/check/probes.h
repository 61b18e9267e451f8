/* Starts a probe on every host of a running cluster, and sends them requests. The command itself
 * lives in real time, so whatever must be timed or waited for is left to a probe. */
#pragma once

#include "common/ipc/channel.h"
#include "testbed/check/probe/protocol.h"
#include "testbed/check/routes.h"
#include "testbed/cluster/cluster.h"

/* Emulated seconds that a probe waits for an answer, beyond what the network should take. */
#define LB_PROBE_TIMEOUT 0.5

typedef struct {
    pid_t pid;
    lb_channel *channel;
    lb_probe_hello hello;
} lb_probe;

typedef struct {
    const lb_cluster *cluster;
    const lb_topology *topology;
    lb_probe *all;   /* by host */
    uint32_t rounds; /* of datagrams so far */
} lb_probes;

/* Stop them afterwards, also on failure. */
bool lb_probes_start(lb_probes *probes, const lb_cluster *cluster, lb_error *error);
void lb_probes_stop(lb_probes *probes);

/* `request` and `reply` are the operation's records. The reply starts as {0}, and the caller clears
 * it. It is NULL for an operation without one. */
bool lb_probes_call(const lb_probes *probes, uint32_t host, const lb_probe_operation *operation,
                    const void *request, void *reply, lb_error *error);

/* Asks the controller itself, releases the request, and decodes the reply unless `type` is NULL. */
bool lb_probes_ask_controller(const lb_probes *probes, json_t *request, const lb_record_type *type,
                              void *reply, lb_error *error);

/* Lets so much emulated time pass. */
bool lb_probes_sleep(const lb_probes *probes, double seconds, lb_error *error);

/* Runs one round of datagrams. Both arrays are by host. It fills in the requests' `round` and
 * `releases`. The caller clears the replies, also on failure. */
bool lb_probes_exchange(lb_probes *probes, lb_datagram_request *requests,
                        lb_datagram_reply *replies, lb_error *error);

typedef struct {
    lb_probe_route route;
    uint64_t bytes;
    uint32_t echoes;
    lb_transfer_result result;
} lb_tcp_transfer;

/* Makes them all at once, and returns when the network is idle again. */
void lb_probes_transfer(const lb_probes *probes, lb_tcp_transfer *transfers, size_t count);
