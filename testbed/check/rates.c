/* Rates. Hosts offer a link more than it can carry, and no other link more than that can. Frames
 * then leave it back to back, and their times of arrival tell its rate. */
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "common/memory.h"
#include "testbed/check/groups.h"

/* Times a link's rate, where other links allow, so that one that is too fast shows too. */
#define OFFERED 1.5
#define MIN_CLEAN_SHARE (1.0 / 16) /* of the rate, that a series offers at least unless it is slow */
#define TOLERANCE 0.001
#define MAX_TIMING_ERROR 0.009 /* that is added to it */
#define ROUNDING 2e-9  /* seconds */
#define FRAMES_A_TRAIN 16
#define FRAMES_UNDER_LOSS 200
#define MIN_SURVIVAL 0.7 /* so that most frames still follow their predecessor */
#define FRAMES_A_QUEUE 8
#define MAX_FRAMES 20000
#define MAX_SECONDS 20.0 /* seconds */

static double rate_of(const lb_topology *topology, uint32_t directed_link)
{
    uint64_t rate = topology->links[directed_link / 2].wire.rate;
    return rate == LB_RATE_UNLIMITED ? INFINITY : (double)rate;
}

/* The way's count if the step is not on it. */
static size_t place_of(uint32_t directed_link, const lb_packet_route *hops)
{
    size_t place = 0;
    while (place < hops->count && hops->ways[place] != directed_link)
        place++;
    return place;
}

static lb_route_cost cost_before(const lb_topology *topology, const lb_measurement *measurement, size_t trains)
{
    const lb_packet_route *hops = &measurement->trains[trains].route.hops;
    return lb_route_part_cost(topology, hops, 0, place_of(measurement->directed_link, hops));
}

static lb_route_cost cost_after(const lb_topology *topology, const lb_measurement *measurement, size_t trains)
{
    const lb_packet_route *hops = &measurement->trains[trains].route.hops;
    return lb_route_part_cost(topology, hops, place_of(measurement->directed_link, hops) + 1, hops->count);
}

static lb_route_cost worst_cost(const lb_topology *topology, const lb_measurement *measurement)
{
    lb_route_cost worst = lb_route_cost_of(topology, &measurement->trains->route.hops);
    for (size_t i = 1; i < measurement->count; i++) {
        lb_route_cost cost = lb_route_cost_of(topology, &measurement->trains[i].route.hops);
        worst =
            (lb_route_cost){MIN(worst.rate, cost.rate),         MAX(worst.bit_time, cost.bit_time),
                          MAX(worst.delay, cost.delay),       MAX(worst.jitter, cost.jitter),
                          MIN(worst.survival, cost.survival), MIN(worst.queue, cost.queue)};
    }
    return worst;
}

/* How far the time between two arrivals may be from that between the two frames' leaving. */
static double timing_error(const lb_topology *topology, const lb_measurement *measurement)
{
    double slowest = INFINITY;
    for (size_t i = 0; i < measurement->count; i++)
        slowest = MIN(slowest, cost_after(topology, measurement, i).rate);
    double queueing = slowest < rate_of(topology, measurement->directed_link) ? 8 * measurement->frame / slowest : 0;
    return ROUNDING + 4 * worst_cost(topology, measurement).jitter + queueing;
}

static int compare_times(const void *one, const void *other)
{
    double difference = *(const double *)one - *(const double *)other;
    return (difference > 0) - (difference < 0);
}

/* When the frames that arrived had left the link, in order. */
static size_t collect_departures(const lb_topology *topology, const lb_measurement *measurement, double **times)
{
    size_t count = 0;
    for (size_t i = 0; i < measurement->count; i++) {
        double onward = lb_route_latency(cost_after(topology, measurement, i), measurement->frame);
        for (size_t k = 0; k < measurement->trains[i].arrival_count; k++) {
            *times = lb_grown(*times, count, sizeof **times);
            (*times)[count++] = measurement->trains[i].arrivals[k].arrived - onward;
        }
    }
    if (count)
        qsort(*times, count, sizeof **times, compare_times);
    return count;
}

