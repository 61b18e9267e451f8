#include "testbed/check/probes.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <unistd.h>

#include "clock/page.h"
#include "common/child.h"
#include "common/memory.h"

#define SLOWNESS 20    /* times what a transfer should take, for losses */
#define ROUND_TRIPS 40 /* likewise */
#define LAST_BYTES                                                                                 \
    (8 * LB_TCP_ACKNOWLEDGEMENT) /* that end a transfer, and those of others ahead                 \
                                  */
#define TIMEOUTS 2.0             /* emulated seconds for TCP to get over a few losses in a row */

/* As a daemon, a probe computes in no time, and so measures the network alone. */
static bool start_probe(lb_probes *probes, uint32_t host, int signal, lb_error *error)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return lb_fail(error, "cannot make a socket: %s", strerror(errno));
    char *name = probes->cluster->topology->nodes[host].name;
    char as_daemon[] = LB_DAEMON_VARIABLE "=1";
    lb_strv words = {0};
    lb_strv_extend(&words, (char *[]){"exec", "--name", (char *)probes->cluster->name, name, "--",
                                      "env", as_daemon,
                                      lb_installed(LB_PRIVATE_DIR "/lambdabed-probe").text, NULL});
    probes->all[host].pid = lb_child_start(&words, (int[]){ends[1], signal, -1}, error);
    probes->all[host].channel = lb_channel_adopt(ends[0], lb_path_of("the probe on %s", name).text);
    close(ends[1]);
    lb_strv_clear(&words);
    return probes->all[host].pid > 0;
}

static json_t *hear(const lb_probe *probe, lb_error *error)
{
    json_t *reply = NULL;
    lb_channel_receive(probe->channel, LB_NEVER, &reply, error);
    if (reply && lb_reply_ok(reply, error))
        return reply;
    json_decref(reply);
    return NULL;
}

bool lb_probes_start(lb_probes *probes, const lb_cluster *cluster, lb_error *error)
{
    uint32_t count = cluster->topology->host_count;
    *probes = (lb_probes){cluster, cluster->topology, .all = lb_calloc(count, sizeof(lb_probe))};
    int signal = eventfd(0, EFD_CLOEXEC | EFD_SEMAPHORE);
    bool ok = signal >= 0 || lb_fail(error, "cannot make an eventfd: %s", strerror(errno));
    for (uint32_t host = 0; host < count && ok; host++)
        ok = start_probe(probes, host, signal, error);
    lb_close(&signal);
    for (uint32_t host = 0; host < count && ok; host++)
        ok = (probes->all[host].hello = hear(&probes->all[host], error));
    return ok;
}

void lb_probes_stop(lb_probes *probes)
{
    for (uint32_t host = 0; host < probes->topology->host_count; host++) {
        lb_channel_close(probes->all[host].channel);
        json_decref(probes->all[host].hello);
        if (probes->all[host].pid > 0)
            kill(probes->all[host].pid, SIGKILL);
    }
    for (uint32_t host = 0; host < probes->topology->host_count; host++)
        if (probes->all[host].pid > 0)
            lb_child_wait(probes->all[host].pid);
    free(probes->all);
}

json_t *lb_probes_call(const lb_probes *probes, uint32_t host, json_t *request, lb_error *error)
{
    return lb_channel_call(probes->all[host].channel, request, LB_NEVER, error);
}

bool lb_probes_pause(const lb_probes *probes, double seconds, lb_error *error)
{
    json_t *reply =
        lb_probes_call(probes, 0, json_pack("{ss sf}", "op", "pause", "seconds", seconds), error);
    json_decref(reply);
    return reply;
}

static bool hear_each(const lb_probes *probes, uint32_t first, uint32_t end, json_t *replies,
                      lb_error *error)
{
    for (uint32_t host = first; host < end; host++)
        if (json_array_append_new(replies, hear(&probes->all[host], error)) != 0)
            return false;
    return true;
}

/* This process keeps real time, so the signal has to come from a probe: the last, once all the
 * others wait for it. */
