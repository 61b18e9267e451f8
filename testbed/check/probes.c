#include "testbed/check/probes.h"

#include <errno.h>
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <unistd.h>

#include "clock/page.h"
#include "common/child.h"
#include "common/log.h"
#include "common/memory.h"
#include "common/text.h"

/* A transfer's timeout allows for these. */
#define SLOWNESS 20          /* the factor by which losses or other transfers may slow it down */
#define ROUND_TRIPS 40       /* one-way delays, for the handshake, the echoes and slow start */
#define RECOVERY_SECONDS 2.0 /* for TCP to get over a few losses in a row */

/* The packet that ends a transfer, and those of other transfers that may be queued before it. */
#define LAST_BYTES (8 * LB_TCP_ACKNOWLEDGEMENT)

/* On the clock a daemon computes in no time. As one, a probe measures the network alone. */
static bool start_probe(lb_probes *probes, uint32_t host, int semaphore, lb_error *error)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return lb_fail(error, "cannot make a socket: %s", strerror(errno));
    char *name = probes->cluster->topology->nodes[host].name;
    char as_daemon[] = LB_DAEMON_VARIABLE "=1";
    lb_strv argv = {0};
    lb_strv_extend(&argv, (char *[]){"exec", "--name", (char *)probes->cluster->name, name, "--",
                                     "env", as_daemon,
                                     lb_installed(LB_PRIVATE_DIR "/lambdabed-probe").text, NULL});
    probes->all[host].pid = lb_child_start(&argv, (int[]){ends[1], semaphore, -1}, error);
    probes->all[host].channel = lb_channel_adopt(ends[0], lb_sprintf("the probe on %s", name).text);
    close(ends[1]);
    lb_strv_clear(&argv);
    return probes->all[host].pid > 0;
}

/* Releases the message, which may be NULL after an error. With no type it is not decoded. */
static bool decode(json_t *message, const lb_record_type *type, void *reply, const char *source,
                   lb_error *error)
{
    bool ok = message && (!type || lb_record_decode(type, message, reply, error) ||
                          lb_fail(error, "%s sent a bad reply: %s", source, error->text));
    json_decref(message);
    return ok;
}

static bool send_request(const lb_probe *probe, const lb_probe_operation *operation,
                         const void *request, lb_error *error)
{
    json_t *message = lb_record_encode(operation->request, request);
    json_object_set_new(message, "op", json_string(operation->name));
    bool sent = lb_channel_send(probe->channel, message, error);
    json_decref(message);
    return sent;
}

static bool receive_reply(const lb_probe *probe, const lb_record_type *type, void *reply,
                          lb_error *error)
{
    json_t *message = NULL;
    if (lb_channel_receive(probe->channel, LB_NEVER, &message, error) &&
        lb_reply_ok(message, error))
        return decode(message, type, reply, "a probe", error);
    json_decref(message);
    return false;
}

bool lb_probes_start(lb_probes *probes, const lb_cluster *cluster, lb_error *error)
{
    uint32_t count = cluster->topology->host_count;
    *probes = (lb_probes){cluster, cluster->topology, .all = lb_calloc(count, sizeof(lb_probe))};
    int semaphore = eventfd(0, EFD_CLOEXEC | EFD_SEMAPHORE);
    bool ok = semaphore >= 0 || lb_fail(error, "cannot make an eventfd: %s", strerror(errno));
    for (uint32_t host = 0; host < count && ok; host++)
        ok = start_probe(probes, host, semaphore, error);
    lb_close(&semaphore);
    for (uint32_t host = 0; host < count && ok; host++)
        ok = receive_reply(&probes->all[host], &lb_probe_hello_type, &probes->all[host].hello,
                           error);
    lb_info("%u probes %s", count, ok ? "are ready" : "did not all start");
    return ok;
}

void lb_probes_stop(lb_probes *probes)
{
    for (uint32_t host = 0; host < probes->topology->host_count; host++) {
        lb_channel_close(probes->all[host].channel);
        if (probes->all[host].pid > 0)
            kill(probes->all[host].pid, SIGKILL);
    }
    for (uint32_t host = 0; host < probes->topology->host_count; host++)
        if (probes->all[host].pid > 0)
            lb_child_wait(probes->all[host].pid);
    free(probes->all);
}

bool lb_probes_call(const lb_probes *probes, uint32_t host, const lb_probe_operation *operation,
                    const void *request, void *reply, lb_error *error)
{
    return send_request(&probes->all[host], operation, request, error) &&
           receive_reply(&probes->all[host], operation->reply, reply, error);
}

bool lb_probes_ask_controller(const lb_probes *probes, json_t *request, const lb_record_type *type,
                              void *reply, lb_error *error)
{
    return decode(lb_cluster_control(probes->cluster, request, LB_NEVER, error), type, reply,
                  "the controller", error);
}

bool lb_probes_sleep(const lb_probes *probes, double seconds, lb_error *error)
{
    lb_probe_duration duration = {(lb_time)(seconds * LB_SECOND) + 1};
    return lb_probes_call(probes, 0, &lb_probe_sleep, &duration, NULL, error);
}