/* The median time from a frame to the one `span` later. It uses the times up. */
static double median_span(double *times, size_t count, size_t span)
{
    for (size_t i = 0; i + span < count; i++)
        times[i] = times[i + span] - times[i];
    qsort(times, count - span, sizeof *times, compare_times);
    return times[(count - span) / 2];
}

/* A lost frame has had its time on the link, so under loss only neighbours tell the rate. */
static void evaluate(const lb_topology *topology, const lb_measurement *measurement, lb_suite *suite)
{
    double rate = rate_of(topology, measurement->directed_link);
    double *times = NULL;
    size_t count = collect_departures(topology, measurement, &times);
    if (count < 2) {
        lb_suite_add(suite, LB_FAILED, measurement->name, lb_rounded_rate(rate).text,
                      "%s frame arrived", count ? "only one" : "no");
    } else {
        size_t span = worst_cost(topology, measurement).survival < 1 ? 1 : count / 2;
        double bits = 8.0 * measurement->frame * (double)span;
        double tolerance = TOLERANCE + MIN(timing_error(topology, measurement) * rate / bits, MAX_TIMING_ERROR);
        json_t *range = json_pack("[ff]", (1 - tolerance) * rate, (1 + tolerance) * rate);
        lb_suite_compare(suite, measurement->name, range, bits / median_span(times, count, span),
                         lb_rounded_rate);
        json_decref(range);
    }
    free(times);
}

/* The series are spread evenly, and reach the link in step however far each has to go. */
static void schedule(const lb_topology *topology, lb_measurement *measurement, const double *rates,
                     double seconds)
{
    double lead = 0;
    for (size_t i = 0; i < measurement->count; i++)
        lead = MAX(lead, lb_route_latency(cost_before(topology, measurement, i), measurement->frame));
    for (size_t i = 0; i < measurement->count; i++) {
        lb_packet_train *one = &measurement->trains[i];
        one->period = 8 * measurement->frame / rates[i];
        double phase = one->period * (double)i / (double)measurement->count;
        one->first = lead - lb_route_latency(cost_before(topology, measurement, i), measurement->frame) + phase;
        one->count = (uint32_t)MAX(ceil((seconds - phase) / one->period), 0);
    }
    measurement->seconds =
        lead + OFFERED * seconds + lb_route_latency(worst_cost(topology, measurement), measurement->frame);
}

/* `rates` are what each series offers. Returns why it cannot be made, or NULL. */
static const char *size_measurement(const lb_topology *topology, lb_measurement *measurement, const double *rates)
{
    double rate = rate_of(topology, measurement->directed_link);
    lb_route_cost worst = worst_cost(topology, measurement);
    measurement->frame = MIN(lb_measurement_frame(topology, worst.rate),
                       (uint32_t)MAX(worst.queue / FRAMES_A_QUEUE, LB_MIN_FRAME));
    double frame_time = 8 * measurement->frame / rate;
    double span = timing_error(topology, measurement) / MAX_TIMING_ERROR / frame_time;
    if (worst.survival < 1 && (span > 1 || worst.survival < MIN_SURVIVAL))
        return "the losses on its way hide its rate";
    double frames = MAX(2 * span + 2, FRAMES_A_TRAIN * (double)measurement->count);
    frames = worst.survival < 1 ? MAX(frames, FRAMES_UNDER_LOSS) : frames;
    if (frames > MAX_FRAMES)
        return "jitter or a much slower link on its way hides its rate";
    if (frames * frame_time > MAX_SECONDS)
        return "it is so slow that a measurement would take over 20 s";
    schedule(topology, measurement, rates, frames * frame_time);
    return NULL;
}

static void plan(const lb_topology *topology, lb_measurement measurement, const double *rates,
                 lb_measurements *measurements, lb_suite *suite)
{
    double offered = 0;
    for (size_t i = 0; i < measurement.count; i++)
        offered += rates[i];
    const char *obstacle = offered < rate_of(topology, measurement.directed_link)
                               ? "the routes cannot bring enough to fill it"
                               : size_measurement(topology, &measurement, rates);
    measurement.evaluate = evaluate;
    if (obstacle) {
        lb_suite_add(suite, LB_SKIPPED, measurement.name, "", "%s", obstacle);
        free(measurement.trains);
    } else {
        lb_measurements_add(measurements, measurement);
    }
}