json_t *lb_probes_call_together(const lb_probes *probes, json_t *requests, lb_error *error)
{
    uint32_t count = probes->topology->host_count;
    json_t *replies = json_array();
    bool ok = true;
    for (uint32_t host = 0; host < count && ok; host++) {
        bool is_last = host + 1 == count;
        json_t *request = json_array_get(requests, host);
        json_object_set_new(request, "releases", json_integer(is_last ? count : 0));
        ok = (!is_last || hear_each(probes, 0, host, replies, error)) &&
             lb_channel_send(probes->all[host].channel, request, error);
    }
    ok = ok && hear_each(probes, count - 1, count, replies, error);
    json_array_clear(replies);
    if (ok && hear_each(probes, 0, count, replies, error))
        return replies;
    /* The others are out of step now, and may wait for ever. */
    for (uint32_t host = 0; host < count; host++)
        shutdown(lb_channel_fd(probes->all[host].channel), SHUT_RDWR);
    json_decref(replies);
    return NULL;
}

/* As if all flows shared this one's slowest link. */
static double patience_for(const lb_topology *topology, const lb_tcp_transfer *transfer,
                           uint64_t all_bytes)
{
    lb_route_cost cost = lb_route_cost_of(topology, &transfer->route.hops);
    uint64_t bytes = MIN(all_bytes, SLOWNESS * transfer->bytes) + topology->mtu;
    double sending = lb_tcp_bits(topology, bytes) / cost.rate;
    bool may_lose = cost.survival < 1 || cost.queue < LB_DEFAULT_QUEUE;
    return LB_PROBE_TIMEOUT + 2 * sending + ROUND_TRIPS * (cost.delay + cost.jitter) +
           (may_lose ? SLOWNESS * (TIMEOUTS + sending) : 0);
}

static void take_outcome(lb_tcp_transfer *transfer, const json_t *outcome, const lb_error *error)
{
    snprintf(transfer->error, sizeof transfer->error, "%.119s",
             outcome ? lb_json_text(outcome, "error") : error->text);
    transfer->late_bytes = json_number_value(json_object_get(outcome, "late_bytes"));
    transfer->late_seconds = json_number_value(json_object_get(outcome, "late_seconds"));
    transfer->round_trip = json_number_value(json_object_get(outcome, "round_trip"));
}

static void await_last_packets(const lb_probes *probes, const lb_tcp_transfer *transfers, size_t count)
{
    double seconds = 0;
    for (const lb_tcp_transfer *transfer = transfers; transfer < transfers + count; transfer++) {
        lb_route_cost cost = lb_route_cost_of(probes->topology, &transfer->route.hops);
        seconds = MAX(seconds, lb_route_latency(cost, LAST_BYTES) + cost.jitter);
    }
    lb_probes_pause(probes, seconds, &(lb_error){0});
}

void lb_probes_transfer(const lb_probes *probes, lb_tcp_transfer *transfers, size_t count)
{
    lb_error error;
    uint64_t all_bytes = 0;
    for (size_t i = 0; i < count; i++)
        all_bytes += transfers[i].bytes;
    for (uint32_t host = 0; host < probes->topology->host_count; host++) {
        json_t *request = json_pack("{ss s[]}", "op", "flows", "flows");
        for (const lb_tcp_transfer *transfer = transfers; transfer < transfers + count; transfer++)
            if (transfer->route.from == host)
                json_array_append_new(
                    json_object_get(request, "flows"),
                    json_pack("{sI sI sO sI sI sf}", "from", (json_int_t)transfer->route.from_address,
                              "to", (json_int_t)transfer->route.to_address, "port",
                              json_object_get(probes->all[transfer->route.to].hello, "port"), "bytes",
                              (json_int_t)transfer->bytes, "echoes", (json_int_t)transfer->echoes,
                              "patience", patience_for(probes->topology, transfer, all_bytes)));
        lb_channel_send(probes->all[host].channel, request, &error); /* A failure shows below. */
        json_decref(request);
    }
    for (uint32_t host = 0; host < probes->topology->host_count; host++) {
        json_t *reply = hear(&probes->all[host], &error);
        size_t place = 0;
        for (lb_tcp_transfer *transfer = transfers; transfer < transfers + count; transfer++)
            if (transfer->route.from == host)
                take_outcome(transfer, json_array_get(json_object_get(reply, "flows"), place++),
                             &error);
        json_decref(reply);
    }
    await_last_packets(probes, transfers, count);
}
