#include "testbed/check/measurements.h"

#include <stdlib.h>
#include <sys/param.h>

#include "common/memory.h"

#define MAX_FRAME_TIME 0.001 /* seconds */
#define GRACE 0.2           /* seconds, so that a failure can say how late they were */

/* The series of the trials that are made together. A datagram's tag is the place here. */
typedef struct {
    lb_packet_train **trains;
    size_t count;
    json_t *requests; /* by host */
    double seconds;
} heat;

void lb_measurement_add_train(lb_measurement *measurement, lb_packet_train trains)
{
    measurement->trains = lb_grown(measurement->trains, measurement->count, sizeof trains);
    measurement->trains[measurement->count++] = trains;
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

/* Marks the trial's ways, unless one is marked already. */
static bool take_ways(const lb_measurement *measurement, bool *taken)
{
    for (int marking = false; marking <= true; marking++) {
        for (const lb_packet_train *one = measurement->trains; one < measurement->trains + measurement->count; one++) {
            for (size_t i = 0; i < one->route.hops.count; i++) {
                if (taken[one->route.hops.ways[i]] && !marking)
                    return false;
                taken[one->route.hops.ways[i]] = marking;
            }
        }
    }
    return true;
}

static void enter(const lb_probes *probes, heat *self, const lb_measurement *measurement)
{
    self->seconds = MAX(self->seconds, measurement->seconds);
    for (lb_packet_train *one = measurement->trains; one < measurement->trains + measurement->count; one++) {
        const lb_probe_route *route = &one->route;
        json_t *receiver = json_array_get(self->requests, route->to);
        json_object_set_new(receiver, "awaited",
                            json_integer(lb_json_integer(receiver, "awaited") + one->count));
        json_array_append_new(
            json_object_get(json_array_get(self->requests, route->from), "series"),
            json_pack("{sI sI sI sO sI sI sf sf}", "tag", (json_int_t)self->count, "from",
                      (json_int_t)route->from_address, "to", (json_int_t)route->to_address,
                      "port", json_object_get(probes->all[route->to].hello, "datagram_port"),
                      "bytes", (json_int_t)(measurement->frame - LB_DATAGRAM_HEADERS), "count",
                      (json_int_t)one->count, "first", one->first * LB_SECOND, "period",
                      one->period * LB_SECOND));
        self->trains = lb_grown(self->trains, self->count, sizeof(lb_packet_train *));
        self->trains[self->count++] = one;
    }
}

static void take_arrivals(const heat *self, const json_t *arrivals)
{
    size_t index = 0;
    const json_t *arrival = NULL;
    json_array_foreach (arrivals, index, arrival) {
        size_t tag = (size_t)json_integer_value(json_array_get(arrival, 0));
        if (tag >= self->count)
            continue;
        lb_packet_train *one = self->trains[tag];
        one->arrivals = lb_grown(one->arrivals, one->arrival_count, sizeof(lb_packet_times));
        one->arrivals[one->arrival_count++] =
            (lb_packet_times){json_number_value(json_array_get(arrival, 1)) / LB_SECOND,
                         json_number_value(json_array_get(arrival, 2)) / LB_SECOND};
    }
}

static bool run(lb_probes *probes, const heat *self, lb_error *error)
{
    size_t index = 0;
    json_t *each = NULL;
    json_array_foreach (self->requests, index, each)
        json_object_set_new(each, "until",
                            json_integer((json_int_t)((2 * self->seconds + GRACE) * LB_SECOND)));
    json_t *replies = lb_probes_call_together(probes, self->requests, error);
    json_array_foreach (replies, index, each)
        take_arrivals(self, json_object_get(each, "arrivals"));
    json_decref(replies);
    return replies;
}

static void clear(lb_measurement *measurement)
{
    for (size_t i = 0; i < measurement->count; i++)
        free(measurement->trains[i].arrivals);
    free(measurement->trains);
    measurement->trains = NULL;
}

static void make_heat(lb_probes *probes, lb_measurement *measurements, size_t count, lb_suite *suite)
{
    bool *taken = lb_calloc(2 * probes->topology->link_count, sizeof *taken);
    bool *chosen = lb_calloc(count, sizeof *chosen);
    heat self = {.requests = json_array()};
    probes->rounds++;
    for (uint32_t host = 0; host < probes->topology->host_count; host++)
        json_array_append_new(self.requests, json_pack("{ss sI s[]}", "op", "datagrams", "round",
                                                       (json_int_t)probes->rounds, "series"));
    for (size_t i = 0; i < count; i++)
        if ((chosen[i] = measurements[i].trains && take_ways(&measurements[i], taken)))
            enter(probes, &self, &measurements[i]);
    lb_error error;
    bool made = run(probes, &self, &error);
    for (size_t i = 0; i < count; i++) {
        if (!chosen[i])
            continue;
        if (made)
            measurements[i].evaluate(probes->topology, &measurements[i], suite);
        else
            lb_suite_add(suite, LB_FAILED, measurements[i].name, "a measurement", "%s", error.text);
        clear(&measurements[i]);
    }
    json_decref(self.requests);
    free(self.trains);
    free(chosen);
    free(taken);
}

void lb_measurements_run(lb_probes *probes, lb_measurements *measurements, lb_suite *suite)
{
    for (size_t i = 0; i < measurements->count; i++)
        if (measurements->items[i].trains)
            make_heat(probes, measurements->items + i, measurements->count - i, suite);
    free(measurements->items);
    *measurements = (lb_measurements){0};
}