void lb_plan_rate_measurement(const lb_topology *topology, const char *name, const lb_probe_route *route,
                        lb_measurements *measurements, lb_suite *suite)
{
    lb_measurement measurement = {.directed_link = route->hops.ways[0]};
    snprintf(measurement.name, sizeof measurement.name, "%s", name);
    lb_measurement_add_train(&measurement, (lb_packet_train){.route = *route});
    plan(topology, measurement, &(double){OFFERED * rate_of(topology, measurement.directed_link)}, measurements, suite);
}

/* What the links of a way can still add, if it has the step; or else 0. */
static double room_on(const lb_packet_route *hops, uint32_t directed_link, const double *left)
{
    double room = place_of(directed_link, hops) < hops->count ? INFINITY : 0;
    for (size_t i = 0; i < hops->count; i++)
        room = MIN(room, left[hops->ways[i]]);
    return room;
}

/* Adds series, the nearest first. `left` is what each way can still take. */
static void add_trains(const lb_topology *topology, bool only_clean, double *left, lb_measurement *measurement,
                       double **rates)
{
    double min = only_clean ? MIN_CLEAN_SHARE * rate_of(topology, measurement->directed_link) : 1;
    uint32_t pairs = topology->host_count * (topology->host_count - 1);
    for (uint32_t pair = 0; pair < pairs && left[measurement->directed_link] >= min; pair++) {
        lb_probe_route route = lb_probe_route_nearest(topology, pair);
        double room = room_on(&route.hops, measurement->directed_link, left);
        if (room < min || (only_clean && lb_route_is_random(lb_route_cost_of(topology, &route.hops))))
            continue;
        for (size_t i = 0; i < route.hops.count; i++)
            left[route.hops.ways[i]] -= room;
        *rates = lb_grown(*rates, measurement->count, sizeof **rates);
        (*rates)[measurement->count] = room;
        lb_measurement_add_train(measurement, (lb_packet_train){.route = route});
    }
}

/* Returns the series' rates. Slow and random ways blur the result, and are a last resort. */
static double *fill(const lb_topology *topology, lb_measurement *measurement)
{
    double *rates = NULL;
    double *left = lb_calloc(2 * topology->link_count, sizeof *left);
    for (uint32_t directed_link = 0; directed_link < 2 * topology->link_count; directed_link++)
        left[directed_link] = rate_of(topology, directed_link);
    left[measurement->directed_link] *= OFFERED;
    add_trains(topology, true, left, measurement, &rates);
    if (left[measurement->directed_link] > (OFFERED - 1) * rate_of(topology, measurement->directed_link))
        add_trains(topology, false, left, measurement, &rates);
    free(left);
    return rates;
}

void lb_check_rates(lb_probes *probes, lb_suite *suite)
{
    const lb_topology *topology = probes->topology;
    lb_measurements measurements = {0};
    lb_suite_group(suite, "rates");
    for (uint32_t directed_link = 0; directed_link < 2 * topology->link_count; directed_link++) {
        const lb_link *link = &topology->links[directed_link / 2];
        uint32_t towards = lb_directed_link_source(topology, directed_link ^ 1)->node;
        lb_measurement measurement = {.directed_link = directed_link};
        snprintf(measurement.name, sizeof measurement.name, "%s, towards %s", link->name,
                 topology->nodes[towards].name);
        if (link->wire.rate == LB_RATE_UNLIMITED || link->kind > LB_LINK_DIRECT)
            continue;
        if (directed_link / 2 < topology->tree_link_count) {
            double *rates = fill(topology, &measurement);
            plan(topology, measurement, rates, &measurements, suite);
            free(rates);
        } else { /* Beside a tree, a direct link is its own shortest path. */
            lb_probe_route route =
                lb_probe_route_direct(topology, lb_directed_link_source(topology, directed_link)->node, towards);
            lb_plan_rate_measurement(topology, measurement.name, &route, &measurements, suite);
        }
    }
    lb_measurements_run(probes, &measurements, suite);
}