/* Emulated time runs on while this process works, so it cannot start all probes at one instant.
 * The last probe does that. It gets its request only once all the others have said that they wait,
 * and then releases them and itself. */
bool lb_probes_exchange(lb_probes *probes, lb_datagram_request *requests,
                        lb_datagram_reply *replies, lb_error *error)
{
    uint32_t count = probes->topology->host_count;
    uint32_t last = count - 1;
    probes->rounds++;
    for (uint32_t host = 0; host < count; host++) {
        requests[host].round = probes->rounds;
        requests[host].releases = host == last ? count : 0;
    }
    bool ok = true;
    for (uint32_t host = 0; host < last && ok; host++)
        ok = send_request(&probes->all[host], &lb_probe_datagrams, &requests[host], error);
    for (uint32_t host = 0; host < last && ok; host++)
        ok = receive_reply(&probes->all[host], NULL, NULL, error);
    ok = ok && send_request(&probes->all[last], &lb_probe_datagrams, &requests[last], error) &&
         receive_reply(&probes->all[last], NULL, NULL, error);
    for (uint32_t host = 0; host < count && ok; host++)
        ok = receive_reply(&probes->all[host], lb_probe_datagrams.reply, &replies[host], error);
    /* After a failure some probes may wait for ever, so later requests must fail at once. */
    for (uint32_t host = 0; host < count && !ok; host++)
        shutdown(lb_channel_fd(probes->all[host].channel), SHUT_RDWR);
    return ok;
}

/* It assumes the worst: that all transfers share this one's slowest link. */
static lb_time timeout_of(const lb_topology *topology, const lb_tcp_transfer *transfer,
                          uint64_t all_bytes)
{
    lb_route_cost cost = lb_route_cost_of(topology, &transfer->route.hops);
    uint64_t bytes = MIN(all_bytes, SLOWNESS * transfer->bytes) + topology->mtu;
    double sending = lb_tcp_bits(topology, bytes) / cost.rate;
    bool may_lose = cost.survival < 1 || cost.queue < LB_DEFAULT_QUEUE;
    double seconds = LB_PROBE_TIMEOUT + 2 * sending + ROUND_TRIPS * (cost.delay + cost.jitter) +
                     (may_lose ? SLOWNESS * (RECOVERY_SECONDS + sending) : 0);
    return (lb_time)(seconds * LB_SECOND);
}

/* A failure to send shows when the results are read. */
static void start_transfers(const lb_probes *probes, uint32_t host,
                            const lb_tcp_transfer *transfers, size_t count)
{
    lb_transfer_request request = {lb_calloc(count, sizeof(lb_transfer_order)), 0};
    uint64_t all_bytes = 0;
    for (size_t i = 0; i < count; i++)
        all_bytes += transfers[i].bytes;
    for (const lb_tcp_transfer *one = transfers; one < transfers + count; one++)
        if (one->route.from == host)
            request.transfers[request.count++] = (lb_transfer_order){
                .from = one->route.from_address,
                .to = one->route.to_address,
                .port = probes->all[one->route.to].hello.tcp_port,
                .bytes = one->bytes,
                .echoes = one->echoes,
                .timeout = timeout_of(probes->topology, one, all_bytes),
            };
    send_request(&probes->all[host], &lb_probe_transfer, &request, &(lb_error){0});
    free(request.transfers);
}

static void receive_results(const lb_probes *probes, uint32_t host, lb_tcp_transfer *transfers,
                            size_t count)
{
    lb_error error = {.text = "the probe gave no result"};
    lb_transfer_reply reply = {0};
    receive_reply(&probes->all[host], lb_probe_transfer.reply, &reply, &error);
    size_t next = 0;
    for (lb_tcp_transfer *one = transfers; one < transfers + count; one++) {
        if (one->route.from == host && next < reply.count)
            one->result = reply.results[next++];
        else if (one->route.from == host)
            snprintf(one->result.error, sizeof one->result.error, "%.119s", error.text);
    }
    lb_record_clear(lb_probe_transfer.reply, &reply);
}

static void await_last_packets(const lb_probes *probes, const lb_tcp_transfer *transfers,
                               size_t count)
{
    double seconds = 0;
    for (const lb_tcp_transfer *transfer = transfers; transfer < transfers + count; transfer++) {
        lb_route_cost cost = lb_route_cost_of(probes->topology, &transfer->route.hops);
        seconds = MAX(seconds, lb_route_latency(cost, LAST_BYTES) + cost.jitter);
    }
    lb_probes_sleep(probes, seconds, &(lb_error){0});
}

void lb_probes_transfer(const lb_probes *probes, lb_tcp_transfer *transfers, size_t count)
{
    lb_debug("%zu transfers over TCP", count);
    for (uint32_t host = 0; host < probes->topology->host_count; host++)
        start_transfers(probes, host, transfers, count);
    for (uint32_t host = 0; host < probes->topology->host_count; host++)
        receive_results(probes, host, transfers, count);
    await_last_packets(probes, transfers, count);
}
