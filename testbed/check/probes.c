#include "testbed/check/probes.h"

#include <errno.h>
#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/memory.h"
#include "testbed/child.h"

#define START_PATIENCE (60 * LB_SECOND)
#define SLOWNESS 20    /* times what a transfer should take, for losses and for a slow machine */
#define ROUND_TRIPS 40 /* likewise */
#define TIMEOUTS 2.0   /* emulated seconds for TCP to get over a few losses in a row */

static bool start_probe(lb_probes *probes, uint32_t host, lb_error *error)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return lb_fail(error, "cannot make a socket: %s", strerror(errno));
    char *name = probes->cluster->topology->nodes[host].name;
    lb_words words = {0};
    lb_words_extend(&words, (char *[]){"exec", "--name", (char *)probes->cluster->name, name, "--",
                                       lb_installed(LB_PRIVATE_DIR "/lambdabed-probe").text, NULL});
    probes->all[host].pid = lb_child_start(&words, (int[]){ends[1], -1, -1}, error);
    probes->all[host].channel = lb_channel_adopt(ends[0], lb_path_of("the probe on %s", name).text);
    close(ends[1]);
    lb_words_clear(&words);
    return probes->all[host].pid > 0;
}

static json_t *hear(const lb_probe *probe, lb_time deadline, lb_error *error)
{
    json_t *reply = NULL;
    if (lb_channel_receive(probe->channel, deadline, &reply, error) && !reply)
        lb_fail(error, "a probe did not start in time");
    if (reply && lb_reply_ok(reply, error))
        return reply;
    json_decref(reply);
    return NULL;
}

bool lb_probes_start(lb_probes *probes, const lb_cluster *cluster, lb_error *error)
{
    uint32_t count = cluster->topology->host_count;
    *probes = (lb_probes){cluster, cluster->topology, lb_cluster_dilation(cluster),
                          lb_calloc(count, sizeof(lb_probe))};
    for (uint32_t host = 0; host < count; host++)
        if (!start_probe(probes, host, error))
            return false;
    for (uint32_t host = 0; host < count; host++)
        if (!(probes->all[host].hello = hear(&probes->all[host], lb_now() + START_PATIENCE, error)))
            return false;
    return true;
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

lb_way_cost lb_way_cost_of(const lb_topology *topology, const lb_journey *way)
{
    lb_way_cost cost = {.rate = INFINITY};
    for (size_t i = 0; i < way->count; i++) {
        const lb_wire *wire = &topology->links[way->ways[i] / 2].wire;
        cost.rate =
            wire->rate == LB_RATE_UNLIMITED ? cost.rate : MIN(cost.rate, (double)wire->rate);
        cost.delay += (double)(wire->delay + wire->jitter) / LB_SECOND;
        cost.rough |= wire->loss > 0 || wire->jitter > 0 || lb_wire_queue(wire) < LB_DEFAULT_QUEUE;
        cost.impaired |= cost.rough || wire->delay > 0;
    }
    return cost;
}

lb_flow_test lb_flow_between(const lb_topology *topology, uint32_t from, uint32_t to)
{
    return (lb_flow_test){from, to, LB_TREE_NETWORK + from + 1, LB_TREE_NETWORK + to + 1,
                          .way = lb_topology_journey(topology, from, to)};
}

lb_flow_test lb_flow_direct(const lb_topology *topology, uint32_t from, uint32_t to)
{
    lb_flow_test flow = {from, to, LB_DIRECT_NETWORK + from + 1, LB_DIRECT_NETWORK + to + 1,
                         .bytes = 0};
    for (uint32_t way = lb_topology_next_way(topology, from, to); way != LB_NO_WAY;
         way = lb_topology_next_way(topology, lb_way_end(topology, way ^ 1)->node, to))
        flow.way.ways[flow.way.count++] = way;
    return flow;
}

double lb_flow_bits(const lb_topology *topology, uint64_t bytes)
{
    double frame = topology->mtu + LB_ETHERNET_HEADER;
    return 8 * (double)bytes * frame / (frame - LB_TCP_ACKNOWLEDGEMENT);
}

/* As if all flows shared this one's slowest link. */
static double patience_for(const lb_probes *probes, const lb_flow_test *flow, uint64_t all_bytes)
{
    lb_way_cost cost = lb_way_cost_of(probes->topology, &flow->way);
    double sending = lb_flow_bits(probes->topology,
                                  MIN(all_bytes, SLOWNESS * flow->bytes) + probes->topology->mtu) /
                     cost.rate;
    return LB_PROBE_PATIENCE / probes->dilation + 2 * sending +
           (cost.impaired ? SLOWNESS * (TIMEOUTS + sending) + ROUND_TRIPS * cost.delay : 0);
}

static void take_outcome(lb_flow_test *flow, const json_t *outcome, const lb_error *error)
{
    snprintf(flow->error, sizeof flow->error, "%.119s",
             outcome ? lb_json_text(outcome, "error") : error->text);
    flow->began = json_number_value(json_object_get(outcome, "began"));
    flow->half = json_number_value(json_object_get(outcome, "half"));
    flow->ended = json_number_value(json_object_get(outcome, "ended"));
    flow->round_trip = json_number_value(json_object_get(outcome, "round_trip"));
}

void lb_probes_transfer(const lb_probes *probes, lb_flow_test *flows, size_t count)
{
    lb_error error;
    uint64_t all_bytes = 0;
    for (size_t i = 0; i < count; i++)
        all_bytes += flows[i].bytes;
    for (uint32_t host = 0; host < probes->topology->host_count; host++) {
        json_t *request = json_pack("{ss s[]}", "op", "flows", "flows");
        for (const lb_flow_test *flow = flows; flow < flows + count; flow++)
            if (flow->from == host)
                json_array_append_new(
                    json_object_get(request, "flows"),
                    json_pack("{sI sI sO sI sI sf}", "from", (json_int_t)flow->from_address, "to",
                              (json_int_t)flow->to_address, "port",
                              json_object_get(probes->all[flow->to].hello, "port"), "bytes",
                              (json_int_t)flow->bytes, "echoes", (json_int_t)flow->echoes,
                              "patience", patience_for(probes, flow, all_bytes)));
        lb_channel_send(probes->all[host].channel, request, &error); /* A failure shows below. */
        json_decref(request);
    }
    for (uint32_t host = 0; host < probes->topology->host_count; host++) {
        json_t *reply = hear(&probes->all[host], LB_NEVER, &error);
        size_t place = 0;
        for (lb_flow_test *flow = flows; flow < flows + count; flow++)
            if (flow->from == host)
                take_outcome(flow, json_array_get(json_object_get(reply, "flows"), place++),
                             &error);
        json_decref(reply);
    }
}
