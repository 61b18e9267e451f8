#include "testbed/check/measurements.h"

#include <assert.h>
#include <stdlib.h>
#include <sys/param.h>

#include "common/log.h"
#include "common/memory.h"

#define MAX_FRAME_TIME 0.001 /* seconds */
#define GRACE 0.2 /* seconds of further waiting, so that a failure can say how late frames were */

typedef struct {
    lb_packet_train **trains; /* by tag */
    size_t train_count;
    lb_datagram_request *requests; /* by host */
    double seconds;
} measurement_round;

void lb_measurement_add_train(lb_measurement *measurement, lb_packet_train train)
{
    measurement->trains = lb_grown(measurement->trains, measurement->count, sizeof train);
    measurement->trains[measurement->count++] = train;
}

void lb_measurements_add(lb_measurements *measurements, lb_measurement measurement)
{
    measurements->items = lb_grown(measurements->items, measurements->count, sizeof measurement);
    measurements->items[measurements->count++] = measurement;
}

uint32_t lb_measurement_frame(const lb_topology *topology, double rate)
{
    return (uint32_t)MAX(MIN(rate / 8 * MAX_FRAME_TIME, topology->mtu + LB_ETHERNET_HEADER),
                         LB_MIN_FRAME);
}

static bool are_links_free(const lb_measurement *measurement, const bool *taken)
{
    for (size_t i = 0; i < measurement->count; i++) {
        const lb_packet_route *hops = &measurement->trains[i].route.hops;
        for (size_t k = 0; k < hops->count; k++)
            if (taken[hops->directed_links[k]])
                return false;
    }
    return true;
}

static void add_to_round(const lb_probes *probes, const lb_measurement *measurement,
                         measurement_round *round, bool *taken)
{
    round->seconds = MAX(round->seconds, measurement->seconds);
    for (size_t i = 0; i < measurement->count; i++) {
        lb_packet_train *train = &measurement->trains[i];
        const lb_probe_route *route = &train->route;
        for (size_t k = 0; k < route->hops.count; k++)
            taken[route->hops.directed_links[k]] = true;
        round->requests[route->to].expected += train->count;
        lb_datagram_request *sender = &round->requests[route->from];
        sender->trains = lb_grown(sender->trains, sender->train_count, sizeof *sender->trains);
        sender->trains[sender->train_count++] = (lb_train_order){
            .tag = (uint32_t)round->train_count,
            .from = route->from_address,
            .to = route->to_address,
            .port = probes->all[route->to].hello.udp_port,
            .bytes = measurement->frame - LB_DATAGRAM_HEADERS,
            .count = train->count,
            .first = train->first * LB_SECOND,
            .period = train->period * LB_SECOND,
        };
        round->trains = lb_grown(round->trains, round->train_count, sizeof(lb_packet_train *));
        round->trains[round->train_count++] = train;
    }
}

static void record_arrivals(const measurement_round *round, const lb_datagram_reply *reply)
{
    for (size_t i = 0; i < reply->count; i++) {
        const lb_datagram_arrival *arrival = &reply->arrivals[i];
        if (arrival->tag >= round->train_count)
            continue;
        lb_packet_train *train = round->trains[arrival->tag];
        train->arrivals = lb_grown(train->arrivals, train->arrival_count, sizeof *train->arrivals);
        train->arrivals[train->arrival_count++] = (lb_packet_times){
            (double)arrival->sent / LB_SECOND, (double)arrival->arrived / LB_SECOND};
    }
}

/* Frees the round's requests. */
static bool exchange(lb_probes *probes, const measurement_round *round, lb_error *error)
{
    uint32_t hosts = probes->topology->host_count;
    lb_datagram_reply *replies = lb_calloc(hosts, sizeof *replies);
    lb_debug("a round of %zu trains, for %.9f s", round->train_count, round->seconds);
    for (uint32_t host = 0; host < hosts; host++)
        round->requests[host].deadline = (lb_time)((2 * round->seconds + GRACE) * LB_SECOND);
    bool ok = lb_probes_exchange(probes, round->requests, replies, error);
    for (uint32_t host = 0; host < hosts; host++) {
        record_arrivals(round, &replies[host]);
        lb_record_clear(lb_probe_datagrams.reply, &replies[host]);
        lb_record_clear(lb_probe_datagrams.request, &round->requests[host]);
    }
    free(replies);
    free(round->requests);
    return ok;
}

static void clear(lb_measurement *measurement)
{
    for (size_t i = 0; i < measurement->count; i++)
        free(measurement->trains[i].arrivals);
    free(measurement->trains);
    measurement->trains = NULL;
}

/* Runs the first measurement, and with it each later one that is still to run and fits beside. */
static void run_round(lb_probes *probes, lb_measurement *measurements, size_t count,
                      lb_suite *suite)
{
    bool *taken = lb_calloc(2 * probes->topology->link_count, sizeof *taken);
    bool *chosen = lb_calloc(count, sizeof *chosen);
    measurement_round round = {
        .requests = lb_calloc(probes->topology->host_count, sizeof(lb_datagram_request))};
    for (size_t i = 0; i < count; i++) {
        chosen[i] = measurements[i].trains && are_links_free(&measurements[i], taken);
        if (chosen[i])
            add_to_round(probes, &measurements[i], &round, taken);
    }
    assert(chosen[0]);
    lb_error error;
    bool made = exchange(probes, &round, &error);
    for (size_t i = 0; i < count; i++) {
        if (!chosen[i])
            continue;
        if (made)
            measurements[i].evaluate(probes->topology, &measurements[i], suite);
        else
            lb_suite_add(suite, LB_FAILED, measurements[i].name, "a measurement", "%s", error.text);
        clear(&measurements[i]);
    }
    free(round.trains);
    free(chosen);
    free(taken);
}

void lb_measurements_run(lb_probes *probes, lb_measurements *measurements, lb_suite *suite)
{
    for (size_t i = 0; i < measurements->count; i++)
        if (measurements->items[i].trains)
            run_round(probes, measurements->items + i, measurements->count - i, suite);
    free(measurements->items);
    *measurements = (lb_measurements){0};
}
